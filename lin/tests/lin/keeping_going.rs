//! A search that goes on after a failure.

use crate::counter::{atomic_add, racy_add};
use crate::{Quick, panic_of, prose};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use threadcheck_lin::{Failure, FailureKind, Test, explore, yield_point};

/// Two counters that lose updates, each in its own way, and a flag that panics if two threads hold it.
fn three_bugs() -> Test<[AtomicU64; 3]> {
    let add_and_get = |counter: &AtomicU64| {
        racy_add(counter, 1);
        counter.load(SeqCst)
    };
    Test::new(<[AtomicU64; 3]>::default)
        .op("left", move |it| add_and_get(&it[0]))
        .op("right", move |it| add_and_get(&it[1]))
        .op("hold", |it| {
            assert_eq!(it[2].swap(1, SeqCst), 0);
            yield_point();
            it[2].store(0, SeqCst);
        })
        .quick()
}

fn all(failure: &Failure) -> Vec<&Failure> {
    [failure].into_iter().chain(failure.others()).collect()
}

#[test]
fn without_it_the_first_failure_ends_the_search() {
    assert!(three_bugs().expect_failure().others().is_empty());
}

#[test]
fn each_bug_is_reported_once_with_a_token_of_its_own() {
    let failure = three_bugs().keep_going().scenarios(150).expect_failure();
    let operation = |it: &&Failure| {
        ["left", "right", "hold"].into_iter().find(|name| it.to_test().contains(name)).unwrap()
    };
    let mut operations = Vec::from_iter(all(&failure).iter().map(operation));
    operations.sort_unstable();
    assert_eq!(operations, ["hold", "left", "right"], "{failure}");
    for it in all(&failure) {
        assert_eq!(three_bugs().replay(it.token()).expect_failure().kind(), it.kind());
        assert!(failure.to_string().contains(it.token()));
    }
}

#[test]
fn check_shows_them_all() {
    let message = panic_of(|| three_bugs().keep_going().scenarios(150).check());
    assert!(message.contains("failure 1 of 3") && message.contains("failure 3 of 3"), "{message}");
}

#[test]
fn the_panics_of_a_closure_differ_by_their_lines() {
    let body = || {
        let stage = AtomicU64::new(0);
        let seen = std::thread::scope(|scope| {
            scope.spawn(|| (1..=3).for_each(|it| (stage.store(it, SeqCst), yield_point()).0));
            yield_point();
            stage.load(SeqCst)
        });
        assert!(seen != 1, "the first stage");
        assert!(seen != 2, "the second stage");
    };
    let failure = explore(body).keep_going().seed(1).schedules(500).expect_failure();
    assert_eq!(Vec::from_iter(all(&failure).iter().map(|it| it.kind())), [FailureKind::Panic; 2]);
    assert!(["first stage", "second stage"].iter().all(|it| prose(&failure).contains(it)));
}

#[test]
fn correct_code_passes() {
    crate::counter::counter(atomic_add).keep_going().quick().check();
}
