//! The small types: who waits for what, sets of threads, and runs of bytes.

use crate::simulator::{Code, Policy, RANDOM, Simulator};
use rand::{RngExt, SeedableRng};
use std::collections::BTreeSet;
use std::time::Duration;
use threadcheck_scheduler::*;

fn set(indices: &[usize]) -> ThreadSet {
    indices.iter().copied().map(ThreadId::new).collect()
}

#[test]
fn deadlines_pass_in_order_and_time_never_goes_back() {
    let (mut threads, seconds, id) = (Threads::default(), Duration::from_secs, ThreadId::new);
    for (index, deadline) in [Some(5), Some(3), None, Some(3), Some(9)].into_iter().enumerate() {
        threads.enable(id(index));
        threads.block(id(index), Resource::Futex(index % 2), deadline.map(seconds));
    }
    assert_eq!((threads.enabled(), threads.blocked()), (&set(&[]), &ThreadSet::range(0..5)));
    assert_eq!((threads.timed(), threads.next_to_time_out()), (&set(&[0, 1, 3, 4]), Some(id(1))));
    assert_eq!(threads.waiting_for(Resource::Futex(0)), set(&[0, 2, 4]));

    threads.advance_to(seconds(2));
    threads.advance_to(seconds(1));
    assert_eq!(
        (threads.now(), threads.time_left(id(0)), threads.enabled()),
        (seconds(2), seconds(3), &set(&[]))
    );

    threads.time_out(id(1));
    assert_eq!(
        (threads.now(), threads.enabled(), threads.timed_out()),
        (seconds(3), &set(&[1, 3]), &set(&[1, 3]))
    );
    assert_eq!([1, 1, 0].map(|index| threads.take_timed_out(id(index))), [true, false, false]);

    // A wake-up takes the deadline away, and so does leaving.
    threads.enable(id(0));
    threads.remove(id(4));
    threads.remove(id(3));
    threads.advance_to(Duration::MAX);
    assert_eq!((threads.next_to_time_out(), threads.timed_out()), (None, &set(&[])));
    assert_eq!((threads.enabled(), threads.blocked()), (&set(&[0, 1]), &set(&[2])));
}

/// Three threads come to a futex in the order 2, 0, 1, and the fourth wakes so many. It gives which.
fn woken(most: usize, policy: Policy<'_>, seed: u64) -> (Vec<usize>, usize) {
    let code = Code::new(4, async move |me| {
        me.sleep([2, 3, 1, 4][me.number]).await;
        if me.number == 3 {
            me.wake(1, most).await;
            me.wake(0, most).await;
        } else {
            me.wait(0, 0, None).await;
            me.log(0);
        }
    });
    let simulator = Simulator::new();
    let mut order = simulator.execute(&code, policy, seed).order();
    order.sort_unstable();
    let is_value = |it: &&ScheduleDecision| matches!(it.pick, Pick::Value(_));
    (order, simulator.scheduler().schedule.decisions.iter().filter(is_value).count())
}

#[test]
fn by_default_the_thread_that_has_waited_longest_wakes() {
    let woken = [0, 1, 2, 3, usize::MAX].map(|most| woken(most, Policy::Serial, 0).0);
    assert_eq!(woken, [&[][..], &[2], &[0, 2], &[0, 1, 2], &[0, 1, 2]]);
}

/// Each set has a chance of about a third, so the chance to miss is below 1e-9.
#[test]
fn a_strategy_picks_who_wakes_unless_all_do() {
    for most in [1, 2] {
        let sets = (0..60).map(|seed| woken(most, RANDOM, seed).0).filter(|it| it.len() == most);
        assert_eq!(BTreeSet::from_iter(sets).len(), 3);
        // The order in which they come varies too, and would give as many sets.
        assert!((0..60).any(|seed| woken(most, RANDOM, seed).1 > 0));
    }
    assert!((0..20).all(|seed| woken(3, RANDOM, seed).1 == 0));
}

#[test]
fn a_set_of_threads_is_like_any_set() {
    let mut rng = Rng::seed_from_u64(0);
    for _ in 0..1000 {
        let [a, b] = [(); 2].map(|()| {
            let mut any =
                || ThreadId::new([0, 1, 63, 64, 65, 700, MAX_THREADS - 1][rng.random_range(0..7)]);
            BTreeSet::from_iter([any(), any(), any()].into_iter().skip(rng.random_range(0..4)))
        });
        let (x, y) = (ThreadSet::from_iter(a.clone()), ThreadSet::from_iter(b.clone()));
        assert!(
            (&x | &y).iter().eq(&a | &b)
                && (&x & &y).iter().eq(&a & &b)
                && (&x - &y).iter().eq(&a - &b)
        );
        assert_eq!((x.len(), x.is_empty(), x.has_several()), (a.len(), a.is_empty(), a.len() > 1));
        assert_eq!(x.first(), a.first().copied());
        for thread in b {
            let (mut more, mut less) = (x.clone(), x.clone());
            more.insert(thread);
            assert_eq!(
                (x.contains(thread), less.remove(thread)),
                (a.contains(&thread), a.contains(&thread))
            );
            assert_eq!(
                (more, less),
                (&x | &ThreadSet::only(thread), &x - &ThreadSet::only(thread))
            );
        }
    }
}

#[test]
#[should_panic = "too many threads"]
fn there_is_no_id_past_the_last() {
    ThreadId::new(MAX_THREADS);
}

#[test]
fn a_range_is_its_bytes() {
    for (address, size) in (8..24).flat_map(|address| (1..20).map(move |size| (address, size))) {
        let (span, bytes) = (ByteRange { address, size }, address..address + size);
        assert!(span.words().eq(BTreeSet::from_iter(bytes.clone().map(|byte| byte / 8))));
        for byte in 0..56 {
            assert_eq!(span.contains(byte), bytes.contains(&byte));
            assert_eq!(span.bytes_of(byte / 8) >> (byte % 8) & 1 == 1, bytes.contains(&byte));
        }
    }
}
