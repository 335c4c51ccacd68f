//! Whole programs, tested as their maintainers would. Every broken one has a mended twin.
//!
//! Only `cargo threadcheck test` reorders tasks, so the faults that need that are found only there.

#![cfg(any(target_env = "gnu", windows, target_os = "macos"))]

mod executor;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod files;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod http;
mod pools;
#[cfg(threadcheck)]
mod reports;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod sockets;
mod tasks;
mod timers;

use std::time::Duration;
use threadcheck_lin::{Engine, Exploration, FailureKind, Report, Timeouts, explore};
use tokio::runtime::Builder;

/// The settings that suit a service, with a seed and an engine that follows it, so that CI always does the same.
fn program(body: impl Fn() + Send + Sync + 'static) -> Exploration {
    let test = explore(body).timeouts(Timeouts::WhenIdle).reorder_tasks(true).allow_caught_panics();
    // Shrinking would take most of the time.
    test.seed(1).engine(Engine::Scheduled).shrink_time(Duration::ZERO)
}

/// `EXAMPLE_SCHEDULES` raises the budget. In a project of your own, end with `.check()`.
#[track_caller]
fn passes(test: Exploration) -> Report {
    let parse = |text: String| text.parse().expect("EXAMPLE_SCHEDULES is a number");
    let schedules = std::env::var("EXAMPLE_SCHEDULES").map_or(60, parse);
    let report = test.schedules(schedules).run().unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(report.executions(), schedules, "{report}");
    report
}

/// Gives the report, on one line so that wrapping does not matter. `--nocapture` shows it as it is.
#[track_caller]
fn fails(test: Exploration, kind: FailureKind, message: &str) -> String {
    let failure = test.schedules(3_000).expect_failure();
    eprintln!("{failure}");
    let report = failure.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(failure.kind() == kind && report.contains(message), "{failure}");
    report
}

/// The same, for a failure on tokio. Finding the lines of its thousands of steps takes seconds in an
/// instrumented build, so there this asks only for the verdict.
#[track_caller]
fn is_found(test: Exploration, kind: FailureKind, message: &str) {
    if cfg!(threadcheck) {
        assert_eq!(test.schedules(3_000).count_failures().failing_scenarios(), 1, "{message}");
    } else {
        fails(test, kind, message);
    }
}

/// The two runtimes of tokio.
#[derive(Clone, Copy)]
enum Flavor {
    CurrentThread,
    MultiThread,
}

impl Flavor {
    const BOTH: [Self; 2] = [Self::CurrentThread, Self::MultiThread];

    /// Those on which this build varies the order of tasks.
    const VARIED: &[Self] = if cfg!(threadcheck) { &Self::BOTH } else { &[Self::MultiThread] };

    /// What `#[tokio::test]` does.
    fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        let mut builder = match self {
            Self::CurrentThread => Builder::new_current_thread(),
            Self::MultiThread => Builder::new_multi_thread(),
        };
        builder.worker_threads(2).enable_all().build().unwrap().block_on(future)
    }

    fn program<F>(self, main: impl Fn() -> F + Send + Sync + 'static) -> Exploration
    where
        F: Future<Output = ()>,
    {
        program(move || self.block_on(main()))
    }
}
