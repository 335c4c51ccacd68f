//! The tests of the project that `try-release` makes.
#![cfg(test)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use threadcheck_lin::{self as lin, Engine, FailureKind};
use threadcheck_stm as stm;

#[test]
fn a_lock_released_too_early_is_found() {
    let failure = lin::Test::new(|| Mutex::new(Vec::<u8>::new()))
        .op_with("push", 0..3u8, |list, value| {
            let copy = [list.lock().unwrap().clone(), vec![value]].concat();
            *list.lock().unwrap() = copy;
        })
        .op("len", |list| list.lock().unwrap().len())
        .seed(1)
        .scenarios(1000)
        .expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::NotLinearizable, 3));
}

#[test]
#[ignore = "needs cargo threadcheck"]
fn a_load_then_a_store_is_found_with_its_line() {
    let add = |count: &AtomicU32| count.store(count.load(SeqCst) + 1, SeqCst);
    let failure = stm::Test::new(AtomicU32::default, || 0)
        .op("add", add, |count| *count += 1)
        .op("get", |count| count.load(SeqCst), |count| *count)
        .engine(Engine::Scheduled)
        .seed(1)
        .scenarios(1000)
        .expect_failure();
    assert!(failure.to_string().contains("src/lib.rs:26"), "{failure}");
}

#[threadcheck::test(schedules = 20)]
fn the_attribute_gives_each_execution_a_fresh_process() {
    static EXECUTIONS: AtomicU32 = AtomicU32::new(0);
    let count = std::thread::spawn(|| EXECUTIONS.fetch_add(1, SeqCst));
    assert_eq!(count.join().unwrap(), 0);
}
