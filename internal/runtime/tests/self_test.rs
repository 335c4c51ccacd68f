//! The self-test, and what a process does without the hooks that fail it. That holds for the whole process,
//! so this is a program of its own, with one test.
#![cfg(any(target_env = "gnu", windows, target_os = "macos"))]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use threadcheck_runtime::{Capabilities, FailedCheck, capabilities, diagnose};

static WORD: AtomicU32 = AtomicU32::new(0);

fn faults(atomics: &[(&str, fn())]) -> Vec<String> {
    let faults = diagnose(atomics).into_iter().filter(|it| it.is_fault);
    faults.map(|it| format!("{}: {}", it.subject, it.obstacle.unwrap())).collect()
}

#[test]
fn it_passes_until_hooks_are_switched_off_and_then_names_them() {
    let atomics: &[(&str, fn())] = &[("fetch_max", || _ = WORD.fetch_max(1, SeqCst))];
    #[allow(clippy::redundant_closure, reason = "the load must be compiled in this crate")]
    let found = capabilities(|| std::thread::panicking()).unwrap();
    assert_eq!((found.failed_check, faults(atomics)), (None, vec![]));
    if cfg!(threadcheck) {
        let missed = faults(&[atomics[0], ("nothing", || ())]);
        assert!(
            missed.len() == 1 && missed[0].ends_with("no hook fired for nothing"),
            "{missed:?}"
        );
    }

    // From the last group to the first, since each takes the later ones with it.
    for (subject, first_fault, count) in [
        ("`spawn`", "`spawn` and `join`", 2),
        ("`park`", "waits for a `Mutex`", 8),
        ("`Instant`", "sleeps", 10),
    ] {
        let mut checks = (0..).map(|index| FailedCheck { index });
        let failed_check = checks.find(|it| it.warning().contains(subject));
        Capabilities { failed_check, ..found }.assume();
        let mut faults = faults(atomics);
        faults.retain(|it| !it.contains("sockets"));
        assert!(faults.len() == count && faults[0].starts_with(first_fault), "{faults:#?}");
    }
}
