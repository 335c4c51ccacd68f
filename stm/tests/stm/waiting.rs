//! Calls that wait, against a model that says when.

use crate::Quick;
use std::sync::{Barrier, Condvar, Mutex, mpsc};
use threadcheck_stm::models::Channel;
use threadcheck_stm::{FailureKind, Test};

type Semaphore = (Mutex<u32>, Condvar);

/// With `notify_one`, releasing two permits wakes one waiter. Lin would take that as specified.
#[test]
fn a_waiter_that_is_never_woken_is_found() {
    let test = |notify: fn(&Condvar)| {
        let release = move |(permits, changed): &Semaphore| {
            *permits.lock().unwrap() += 2;
            notify(changed);
        };
        let acquire = |(permits, changed): &Semaphore, wanted: u32| {
            *changed.wait_while(permits.lock().unwrap(), |it| *it < wanted).unwrap() -= wanted;
        };
        Test::new(Semaphore::default, || 0)
            .op("release", release, |permits| *permits += 2)
            .op_with("acquire", 1..3u32, acquire, |permits, wanted| *permits -= wanted)
            .blocks_while_with(|permits, wanted: &u32| permits < wanted)
            .threads(3)
            .quick()
    };
    test(Condvar::notify_all).check();
    let failure = test(Condvar::notify_one).expect_failure();
    assert_eq!(failure.kind(), FailureKind::LostWakeUp, "{failure}");
}

#[test]
fn a_barrier_that_opens_early_or_late_is_found() {
    let test = |parties: usize| {
        Test::new(move || Barrier::new(parties), || 0u32)
            .op("wait", |barrier| _ = barrier.wait(), |_| ())
            .waits(
                |arrivals| std::mem::replace(arrivals, *arrivals + 1) / 2,
                |arrivals, round| arrivals / 2 > *round,
            )
            .quick()
    };
    test(2).check();
    assert_eq!(test(1).expect_failure().kind(), FailureKind::ModelMismatch);
    assert_eq!(test(3).expect_failure().kind(), FailureKind::LostWakeUp);
}

#[test]
fn a_rendezvous_is_told_from_a_buffer() {
    let test = |capacity: usize| {
        Test::pair(move || mpsc::sync_channel::<u8>(capacity), Channel::new)
            .first("sender")
            .cloned(1..=2)
            .op_with("send", 0..3u8, |sender, value| sender.send(value), Channel::offered)
            .waits_with(Channel::offer, Channel::is_settled)
            .second("receiver")
            .op("recv", |receiver| receiver.recv(), Channel::recv)
            .blocks_while(Channel::blocks_recv)
            .quick()
    };
    test(0).check();
    assert_eq!(test(1).expect_failure().operations(), 1);
}

#[test]
fn a_model_that_never_waits_gets_a_hint() {
    let test = || {
        Test::new(|| Barrier::new(2), || ())
            .op("wait", |barrier| _ = barrier.wait(), |_| ())
            .quick()
    };
    let hints = |test: Test<_, _>| test.expect_failure().to_string().contains(".blocks_while(");
    assert!(hints(test().blocking()));
    assert!(!hints(test().blocks_while(|_| false)));
}
