//! Searches in a worker process.

use crate::faulty::{self, counter, room};
use crate::subject::{Subject, assert_mentions};
use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use threadcheck_lin::{Failure, FailureKind, Test, explore};

/// Finds the fault in isolation, and checks that it shrinks and replays.
fn shrunk<S: Send + Sync + 'static>(test: impl Fn() -> Test<S>, kind: FailureKind) -> Failure {
    let failure = test()
        .isolate(true)
        .seed(1)
        .scenarios(200)
        .shrink_time(Duration::from_secs(600))
        .expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (kind, 2), "{failure}");
    let again = test().isolate(true).replay(failure.token()).expect_failure();
    assert_eq!((again.kind(), again.executions()), (kind, 1), "{again}");
    failure
}

#[test]
fn every_kind_of_death_is_a_crash() {
    for (fault, evidence) in [
        (faulty::segfault as fn(), faulty::SEGFAULT),
        (faulty::abort, faulty::ABORT),
        (faulty::panic_twice, "the first panic"),
        (faulty::overflow_stack, "has overflowed its stack"),
        (faulty::exit_quietly, "exit code 0"),
    ] {
        let failure = shrunk(|| room(fault), FailureKind::Crash);
        assert_mentions(&failure.to_string(), &[evidence]);
        // On Windows, no handler hears of an abort or an exit.
        if cfg!(unix) || evidence == faulty::SEGFAULT {
            assert_mentions(&failure.to_string(), &["It died in `enter()`"]);
        }
    }
}

#[test]
fn an_endless_loop_is_a_timeout() {
    let loud_loop = || {
        println!("here we go");
        faulty::loop_for_ever();
    };
    let timeout = Duration::from_secs(1);
    let test =
        || room(loud_loop).timeout(timeout).threads(2).ops_per_thread(1).prefix(0).postfix(1);
    assert_mentions(
        &shrunk(test, FailureKind::Timeout).to_string(),
        &["still running", "here we go"],
    );
}

#[cfg(unix)]
#[test]
fn a_worker_that_cannot_report_is_timed_out_from_outside() {
    // SAFETY: stops the worker, and touches no memory.
    let freeze = || _ = unsafe { libc::raise(libc::SIGSTOP) };
    let test = room(freeze).timeout(Duration::from_secs(1)).shrink_time(Duration::ZERO);
    assert_eq!(
        test.isolate(true).seed(1).scenarios(200).expect_failure().kind(),
        FailureKind::Timeout
    );
}

#[test]
fn passing_the_memory_limit_is_a_failure() {
    let hoard = || drop(black_box(vec![1_u8; 200 << 20]));
    let test =
        || room(hoard).memory_limit(150 << 20).threads(2).ops_per_thread(1).prefix(0).postfix(1);
    let failure = test().seed(1).scenarios(200).expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::MemoryLimit, 2), "{failure}");
    assert_eq!(test().replay(failure.token()).expect_failure().kind(), FailureKind::MemoryLimit);
    room(|| ()).memory_limit(150 << 20).seed(1).scenarios(20).check();
}

#[test]
fn isolation_changes_no_result() {
    let [here, there] = [false, true]
        .map(|isolate| counter(true).isolate(isolate).seed(1).scenarios(30).run().unwrap());
    assert_eq!((here.executions(), here.operations()), (there.executions(), there.operations()));
    let [here, there] =
        [false, true].map(|isolate| counter(false).isolate(isolate).seed(1).expect_failure());
    assert_eq!(
        (here.kind(), here.token(), here.executions()),
        (there.kind(), there.token(), there.executions())
    );
    assert_mentions(&there.to_string(), &["Interleaving", "faulty.rs"]);
}

#[test]
fn a_worker_does_not_repeat_earlier_searches() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let counted = Test::new(|| ()).op("count", |_| _ = CALLS.fetch_add(1, SeqCst));
    assert_eq!(counted.seed(1).scenarios(5).run().unwrap().scenarios(), 5);
    assert_eq!(counter(false).seed(1).expect_failure().operations(), 2);
    let fresh = Test::new(|| ()).op("look", |_| assert_eq!(CALLS.load(SeqCst), 0));
    fresh.isolate(true).seed(1).scenarios(5).check();
}

#[test]
fn a_closure_is_isolated_too() {
    let failure = explore(faulty::segfault).isolate(true).seed(1).expect_failure();
    assert_eq!(failure.kind(), FailureKind::Crash);
}

#[test]
fn the_report_shows_the_output_of_the_failing_execution_only() {
    static EXECUTIONS: AtomicU64 = AtomicU64::new(0);
    let count_then_crash = || {
        let count = EXECUTIONS.fetch_add(1, SeqCst);
        println!("execution {count}.");
        if count == 2 {
            faulty::abort();
        }
    };
    let report = explore(count_then_crash).isolate(true).seed(1).expect_failure().to_string();
    assert!(
        report.contains("execution 2.")
            && !report.contains("execution 1.")
            && !report.contains("running 1"),
        "{report}"
    );
}

#[test]
fn a_flood_of_invalid_output_leaves_its_tail() {
    let flood = || {
        let mebibyte = vec![0xff; 1 << 20];
        (0..100).for_each(|_| std::io::stderr().write_all(&mebibyte).unwrap());
        eprintln!("\n\x1b[2Jfamous last words");
        faulty::abort();
    };
    let test = explore(flood).timeout(Duration::from_secs(60));
    let report = test.isolate(true).seed(1).expect_failure().to_string();
    assert!(
        report.contains("famous last words") && !report.contains('\x1b') && report.len() < 20_000,
        "{report}"
    );
}

#[test]
#[should_panic(
    expected = "cannot isolate: the test was started again in a worker, but came to a search with other"
)]
fn a_test_that_differs_in_the_worker_is_a_mistake() {
    let name = format!("process_{}", std::process::id());
    Test::new(|| ()).op(&name, |_| ()).isolate(true).seed(1).expect_failure();
}

#[test]
fn a_search_on_another_thread_is_isolated_only_by_default() {
    let Some(subject) = Subject::new(|| {
        std::thread::spawn(|| counter(true).scenarios(3).check()).join().unwrap();
        std::thread::spawn(|| counter(true).isolate(true).check()).join().unwrap_err();
    }) else {
        return;
    };
    let (status, output) = subject.run("THREADCHECK_ISOLATE=true");
    assert!(status.success(), "{output}");
    assert_mentions(
        &output,
        &["ignoring THREADCHECK_ISOLATE", "cannot isolate: the search must be on the test's own"],
    );
    assert_mentions(
        &subject.run("THREADCHECK_ISOLATE=maybe").1,
        &["THREADCHECK_ISOLATE is \"maybe\""],
    );
}
