//! Tests of unchanged crates from the registry, and of the standard library.

/// Ends a test with a fixed seed and a small budget, so that CI is quick and always does the same.
/// `EXAMPLE_SCENARIOS` raises the budget. In a project of your own, end with `.check()`.
macro_rules! check {
    ($test:expr) => {{
        let scenarios = crate::amount("EXAMPLE_SCENARIOS", 100);
        let report = $test.seed(1).scenarios(scenarios).run().unwrap();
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
