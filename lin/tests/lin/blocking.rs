//! Operations that wait for other calls.

use crate::{Quick, prose};
use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier, Condvar, Mutex, mpsc};
use std::thread;
use std::time::Duration;
use threadcheck_lin::{Engine, FailureKind, Test, yield_point};

#[derive(Default)]
struct Semaphore {
    permits: Mutex<u32>,
    released: Condvar,
}

impl Semaphore {
    fn release(&self) {
        *self.permits.lock().unwrap() += 1;
        self.released.notify_one();
    }

    fn acquire(&self) {
        *self.released.wait_while(self.permits.lock().unwrap(), |it| *it == 0).unwrap() -= 1;
    }

    /// Lets go of the lock between looking and waiting.
    fn acquire_carelessly(&self) {
        loop {
            let mut permits = self.permits.lock().unwrap();
            if *permits > 0 {
                return *permits -= 1;
            }
            drop(permits);
            yield_point();
            drop(self.released.wait(self.permits.lock().unwrap()));
        }
    }
}

fn semaphore(acquire: fn(&Semaphore)) -> Test<Semaphore> {
    Test::new(Semaphore::default).op("release", Semaphore::release).op("acquire", acquire)
}

#[test]
fn a_lost_wake_up_is_told_from_waiting_rightly() {
    let failure = semaphore(Semaphore::acquire_carelessly).blocking().quick().expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::LostWakeUp, 2), "{failure}");
    semaphore(Semaphore::acquire).blocking().quick().check();
    semaphore(Semaphore::acquire)
        .blocking()
        .engine(Engine::Stress)
        .scenarios(8)
        .schedules(8)
        .check();
}

#[test]
fn undeclared_blocking_is_a_deadlock_with_a_hint() {
    let failure = semaphore(Semaphore::acquire).quick().expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::Deadlock, 1));
    assert!(prose(&failure).contains(".blocking()"), "{failure}");
}

#[test]
fn undeclared_polling_is_a_livelock_with_a_hint() {
    let wait = |flag: &AtomicU32| {
        while flag.load(SeqCst) == 0 {
            thread::sleep(Duration::from_millis(1));
        }
    };
    let test = || Test::new(AtomicU32::default).op("wait", wait).threads(1).quick().scenarios(1);
    let failure = test().shrink_time(Duration::ZERO).expect_failure();
    assert_eq!(failure.kind(), FailureKind::Livelock);
    assert!(prose(&failure).contains(".blocking()"), "{failure}");
    for threads in [1, 2] {
        test().blocking().unblock(|flag| flag.store(1, SeqCst)).threads(threads).prefix(0).check();
    }
}

/// Stress would sleep in real time, and so run into the timeout.
#[test]
fn a_scenario_that_sleeps_gets_no_stress_by_default() {
    let nap = |count: &AtomicU32| {
        thread::sleep(Duration::from_secs(3600));
        count.fetch_add(1, SeqCst)
    };
    Test::new(AtomicU32::default).op("nap", nap).seed(1).scenarios(6).check();
}

/// Runs a test whose operation `wait` may block, and counts the threads that it ran on.
fn threads_used<S: Send + Sync + 'static>(test: Test<S>, wait: fn(&S)) -> usize {
    let threads = Arc::new(Mutex::new(HashSet::new()));
    let seen = Arc::clone(&threads);
    let noting = move |structure: &S| {
        seen.lock().unwrap().insert(thread::current().id());
        wait(structure);
    };
    let report = test.op("wait", noting).blocking().quick().scenarios(30).run().unwrap();
    let blocked = report.operations().pop().unwrap().results().any(|(kind, _)| kind == "blocked");
    assert!(blocked && report.executions() > 100, "{report}");
    threads.lock().unwrap().len()
}

#[test]
fn blocked_threads_are_released_and_used_again() {
    let by_operation = Test::new(Semaphore::default).op("release", Semaphore::release);
    assert!(threads_used(by_operation, Semaphore::acquire) <= 16);

    let by_hook = Test::new(Semaphore::default).unblock(|it| (0..8).for_each(|_| it.release()));
    assert!(threads_used(by_hook, Semaphore::acquire) <= 16);

    assert!(threads_used(Test::new(|| Barrier::new(3)), |barrier| _ = barrier.wait()) <= 16);
}

#[test]
fn a_rendezvous_channel_passes() {
    Test::pair(|| mpsc::sync_channel::<u8>(0))
        .first("sender")
        .cloned(1..=2)
        .op_with("send", 0..3u8, |sender, value| sender.send(value))
        .blocking()
        .op_drop()
        .second("receiver")
        .op("recv", |receiver| receiver.recv())
        .blocking()
        .op_drop()
        .quick()
        .check();
}

#[test]
fn calls_that_succeed_only_by_meeting_are_sent_to_stm() {
    let test = |capacity| {
        Test::pair(move || mpsc::sync_channel::<u8>(capacity))
            .first("sender")
            .op("try_send", |sender| sender.try_send(0))
            .second("receiver")
            .op("recv_timeout", |receiver| receiver.recv_timeout(Duration::from_millis(1)))
            .quick()
    };
    let failure = test(0).expect_failure();
    assert!(prose(&failure).contains("as at a rendezvous"), "{failure}");
    test(1).check();
}

#[test]
fn a_call_that_waits_for_a_thread_started_before_the_test_passes() {
    let (requests, inbox) = mpsc::channel::<(u32, mpsc::Sender<u32>)>();
    thread::spawn(move || inbox.iter().for_each(|(number, reply)| _ = reply.send(number + 1)));
    Test::new(AtomicU32::default)
        .op("next", move |counter| {
            let (reply, answer) = mpsc::channel();
            requests.send((counter.fetch_add(1, SeqCst), reply)).unwrap();
            answer.recv().unwrap()
        })
        .seed(1)
        .scenarios(4)
        .schedules(6)
        .check();
}

#[test]
fn a_spin_lock_whose_holder_allocates_passes() {
    Test::new(|| (AtomicU32::new(0), Mutex::new(Vec::new())))
        .op_with("push", 0..3u8, |(lock, list), value| {
            while lock.swap(1, SeqCst) == 1 {
                std::hint::spin_loop();
            }
            list.lock().unwrap().push(Box::new(value));
            let length = list.lock().unwrap().len();
            lock.store(0, SeqCst);
            length
        })
        .seed(1)
        .scenarios(6)
        .schedules(10)
        .check();
}
