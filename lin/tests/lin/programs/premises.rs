//! A report says first which setting its failure rests on, and shows the panic that began it.

use super::{HOUR, fails, passes, program};
use std::sync::{Mutex, mpsc};
use std::thread;
use threadcheck_lin::FailureKind::Panic;
use threadcheck_lin::{Timeouts, explore, yield_point};

#[track_caller]
fn assert_in_order(report: &str, first: &str, second: &str) {
    assert!(report.find(first).expect(report) < report.find(second).expect(report), "{report}");
}

fn answer_under_a_safety_net() {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || (yield_point(), sender.send(())));
    receiver.recv_timeout(HOUR).expect("no answer in time");
}

#[test]
fn an_early_timeout_is_named_first() {
    let report = fails(explore(answer_under_a_safety_net).seed(1), Panic, "no answer in time");
    assert_in_order(&report, ".timeouts(Timeouts::WhenIdle)", "no answer in time");
    passes(program(answer_under_a_safety_net), 500);
}

#[test]
fn a_timeout_that_must_fire_is_no_premise() {
    let test = program(|| {
        let (_sender, receiver) = mpsc::channel::<()>();
        thread::spawn(yield_point);
        receiver.recv_timeout(HOUR).expect("no answer in time");
    });
    let report = fails(test.timeouts(Timeouts::Anytime), Panic, "no answer in time");
    assert!(!report.contains("WhenIdle"), "{report}");
}

#[test]
fn a_caught_panic_is_named_first() {
    let joined: fn() = || assert!(thread::spawn(|| panic!("a bad job")).join().is_err());
    let caught: fn() = || {
        let worker = thread::spawn(|| std::panic::catch_unwind(|| panic!("a bad job")).is_err());
        assert!(worker.join().unwrap());
    };
    for body in [joined, caught] {
        let report = fails(program(body), Panic, "a bad job");
        assert_in_order(&report, ".allow_caught_panics()", "a bad job");
        passes(program(body).allow_caught_panics(), 20);
    }
}

#[test]
fn the_first_panic_is_reported_and_not_those_that_it_causes() {
    fn cause() {
        panic!("the root of it")
    }
    let bodies: [fn(); 5] = [
        || thread::spawn(cause).join().unwrap(),
        || thread::scope(|scope| _ = scope.spawn(cause)),
        || std::panic::resume_unwind(thread::spawn(cause).join().unwrap_err()),
        || {
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || (cause(), sender.send(())));
            receiver.recv().unwrap();
        },
        || {
            let lock = Mutex::new(());
            thread::scope(|scope| _ = scope.spawn(|| (lock.lock(), cause()).1).join());
            drop(lock.lock().unwrap());
        },
    ];
    for body in bodies {
        for test in [program(body), program(body).allow_caught_panics()] {
            let report = fails(test, Panic, "the root of it");
            let misleading =
                ["Any { .. }", "a scoped thread", "RecvError", "Poison", "allow_caught"];
            assert!(!misleading.iter().any(|it| report.contains(it)), "{report}");
        }
    }
}

#[test]
fn a_caught_panic_does_not_hide_a_later_failure() {
    let test = program(|| {
        _ = thread::spawn(|| panic!("a bad job")).join();
        panic!("a wrong total");
    });
    let report = fails(test.allow_caught_panics(), Panic, "a wrong total");
    assert_in_order(&report, "An earlier panic", "a wrong total");
}
