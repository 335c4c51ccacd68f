//! Tests that spawn their own threads.

use super::counters::add;
use super::waiting::{TimedLock, transfer};
use neg_tests::Twin;
use std::sync::atomic::AtomicU32;
use std::thread;
use threadcheck_lin::{Exploration, explore, yield_point};

pub(crate) fn lost_update(twin: Twin) -> Exploration {
    explore(move || {
        let count = AtomicU32::new(0);
        thread::scope(|scope| {
            scope.spawn(|| add(&count, 40, twin, yield_point));
            add(&count, 60, twin, yield_point);
        });
        assert_eq!(count.into_inner(), 100, "an update was lost");
    })
}

pub(crate) fn lost_update_in_fresh_process(twin: Twin) -> Exploration {
    lost_update(twin).fresh_process(true)
}

pub(crate) fn deadlock(twin: Twin) -> Exploration {
    explore(move || {
        let accounts = Default::default();
        thread::scope(|scope| {
            scope.spawn(|| transfer(&accounts, 0, twin));
            scope.spawn(|| transfer(&accounts, 1, twin));
        });
    })
}

pub(crate) fn early_timeout(twin: Twin) -> Exploration {
    explore(move || {
        let lock = TimedLock::default();
        let pass = || assert!(lock.pass(twin), "the wait timed out");
        thread::scope(|scope| {
            scope.spawn(pass);
            pass();
        });
    })
}
