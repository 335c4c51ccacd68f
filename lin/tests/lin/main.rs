//! Lin, used as a user would. Every broken structure has a mended twin.

mod asynchronous;
mod blocking;
mod counter;
mod coverage;
mod crowds;
mod damaged_tokens;
mod dead_frames;
mod endings;
mod exhaustive;
mod exploring;
mod finding;
mod fixed;
mod flowing;
mod handles;
mod keeping_going;
mod large_scenarios;
mod long_runs;
mod lost_wake_ups;
mod mistakes;
mod never_run;
#[cfg(any(target_env = "gnu", windows, target_os = "macos"))]
mod programs;
mod replaying;
mod shrinking;
mod spurious_exchange;
mod weak;
#[cfg(feature = "loom")]
mod with_loom;

use threadcheck_lin::{Engine, Test};

/// A short search that is the same every time.
trait Quick {
    fn quick(self) -> Self;
}

impl<S, C> Quick for Test<S, C> {
    fn quick(self) -> Self {
        self.seed(1).engine(Engine::Scheduled).scenarios(60)
    }
}

/// The message that `test` panics with.
fn panic_of<T>(test: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test)).err();
    let payload = payload.expect("the test should panic");
    let literal = payload.downcast_ref::<&str>().map(|message| message.to_string());
    literal.or_else(|| payload.downcast_ref::<String>().cloned()).expect("a message")
}

/// The report on one line, so that wrapping does not matter.
fn prose(failure: &threadcheck_lin::Failure) -> String {
    failure.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs the current test in a process of its own, where it must pass, and gives what it showed on
/// standard error. In that process, gives `None`.
fn output_when_alone() -> Option<String> {
    const VARIABLE: &str = "RUNS_ALONE";
    if std::env::var_os(VARIABLE).is_some() {
        return None;
    }
    let mut command = threadcheck_process::this_program();
    command.args([std::thread::current().name().unwrap(), "--exact"]).env(VARIABLE, "1");
    let output = command.env_remove("RUST_TEST_NOCAPTURE").output().unwrap();
    let [results, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(results.contains("ok. 1 passed"), "{results}{errors}");
    Some(errors)
}
