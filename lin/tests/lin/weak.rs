//! Results that are weak on purpose.

use crate::counter::{atomic_add, counter, racy_add};
use crate::{Quick, prose};
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use threadcheck_lin::{Consistency, Test, yield_point};

/// `try_pop` gives up if the lock is taken.
fn stack(push: fn(&mut Vec<u8>, u8)) -> Test<Mutex<Vec<u8>>> {
    Test::new(Mutex::<Vec<u8>>::default)
        .op_with("push", 0..3u8, move |stack, value| {
            let mut stack = stack.lock().unwrap();
            yield_point();
            push(&mut stack, value);
        })
        .op("try_pop", |stack| stack.try_lock().ok()?.pop())
        .quick()
}

#[test]
fn the_report_shows_how_to_allow_a_spurious_result() {
    let failure = stack(Vec::push).expect_failure();
    assert!(prose(&failure).contains(r#".spurious("None")"#), "{failure}");
    stack(Vec::push).spurious("None").check();
    stack(Vec::push).spurious_if(|result: &Option<u8>| result.is_none()).check();
    stack(Vec::push).spurious("Some(9)").expect_failure();
}

/// One unit that moves between two places, which `len` reads one after the other.
fn shards() -> Test<(Mutex<()>, [AtomicI32; 2])> {
    Test::new(|| (Mutex::new(()), [AtomicI32::new(1), AtomicI32::new(0)]))
        .op("rebalance", |(lock, [first, second])| {
            let _alone = lock.lock();
            second.store(first.swap(second.load(SeqCst), SeqCst), SeqCst);
        })
        .op("len", |(_, [first, second])| {
            let count = first.load(SeqCst);
            yield_point();
            count + second.load(SeqCst)
        })
        .quick()
}

#[test]
fn an_approximate_size_can_go_unchecked_or_be_bounded() {
    assert!(prose(&shards().expect_failure()).contains(".unchecked()"));
    shards().unchecked().check();
    shards().satisfies(|length: &i32| (0..=2).contains(length)).check();
    let failure = shards().satisfies(|length: &i32| *length <= 1).expect_failure();
    assert!(prose(&failure).contains("satisfies"), "{failure}");
}

#[test]
fn long_histories_are_decided_under_sequential_consistency() {
    let count = |add| {
        let test = counter(add).threads(2).ops_per_thread(9).postfix(0).allocation_rate(1.0);
        test.consistency(Consistency::Sequential)
            .schedules(2)
            .quick()
            .scenarios(12)
            .count_failures()
    };
    let racy = count(racy_add);
    assert!(racy.failing_scenarios() > 0 && racy.undecided() == 0, "{racy}");
    assert_eq!(count(atomic_add).failing_scenarios(), 0);
}

#[test]
fn weaker_consistency_still_rejects_an_impossible_result() {
    for consistency in [Consistency::Sequential, Consistency::Quiescent] {
        assert_eq!(shards().consistency(consistency).expect_failure().operations(), 2);
    }
}

/// The model would miss this fence without a breakpoint, and then take Dekker's protocol for broken.
#[test]
#[cfg(threadcheck)]
fn weak_memory_is_not_tried_unasked_beside_a_fence_in_assembly() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    let body = || {
        let flags = [false; 2].map(AtomicBool::new);
        let is_alone = |me: usize| {
            flags[me].store(true, Relaxed);
            // SAFETY: it touches nothing.
            unsafe {
                #[cfg(target_arch = "x86_64")]
                std::arch::asm!("mfence");
                #[cfg(target_arch = "aarch64")]
                std::arch::asm!("dmb ish");
            }
            !flags[1 - me].load(Relaxed)
        };
        std::thread::scope(|scope| {
            let (other, mine) = (scope.spawn(|| is_alone(0)), is_alone(1));
            assert!(!(other.join().unwrap() && mine));
        });
    };
    let report = threadcheck_lin::explore(body).seed(1).schedules(1_000).run().unwrap();
    assert!(!report.to_string().contains("weak in"), "{report}");
}
