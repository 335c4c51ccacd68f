//! Hands the time that one test does not need to those after it.
//!
//! A search ends early if it fails or finds no new schedule. One that goes on to its end is still finding
//! them, so that is where spare time is used up. The suite never takes longer for it than if every search
//! had run its course.

use std::time::Duration;

/// No test gets more than so many times the usual time.
const MOST: u32 = 4;

pub(super) struct TimeBudget {
    usual: Duration,
    spare: Duration,
}

impl TimeBudget {
    pub(super) fn new(usual: Duration) -> Self {
        Self { usual, spare: Duration::ZERO }
    }

    /// The time for the next test.
    pub(super) fn grant(&mut self) -> Duration {
        let extra = (self.spare / 2).min(self.usual * (MOST - 1));
        self.spare -= extra;
        self.usual + extra
    }

    /// A test has ended. One that had no schedules to search leaves nothing of its own.
    pub(super) fn settle(&mut self, granted: Duration, searched: Option<Duration>) {
        self.spare += granted.saturating_sub(searched.unwrap_or(self.usual));
    }
}

#[test]
fn only_what_a_search_has_left_is_handed_on() {
    let (second, mut budget) = (Duration::from_secs(1), TimeBudget::new(Duration::from_secs(2)));
    let sequential = budget.grant();
    budget.settle(sequential, None);
    let failing = budget.grant();
    budget.settle(failing, Some(Duration::ZERO));
    assert_eq!([sequential, failing, budget.grant()], [2 * second, 2 * second, 3 * second]);
    budget.settle(1000 * second, Some(second));
    assert_eq!(budget.grant(), 8 * second);
}
