//! Tests of unchanged crates from the registry, and of the standard library.

use threadcheck_lin::Memory;

/// The modes that this build has.
const MEMORY_MODES: &[Memory] = match cfg!(threadcheck) {
    true => &[Memory::Sequential, Memory::Races, Memory::Weak],
    false => &[Memory::Sequential],
};

/// The mode that `EXAMPLE_MEMORY` names.
fn memory() -> Memory {
    let Ok(name) = std::env::var("EXAMPLE_MEMORY") else { return Memory::Sequential };
    *MEMORY_MODES.iter().find(|it| format!("{it:?}") == name).expect("this build has no such mode")
}

/// Ends a test with a fixed seed and a small budget, so that CI is quick and always does the same.
/// `EXAMPLE_SCENARIOS` raises the budget. In a project of your own, end with `.check()`.
macro_rules! check {
    ($test:expr) => {{
        let scenarios = crate::amount("EXAMPLE_SCENARIOS", 100);
        let report = $test.memory(crate::memory()).seed(1).scenarios(scenarios).run().unwrap();
        assert!(report.operations().iter().all(|it| it.calls() > 0), "{report}");
    }};
}

mod channels;
mod locks;
mod no_false_alarm;
mod queues;
mod slab;
mod tokio;
mod tokio_pool;

/// The number in an environment variable, or `default` if it is not set.
fn amount(variable: &str, default: u64) -> u64 {
    let parse =
        |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} is not a number"));
    std::env::var(variable).map_or(default, parse)
}
