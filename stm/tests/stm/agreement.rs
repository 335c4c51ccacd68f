//! Lin judges by replays, shortcuts and merged states, and STM by exact states. They must agree.

use crate::Quick;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use threadcheck_stm::{Consistency, Engine, Scheduler, Test, yield_point};

fn add(cell: &AtomicU32, amount: u32) {
    let before = cell.load(SeqCst);
    yield_point();
    cell.store(before + amount, SeqCst);
}

fn set(cell: &AtomicU32, value: u32) {
    cell.store(value, SeqCst);
}

fn get(cell: &AtomicU32) -> u32 {
    cell.load(SeqCst)
}

/// With points only at `yield_point`, a seed gives both fronts the same histories.
#[test]
#[cfg_attr(threadcheck, ignore = "which atomics are points depends on what has run before")]
fn both_fronts_fail_the_same_number_of_scenarios() {
    macro_rules! count {
        ($test:expr, $consistency:expr) => {{
            let test = $test.threads(2).ops_per_thread(3..=7).consistency($consistency);
            let test = test.scheduler(Scheduler::RandomWalk { switch_rate: 0.5 }).schedules(1);
            let report = test.allocation_rate(0.0).count_failures();
            (report.failing_scenarios(), report.undecided())
        }};
    }
    for consistency in [Consistency::Linearizable, Consistency::Sequential] {
        let lin = threadcheck_lin::Test::new(AtomicU32::default)
            .op_with("add", 0..4u32, add)
            .op_with("set", 0..4u32, set)
            .op("get", get)
            .seed(1)
            .engine(Engine::Scheduled)
            .scenarios(150);
        let stm = Test::new(AtomicU32::default, || 0)
            .op_with("add", 0..4u32, add, |model, amount| *model += amount)
            .op_with("set", 0..4u32, set, |model, value| *model = value)
            .op("get", get, |model| *model)
            .quick()
            .scenarios(150);
        let (lin, stm) = (count!(lin, consistency), count!(stm, consistency));
        assert_eq!(lin, stm, "{consistency:?}");
        assert!(stm.0 > 5, "{stm:?}");
    }
}

#[test]
fn results_that_differ_but_print_alike_are_pointed_out() {
    let failure = Test::new(|| (), || ()).op("mean", |_| f64::NAN, |_| f64::NAN).expect_failure();
    assert!(failure.to_string().contains("print alike"), "{failure}");
}

#[test]
fn a_strategy_with_no_value_in_some_state_is_named() {
    let test = || {
        Test::new(|| (), Vec::<u8>::new).op_from("get", |list| 0..list.len(), |_, _| (), |_, _| ())
    };
    let payload = std::panic::catch_unwind(|| test().run()).unwrap_err();
    let message = payload.downcast_ref::<String>().unwrap();
    assert!(message.contains("`get`") && message.contains("`precondition`"), "{message}");
}

#[cfg(any(target_env = "gnu", windows, target_os = "macos"))]
#[test]
fn a_race_with_a_spawned_thread_is_not_denied() {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    let add = |count: &AtomicU32| {
        let old = count.load(SeqCst);
        threadcheck_stm::yield_point();
        count.store(old + 1, SeqCst);
    };
    let add_twice = move |count: &AtomicU32| {
        std::thread::scope(|scope| {
            scope.spawn(|| add(count));
            add(count);
        });
    };
    let failure = Test::new(AtomicU32::default, || 0)
        .op("add_twice", add_twice, |count| *count += 2)
        .op("get", |count| count.load(SeqCst), |count| *count)
        .threads(1)
        .quick()
        .expect_failure();
    assert!(failure.to_string().contains("beside threads that the structure started"), "{failure}");
}
