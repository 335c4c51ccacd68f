//! What whole programs need of the system: clocks, descriptors, processes and many threads.

#[cfg(target_os = "linux")]
mod c_locks;
#[cfg(target_os = "linux")]
mod clocks;
#[cfg(target_os = "linux")]
mod descriptors;
#[cfg(target_os = "linux")]
mod futexes;
mod held_by_others;
mod loops;
mod output;
mod passes;
#[cfg(target_os = "linux")]
mod peers;
mod premises;
#[cfg(target_os = "linux")]
mod thread_state;
mod threads;

use std::time::Duration;
use threadcheck_lin::{Engine, Exploration, FailureKind, Report, Timeouts, explore};

const HOUR: Duration = Duration::from_secs(3600);

/// A search that is the same every time, in which timers fire only if no thread can run.
fn program(body: impl Fn() + Send + Sync + 'static) -> Exploration {
    explore(body).seed(1).engine(Engine::Scheduled).timeouts(Timeouts::WhenIdle)
}

#[track_caller]
fn passes(test: Exploration, schedules: u64) -> Report {
    let report = test.schedules(schedules).run().unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(report.executions(), schedules, "{report}");
    report
}

/// What a plain build says of every program.
const PLAIN_BUILD: &str = "cannot switch threads at a free lock";

fn has_no_other_warning(report: &Report) -> bool {
    report.warnings().iter().all(|it| it.contains(PLAIN_BUILD))
}

/// Gives the report, on one line.
#[track_caller]
fn fails(test: Exploration, kind: FailureKind, message: &str) -> String {
    let failure = test.schedules(2_000).expect_failure();
    let report = crate::prose(&failure);
    assert!(failure.kind() == kind && report.contains(message), "{failure}");
    report
}

#[cfg(target_os = "linux")]
fn timespec(time: Duration) -> libc::timespec {
    libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() }
}

#[cfg(target_os = "linux")]
fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = timespec(Duration::ZERO);
    // SAFETY: the call writes one `timespec`.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(target_os = "linux")]
fn in_an_hour(clock: libc::clockid_t) -> libc::timespec {
    timespec(read_clock(clock) + HOUR)
}
