//! Broken structures, each with a mended twin: threadcheck must fail the one and pass the other.

pub mod features;
#[cfg(all(threadcheck, not(target_os = "macos")))]
pub mod memory;
pub mod races;

use threadcheck_case::Case;

/// Which of two twins a structure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Twin {
    /// It has the bug.
    Broken,
    /// It differs only in that the bug is gone.
    Mended,
}

/// Every test of this crate, and what must come of it.
pub fn cases() -> Vec<Case> {
    [
        races::cases(),
        features::cases(),
        #[cfg(all(threadcheck, not(target_os = "macos")))]
        memory::cases(),
    ]
    .concat()
}

/// Gives each mended twin at least `NO_FALSE_ALARM_EXECUTIONS` executions, 100,000 by default.
#[test]
#[ignore = "takes minutes"]
fn no_false_alarm() {
    use threadcheck_case::{Expected, Tuning};
    let wanted =
        std::env::var("NO_FALSE_ALARM_EXECUTIONS").map_or(100_000, |it| it.parse().unwrap());
    for case in cases().iter().filter(|case| case.expected == Expected::Pass) {
        let (mut executions, mut seeds) = (0, 0..);
        while executions < wanted {
            let tuning = Tuning { seed: seeds.next(), ..Tuning::default() };
            executions += (case.run)(&tuning).unwrap().executions();
        }
        println!("{}: {executions} executions", case.name);
    }
}
