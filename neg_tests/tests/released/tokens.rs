//! Tokens of each version.

use crate::child::{self, Ending};
use crate::structures::*;
use neg_tests::Twin::{self, Broken, Mended};
use std::time::Duration;
use threadcheck_lin::{Failure, Report};

/// Runs a token on a twin, for at most so many executions.
type Replay = fn(Twin, &str, u64) -> Result<Report, Failure>;

/// Long enough that only the count ends a replay.
const TIME: Duration = Duration::from_secs(600);
/// What a replay gets by default.
const EXECUTIONS_TO_FAIL: u64 = 20_000;
const EXECUTIONS_TO_PASS: u64 = 50;

const SAMPLES: &str =
    concat!(include_str!("samples/tokens.txt"), "\n", include_str!("samples/tokens-2.txt"));

/// An entry of those.
struct Sample {
    is_instrumented: bool,
    kind: &'static str,
    operations: usize,
    token: &'static str,
    scenario: String,
}

impl Sample {
    fn named(name: &str, is_wanted: fn(&Self) -> bool) -> Vec<Self> {
        let mut lines = SAMPLES.lines();
        let mut samples = Vec::new();
        while let Some(heading) = lines.find(|line| line.split(' ').next() == Some(name)) {
            let [_, build, kind, operations] = Vec::from_iter(heading.split(' '))[..] else {
                panic!("a bad heading: {heading}")
            };
            let token = lines.next().unwrap();
            let scenario = Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty()));
            samples.push(Self {
                is_instrumented: build == "instrumented",
                kind,
                operations: operations.parse().unwrap(),
                token,
                scenario: scenario.join("\n"),
            });
        }
        samples.retain(is_wanted);
        assert!(!samples.is_empty(), "`{name}` has no token for this test");
        samples
    }

    fn replay(&self, replay: Replay) -> Failure {
        let token = self.token;
        let failure = replay(Broken, token, EXECUTIONS_TO_FAIL).expect_err(token);
        assert_eq!(format!("{:?}", failure.kind()), self.kind, "{token}\n{failure}");
        assert_eq!(failure.operations(), self.operations, "{token}\n{failure}");
        assert_eq!(failure.to_test(), self.scenario, "{token}\n{failure}");
        failure
    }
}

/// By its schedule, or by a search of its scenario. A plain build need not see what an instrumented
/// one found.
fn fails_again(name: &str, replay: Replay) {
    for sample in Sample::named(name, |it| cfg!(threadcheck) || !it.is_instrumented) {
        sample.replay(replay);
    }
}

/// The token's schedule means what it meant in the build that made it.
fn fails_under_its_schedule(name: &str, replay: Replay) {
    for sample in Sample::named(name, |it| it.is_instrumented == cfg!(threadcheck)) {
        assert_eq!(sample.replay(replay).executions(), 1, "{}", sample.token);
    }
}

/// The schedule of a test that spawns threads is exact only while no other test runs beside it.
fn fails_under_its_schedule_alone(name: &str, replay: Replay) {
    const VARIABLE: &str = "RELEASED_ALONE";
    if std::env::var_os(VARIABLE).is_some() {
        fails_under_its_schedule(name, replay);
    } else {
        child::output(child::command().env(VARIABLE, "1"), Ending::Passes);
    }
}

fn passes_once_mended(name: &str, replay: Replay) {
    for Sample { token, .. } in Sample::named(name, |_| true) {
        let report = replay(Mended, token, EXECUTIONS_TO_PASS).expect(token);
        assert!(report.scenarios() == 1 && report.executions() > 0, "{token}\n{report}");
    }
}

/// Declares a module with a test for each check of a sample: by default, those that suit most.
macro_rules! sample {
    ($name:ident, $test:path) => {
        sample!($name, $test, [fails_again, fails_under_its_schedule, passes_once_mended]);
    };
    ($name:ident, $test:path, [$($check:ident),+]) => {
        mod $name {
            use super::*;

            const REPLAY: Replay = |twin, token, executions| {
                $test(twin).replay(token).schedules(executions).time(TIME).run()
            };

            $(#[test]
            fn $check() {
                super::$check(stringify!($name), REPLAY);
            })+
        }
    };
}

sample!(lin, counters::lin);
sample!(stm, counters::stm);
sample!(written_scenario, counters::written);
sample!(exhaustive, counters::exhaustive);
sample!(stress, counters::stressed, [fails_again, passes_once_mended]);
// Stress found it in a plain build, and the scheduler of an instrumented one finds it for certain.
#[cfg(threadcheck)]
sample!(stress_without_a_pause, counters::without_a_pause, [fails_again, passes_once_mended]);
#[cfg(not(threadcheck))]
sample!(stress_without_a_pause, counters::without_a_pause, [passes_once_mended]);
#[cfg(threadcheck)]
sample!(atomics_alone, counters::without_a_pause);

sample!(every_kind_of_argument, arguments::of_every_kind);
sample!(shrunk_arguments, arguments::shrunk);
sample!(argument_from_the_model, arguments::from_the_model);
sample!(unshrunk_arguments_from_the_model, arguments::from_the_model);
sample!(roles_and_handles, linked_calls::roles_and_handles);
sample!(ids, linked_calls::ids);

sample!(deadlock, waiting::deadlock);
sample!(early_timeout, waiting::early_timeout);
sample!(
    explored_lost_update,
    closures::lost_update,
    [fails_again, fails_under_its_schedule_alone, passes_once_mended]
);
sample!(
    explored_deadlock,
    closures::deadlock,
    [fails_again, fails_under_its_schedule_alone, passes_once_mended]
);
sample!(
    explored_early_timeout,
    closures::early_timeout,
    [fails_again, fails_under_its_schedule_alone, passes_once_mended]
);
// These end with a recording.
sample!(fresh_process, closures::lost_update_in_fresh_process);

sample!(two_preemptions, preemptions::two);
sample!(three_preemptions, preemptions::three);
// Version 0.1.0 set bit 40 of the seed of an execution whose steps it did not observe, and bit 41
// in a crowd.
sample!(seed_with_bit_40, preemptions::two);
sample!(seed_with_bit_41, preemptions::crowd);

// These have no schedule, and a seed alone does not always give the same one.
sample!(crash, crashes::generated, [fails_again, passes_once_mended]);
sample!(crash_with_bit_40, crashes::written, [fails_again, passes_once_mended]);
sample!(crash_with_bit_41, crashes::crowd, [fails_again, passes_once_mended]);
sample!(exhaustive_crash, crashes::exhaustive, [fails_again, passes_once_mended]);

#[cfg(threadcheck)]
sample!(use_after_free, memory::use_after_free);
#[cfg(threadcheck)]
sample!(reused_address, memory::reused_address);
#[cfg(threadcheck)]
sample!(data_race, memory::data_race);
#[cfg(threadcheck)]
sample!(stale_read, memory::stale_read);
