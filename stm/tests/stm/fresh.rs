//! A model, with a fresh process for each execution.
#![cfg(any(target_env = "gnu", windows, target_os = "macos"))]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use threadcheck_stm::{Test, yield_point};

/// Its count is a static, so it agrees with a new model only in a new process.
fn tickets(is_mended: bool) -> Test<(), u32> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let take = move |_: &()| {
        if is_mended {
            return NEXT.fetch_add(1, SeqCst);
        }
        let ticket = NEXT.load(SeqCst);
        yield_point();
        NEXT.store(ticket + 1, SeqCst);
        ticket
    };
    let model = |next: &mut u32| std::mem::replace(next, *next + 1);
    Test::new(|| (), || 0).op("take", take, model).fresh_process(true)
}

#[test]
fn a_static_raises_no_false_alarm() {
    assert_eq!(tickets(true).seed(1).scenarios(4).schedules(5).run().unwrap().scenarios(), 4);
}

#[test]
fn a_race_on_a_static_is_shrunk_and_replays_at_once() {
    let test = tickets(false).shrink_time(std::time::Duration::from_secs(600));
    let failure = test.seed(1).scenarios(50).schedules(20).expect_failure();
    let again = tickets(false).replay(failure.token()).expect_failure();
    assert_eq!((again.operations(), again.executions()), (2, 1), "{again}");
}
