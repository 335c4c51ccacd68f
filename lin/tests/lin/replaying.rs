//! Seeds, tokens and the recorded last run.

use crate::counter::{atomic_add, counter, racy_add};
use crate::{Quick, panic_of};
use std::sync::atomic::AtomicU64;
use threadcheck_lin::{FailureKind, Test};

/// A token of version 1, which must replay for ever.
const VERSION_1: &str =
    "tc1.pGG7dcteAAIAAAMAAAiY2qElCQAAAQAJ6uaTbwgAAAIBEAAAAC0.5f8f9095cd.Aj8AAQIBAAgBAgOL";

#[test]
fn a_seed_fixes_the_failure() {
    let find = || counter(racy_add).quick().seed(7).expect_failure();
    let (first, second) = (find(), find());
    assert_eq!((first.token(), first.executions()), (second.token(), second.executions()));
}

#[test]
fn a_token_replays_in_one_execution_and_passes_once_the_bug_is_mended() {
    let failure = counter(racy_add).quick().expect_failure();
    let again = counter(racy_add).replay(failure.token()).expect_failure();
    assert_eq!((again.executions(), again.to_test()), (1, failure.to_test()));
    counter(atomic_add).replay(failure.token()).check();
}

#[test]
fn an_old_token_still_replays_however_it_is_pasted() {
    let (head, tail) = VERSION_1.split_at(20);
    for text in [VERSION_1.to_owned(), format!("\u{feff}\"{head}\r\n  {tail}\"\n")] {
        let failure = counter(racy_add).replay(&text).expect_failure();
        assert_eq!((failure.kind(), failure.operations()), (FailureKind::NotLinearizable, 3));
    }
}

#[test]
fn a_bad_token_is_a_mistake() {
    let cases = [("", "not a token"), ("tc9.AA.0", "newer"), (&VERSION_1[..30], "damaged")];
    for (token, reason) in cases {
        let message = panic_of(|| counter(racy_add).replay(token).run());
        assert!(message.contains(reason), "{message}");
    }
    let renamed = counter(racy_add).op("more", |_| ());
    let other_values =
        Test::new(AtomicU64::default).op_with("add", 5..9u64, racy_add).op("get", |_| ());
    for test in [renamed, other_values] {
        assert!(panic_of(|| test.replay(VERSION_1).run()).contains("no longer fits"));
    }
}

#[test]
fn tracing_events_appear_in_the_trace() {
    let test = counter(|counter, amount| {
        tracing::info!(amount, "about to add");
        racy_add(counter, amount);
    });
    let failure = test.quick().expect_failure();
    assert!(failure.to_string().contains("about to add amount=1"), "{failure}");
}

#[test]
#[ignore = "the test below runs it"]
fn child_that_fails() {
    let failure = counter(racy_add).scenarios(200).expect_failure();
    println!("\ntoken {}\nexecutions {}\n{failure}", failure.token(), failure.executions());
}

#[test]
#[ignore = "the test below runs it"]
fn child_that_passes() {
    println!("\nscenarios {}", counter(atomic_add).scenarios(3).run().unwrap().scenarios());
}

#[test]
#[ignore = "the test below runs it"]
fn child_that_sets_its_memory() {
    counter(atomic_add).memory(threadcheck_lin::Memory::Sequential).scenarios(1).check();
}

fn run_children(variable: &str, value: &str) -> String {
    let mut command = threadcheck_process::this_program();
    command.args(["replaying::child_that", "--ignored", "--show-output", "--test-threads=2"]);
    let output =
        command.env("THREADCHECK_ENGINE", "scheduled").env(variable, value).output().unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn variables_reach_only_the_test_that_they_name() {
    let token_in =
        |output: &str| output.lines().find_map(|it| it.strip_prefix("token ")).unwrap().to_owned();
    let token = token_in(&run_children("THREADCHECK_SEED", "3"));
    assert_eq!(token, token_in(&run_children("THREADCHECK_SEED", " 0x3 ")));

    let replayed = run_children("THREADCHECK_REPLAY", &token);
    assert!(
        replayed.contains("\nexecutions 1\n") && replayed.contains("\nscenarios 3\n"),
        "{replayed}"
    );
    assert!(run_children("THREADCHECK_TIME", "soon").contains(r#"THREADCHECK_TIME is "soon""#));
}

#[test]
fn the_replay_line_names_the_package_in_a_workspace() {
    let report = counter(racy_add).quick().expect_failure().to_string();
    let name = "replaying::the_replay_line_names_the_package_in_a_workspace";
    assert!(report.contains(&format!(" {name} -p threadcheck-lin")), "{report}");
}

/// Its `add` neither allocates nor blocks, so a plain build has no point inside it.
#[cfg(threadcheck)]
#[test]
fn what_stress_found_in_a_plain_build_replays_here_with_a_short_trace() {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    let failure = Test::new(AtomicU32::default)
        .op_with("add", 0..10u32, |total, amount| total.store(total.load(SeqCst) + amount, SeqCst))
        .op("get", |total| total.load(SeqCst))
        .replay("tc1.wVDvP_ZFAQIAAAMBAAiAw5k2AAIACb_JuFECAAMBEAAAAKM.fd76d582e3")
        .expect_failure();
    assert!(failure.to_string().contains("with 1 preemption"), "{failure}");
}

#[test]
fn a_variable_sets_the_memory_mode_unless_the_code_does() {
    assert!(run_children("THREADCHECK_MEMORY", "tso").contains("be sequential, races or weak"));
    let output = run_children("THREADCHECK_MEMORY", " Weak ");
    assert!(output.contains("child_that_sets_its_memory ... ok"), "{output}");
    let expected: &[&str] = match cfg!(threadcheck) {
        true if cfg!(windows) => {
            &["memory: weak", "memory: sequential", "env.THREADCHECK_MEMORY='weak'"]
        }
        true => {
            &["memory: weak", "memory: sequential", "THREADCHECK_MEMORY=weak THREADCHECK_REPLAY="]
        }
        false => &["`THREADCHECK_MEMORY=weak` needs an instrumented build"],
    };
    assert!(expected.iter().all(|text| output.contains(text)), "{output}");
}
