//! Tries each hook on the machine at hand.
//!
//! A port that has not been run on real machines does this at its first use, and does without the hooks that
//! fail. `cargo threadcheck doctor` does it on any platform, and prints the result.

mod checks;
mod observe;

use checks::CHECKS;
use observe::Observation;
use threadcheck_platform::{self as platform, CATCHES_CALLS, IS_INSTRUMENTED, PORT};
use threadcheck_scheduler::Action;

/// Names a check whose hooks must be switched off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FailedCheck {
    /// Its place among the checks.
    pub index: usize,
}

impl FailedCheck {
    /// Runs the checks, as far as the first such.
    pub(crate) fn find() -> Option<Self> {
        CHECKS.iter().position(|it| it.group.is_some() && !it.passes()).map(|index| Self { index })
    }

    pub(crate) fn switch_off(self) {
        CHECKS[self.index].group.inspect(|it| it.switch_off());
    }

    /// What a user should be told.
    pub fn warning(self) -> String {
        let check = &CHECKS[self.index];
        let loss = check.group.map_or("", |it| it.loss());
        format!(
            "the self-test could not see {}, so {loss}; `cargo threadcheck doctor` says more",
            check.subject
        )
    }
}

/// Whether threadcheck sees something, or can do it.
#[derive(Debug)]
pub struct Diagnosis {
    /// What that is.
    pub subject: String,
    /// Why it does not.
    pub obstacle: Option<String>,
    /// Whether it does not, but should on this platform.
    pub is_fault: bool,
}

impl Diagnosis {
    /// Something that is not expected to work unless `excuse` is `None`.
    fn new(subject: &str, works: bool, excuse: Option<&str>, fault: &str) -> Self {
        let obstacle = (!works).then(|| excuse.unwrap_or(fault).to_owned());
        Self { subject: subject.to_owned(), obstacle, is_fault: !works && excuse.is_none() }
    }
}

/// Runs all the checks. Each of `atomics` is named, does one atomic operation or fence, and is compiled in
/// the user's crate.
pub fn diagnose(atomics: &[(&str, fn())]) -> Vec<Diagnosis> {
    const SILENT: &str = "its hook did not fire";
    let portable = (!CATCHES_CALLS).then_some("no calls are caught");
    let plain = portable.or((!IS_INSTRUMENTED).then_some("this build is not instrumented"));
    let mut found = Vec::from_iter(CHECKS.iter().map(|check| {
        let fault = match check.group.filter(|_| PORT.needs_self_test) {
            Some(group) => format!("{SILENT}, so {}", group.loss()),
            None => SILENT.to_owned(),
        };
        Diagnosis::new(check.subject, check.passes(), portable, &fault)
    }));

    let observations =
        Vec::from_iter(atomics.iter().map(|&(_, it)| Observation::of(1, move |_| it())));
    let is_atomic = |_, it| matches!(it, Action::Atomic { .. } | Action::Fence { .. });
    let missed = atomics.iter().zip(&observations).filter(|it| !it.1.has(is_atomic));
    let missed = Vec::from_iter(missed.map(|it| it.0.0)).join(", ");
    let subject = format!("atomic operations and fences ({} kinds)", atomics.len());
    found.push(Diagnosis::new(
        &subject,
        missed.is_empty(),
        plain,
        &format!("no hook fired for {missed}"),
    ));

    let has_lines = observations.first().is_some_and(|Observation { runtime, outcome }| {
        outcome.steps.iter().filter_map(|it| it.stack).any(|it| !runtime.frames(it).is_empty())
    });
    found.push(Diagnosis::new(
        "the source lines of steps",
        has_lines,
        plain,
        "std's `Backtrace` gave none",
    ));

    let unported = (!PORT.catches_io).then_some("they are left to the system, and take real time");
    let subject = "calls on sockets, pipes, files and processes";
    found.push(Diagnosis::new(subject, checks::sees_pipes(), portable.or(unported), SILENT));
    let limits = PORT.limits.iter();
    found.extend(limits.map(|&(subject, reason)| Diagnosis::new(subject, false, Some(reason), "")));
    found
}

/// How threads take turns here, and how a fresh process is made, as a sentence.
pub fn mechanisms() -> String {
    let switch = match platform::can_switch_stacks() {
        true => "Threads share one carrier",
        false => "Each switch of threads goes through the kernel",
    };
    let fresh = match (CATCHES_CALLS, platform::process::CAN_FORK) {
        (false, _) => "there are no fresh processes",
        (true, false) => "each fresh process is started anew",
        (true, true) => "fresh processes are forked",
    };
    format!("{switch}, and {fresh}.")
}
