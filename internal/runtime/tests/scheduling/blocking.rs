use crate::rig::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, RwLock, mpsc};
use threadcheck_runtime::*;

fn lock_both(locks: &[Mutex<()>; 2], first: usize) {
    let _first = locks[first].lock();
    yield_point();
    let _second = locks[1 - first].lock();
}

#[test]
fn opposite_lock_orders_deadlock_and_equal_ones_do_not() {
    let mut rig = Rig::new(2);
    let deadlocks = (0..100).filter(|&seed| {
        rig.execute(hasty(seed), Default::default(), lock_both).0 == Ending::Blocked
    });
    assert!((1..100).contains(&deadlocks.count()));
    for seed in 0..300 {
        rig.finish(seeded(seed), Default::default(), |locks, _| lock_both(locks, 0));
    }
}

#[test]
fn a_parallel_deadlock_is_seen_without_a_timeout() {
    let plan = Plan { policy: Policy::Parallel, ..hasty(0) };
    let state = ([Mutex::new(()), Mutex::new(())], Barrier::new(2));
    let (ending, _) =
        Rig::under(plan.policy, 2).execute(plan, state, |(locks, barrier), thread| {
            let _first = locks[thread].lock();
            barrier.wait();
            let _second = locks[1 - thread].lock();
        });
    assert_eq!(ending, Ending::Blocked);
}

#[test]
fn std_primitives_used_correctly_always_finish() {
    for (policy, executions) in [(MIX, 1000), (Policy::Parallel, 100)] {
        let mut rig = Rig::under(policy, 3);
        for seed in 0..executions {
            let (sender, receiver) = mpsc::sync_channel(1);
            let state = (
                RwLock::new(vec![0]),
                OnceLock::new(),
                Barrier::new(3),
                sender,
                Mutex::new(receiver),
            );
            let plan = Plan { policy, ..seeded(seed) };
            rig.finish(plan, state, |(list, once, barrier, sender, receiver), thread| {
                once.get_or_init(|| list.read().unwrap().clone());
                list.write().unwrap().push(thread);
                barrier.wait();
                assert_eq!(list.read().unwrap().len(), 4);
                match thread {
                    0 => assert_eq!(receiver.lock().unwrap().iter().take(2).sum::<usize>(), 3),
                    _ => sender.send(thread).unwrap(),
                }
            });
        }
    }
}

#[test]
fn waking_one_where_all_wait_leaves_one_blocked() {
    let stuck = |wake: fn(&Condvar)| {
        let mut rig = Rig::new(3);
        let body = move |(open, changed): &(Mutex<bool>, Condvar), thread| {
            if thread == 0 {
                *open.lock().unwrap() = true;
                wake(changed);
            } else {
                drop(changed.wait_while(open.lock().unwrap(), |open| !*open));
            }
        };
        (0..60)
            .filter(|&seed| rig.execute(hasty(seed), Default::default(), body).0 == Ending::Blocked)
            .count()
    };
    assert!(stuck(Condvar::notify_one) > 0);
    assert_eq!(stuck(Condvar::notify_all), 0);
}

#[test]
fn a_later_phase_can_release_a_blocked_thread() {
    let mut runtime = Runtime::new(Carrier::Borrowed);
    let meet = job(&Arc::new(Barrier::new(2)), Wait::Indefinitely, |barrier, _| _ = barrier.wait());
    for seed in 0..50 {
        runtime.begin(&seeded(seed));
        assert_eq!(runtime.run(&meet, &ThreadSet::range(0..1)), Ending::Blocked);
        assert_eq!(runtime.busy(), &ThreadSet::range(0..1));
        assert_eq!(runtime.run(&meet, &ThreadSet::range(1..2)), Ending::Finished);
        runtime.end();
    }
    assert_eq!(runtime.leaked_threads(), 0);
}

#[test]
fn a_lock_obstructs_a_call_that_must_not_wait() {
    let mut rig = Rig { wait: Wait::Never, ..Rig::new(2) };
    let obstructed = (0..50).filter(|&seed| {
        let plan = Plan { check_progress: true, ..seeded(seed) };
        rig.execute(plan, Mutex::new(()), |lock, _| {
            let _guard = lock.lock();
            yield_point();
        });
        matches!(rig.outcome().finding, Some(Finding::Obstructed { .. }))
    });
    assert!(obstructed.count() > 0);
    for seed in 0..200 {
        rig.finish(
            Plan { check_progress: true, ..seeded(seed) },
            AtomicUsize::new(0),
            |count, _| {
                _ = count.fetch_update(SeqCst, SeqCst, |count| Some(count + 1));
            },
        );
    }
}

#[test]
fn allocations_are_sampled_per_word() {
    let mut rig = Rig::new(2);
    let mut samples = |rate, words: usize| {
        // Every sample is a preemption.
        let policy = Policy::Random(RandomStrategy::RandomWalk { switch_rate: 1.0 });
        rig.finish(
            Plan { policy, allocation_rate: Some(rate), ..seeded(3) },
            AtomicUsize::new(0),
            move |left, _| {
                let is_over = || {
                    let _outside = OwnCode::enter();
                    left.fetch_add(1, SeqCst) >= 2000
                };
                while !is_over() {
                    drop(std::hint::black_box(Vec::<usize>::with_capacity(words)));
                }
            },
        );
        let decisions = rig.outcome().schedule.decisions.iter();
        decisions.filter(|it| matches!(it.pick, Pick::Preempt(_)) && it.place.points > 0).count()
    };
    assert_eq!((samples(0.0, 1), samples(1.0, 1)), (0, 2000));
    // 200 and 1,303 are expected; each range spans five standard deviations either way.
    assert!((133..267).contains(&samples(0.1, 1)));
    assert!((1196..1410).contains(&samples(0.1, 10)));
}
