//! Timers and loops that go on for long.

use super::{HOUR, fails, passes, program};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};
use threadcheck_lin::FailureKind::Deadlock;
use threadcheck_lin::yield_point;

/// Runs `work` while a thread in the background ticks.
fn with_ticker(period: Duration, work: impl FnOnce()) -> u64 {
    let (stop, stopped) = channel::<()>();
    let is_tick = move || stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout);
    let ticker =
        thread::spawn(move || std::iter::repeat_with(is_tick).take_while(|&it| it).count());
    work();
    drop(stop);
    ticker.join().unwrap() as u64
}

#[test]
fn a_periodic_timer_is_no_livelock() {
    const PERIOD: Duration = Duration::from_millis(50);
    let test = program(|| {
        // These are more ticks than make a livelock where no other thread sleeps.
        assert!((71_000..=72_000).contains(&with_ticker(PERIOD, || thread::sleep(HOUR))));
    });
    passes(test, 1);
}

#[test]
fn a_periodic_timer_does_not_hide_a_deadlock() {
    let test = program(|| {
        let (_sender, receiver) = channel::<()>();
        with_ticker(Duration::from_secs(1), || receiver.recv().unwrap());
    });
    let report = fails(test, Deadlock, "A timer in the background kept firing");
    assert!(report.contains("receiver.recv()"), "{report}");
}

#[test]
fn a_poller_that_is_left_behind_by_each_execution_is_no_failure() {
    let test = program(|| {
        let is_dirty = Arc::new(AtomicBool::new(true));
        let for_flusher = Arc::clone(&is_dirty);
        thread::spawn(move || {
            loop {
                for_flusher.store(false, SeqCst);
                thread::sleep(HOUR);
            }
        });
        while is_dirty.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
    });
    passes(test, 20);
}

#[test]
fn a_long_loop_that_makes_progress_is_no_livelock() {
    const ROUNDS: u64 = 200_000;
    let test = program(|| {
        let (locked, atomic, (done, finished)) = (Mutex::new(0), AtomicU64::new(0), channel());
        thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..ROUNDS {
                    *locked.lock().unwrap() += 1;
                    yield_point();
                }
                (0..ROUNDS).for_each(|_| _ = atomic.fetch_add(1, SeqCst));
                done.send(()).unwrap();
            });
            finished.recv_timeout(Duration::from_secs(5)).expect("the safety net must not fire");
        });
        assert_eq!([locked.into_inner().unwrap(), atomic.into_inner()], [ROUNDS; 2]);
    });
    passes(test, 2);
}

#[test]
fn a_loop_may_work_until_a_sleeper_stops_it() {
    let test = program(|| {
        let (is_over, start) = (AtomicBool::new(false), Instant::now());
        thread::scope(|scope| {
            scope.spawn(|| {
                let mut round = 0u64;
                while !is_over.load(SeqCst) {
                    round += std::hint::black_box(Box::new(1)).as_ref();
                }
                round
            });
            thread::sleep(HOUR);
            is_over.store(true, SeqCst);
        });
        assert!(start.elapsed() >= HOUR);
    });
    passes(test, 2);
}
