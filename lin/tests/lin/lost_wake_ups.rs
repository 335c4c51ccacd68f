//! Wake-ups that are lost under every schedule, and so in the specification too.

use crate::{Quick, prose};
use std::collections::VecDeque;
use std::sync::{Barrier, Condvar, Mutex};
use std::task::{Poll, Waker};
use threadcheck_lin::{Engine, FailureKind, Test};

#[derive(Default)]
struct Monitor<T>(Mutex<T>, Condvar);

impl<T> Monitor<T> {
    fn change<R>(&self, change: impl FnOnce(&mut T) -> R, notify: fn(&Condvar)) -> R {
        let result = change(&mut self.0.lock().unwrap());
        notify(&self.1);
        result
    }

    fn wait_for<R>(&self, mut attempt: impl FnMut(&mut T) -> Option<R>) -> R {
        let mut state = self.0.lock().unwrap();
        loop {
            match attempt(&mut state) {
                Some(result) => return result,
                None => state = self.1.wait(state).unwrap(),
            }
        }
    }
}

#[track_caller]
fn is_lost<S: Send + Sync + 'static>(test: Test<S>, calls: usize) -> String {
    let failure = test.quick().scenarios(500).expect_failure();
    assert_eq!(
        (failure.kind(), failure.operations()),
        (FailureKind::LostWakeUp, calls),
        "{failure}"
    );
    prose(&failure)
}

fn mailbox(notify: fn(&Condvar)) -> Test<Monitor<Vec<u8>>> {
    Test::new(Monitor::<Vec<u8>>::default)
        .op("post", move |it| it.change(|letters| letters.push(7), notify))
        .op("collect", |it| it.wait_for(Vec::pop))
        .blocking()
        .unblock(|it| it.change(|letters| letters.extend([0; 8]), Condvar::notify_all))
}

#[test]
fn nobody_is_notified() {
    let report = is_lost(mailbox(|_| {}), 2);
    assert!(report.contains(" waits ") && report.contains(" in collect()"), "{report}");
    mailbox(Condvar::notify_one).quick().check();
}

#[test]
fn an_exhaustive_search_finds_that_too() {
    let test = |notify| mailbox(notify).engine(Engine::Exhaustive).threads(2).ops_per_thread(1);
    let test = |notify| test(notify).prefix(0).postfix(0).scenarios(20);
    assert_eq!(test(|_| {}).expect_failure().kind(), FailureKind::LostWakeUp);
    test(Condvar::notify_one).check();
}

#[test]
fn only_one_of_two_is_notified() {
    let gate = |notify: fn(&Condvar)| {
        Test::new(Monitor::<bool>::default)
            .op("raise", move |it| it.change(|is_up| *is_up = true, notify))
            .op("pass", |it| it.wait_for(|is_up| is_up.then_some(())))
            .blocking()
    };
    is_lost(gate(Condvar::notify_one), 3);
    gate(Condvar::notify_all).quick().check();
}

#[test]
fn one_waker_replaces_another() {
    let event = |keeps_all: bool| {
        Test::new(Mutex::<(bool, Vec<Waker>)>::default)
            .op("fire", |it| {
                let (_, wakers) = std::mem::replace(&mut *it.lock().unwrap(), (true, Vec::new()));
                wakers.into_iter().for_each(Waker::wake);
            })
            .op_async("listen", async move |it| {
                std::future::poll_fn(|context| {
                    let (has_fired, wakers) = &mut *it.lock().unwrap();
                    wakers.retain(|_| keeps_all);
                    wakers.push(context.waker().clone());
                    if *has_fired { Poll::Ready(()) } else { Poll::Pending }
                })
                .await
            })
    };
    is_lost(event(false), 3);
    event(true).quick().check();
}

#[test]
fn a_barrier_waits_rightly() {
    let test = Test::new(|| Barrier::new(3)).op("wait", |it| it.wait().is_leader()).blocking();
    test.op("nothing", |_| ()).threads(2..=4).quick().check();
}

/// A small request waits behind a large one, although there are permits for it.
#[test]
fn a_fair_queue_waits_rightly() {
    type Queue = Monitor<(u8, VecDeque<u32>, u32)>;
    Test::new(Queue::default)
        .op("release", |it| it.change(|(permits, ..)| *permits += 1, Condvar::notify_all))
        .op_with("acquire", 1..=2u8, |it, wanted| {
            let join = |(_, queue, next): &mut (u8, VecDeque<u32>, u32)| {
                queue.push_back(*next);
                std::mem::replace(next, *next + 1)
            };
            let ticket = it.change(join, |_| {});
            it.wait_for(|(permits, queue, _)| {
                let is_served = queue[0] == ticket && *permits >= wanted;
                is_served.then(|| *permits -= wanted).and_then(|()| queue.pop_front())
            });
            it.1.notify_all();
        })
        .blocking()
        .threads(3)
        .quick()
        .check();
}

/// The same call made beside the first does return, but only because the first is waiting.
#[test]
fn a_second_waiter_may_be_turned_away() {
    Test::new(Monitor::<(bool, bool)>::default)
        .op("finish", |it| it.change(|(_, is_done)| *is_done = true, Condvar::notify_all))
        .op("join", |it| {
            let is_taken = it.change(|(is_taken, _)| std::mem::replace(is_taken, true), |_| {});
            it.wait_for(|&mut (_, is_done)| (is_taken || is_done).then_some(!is_taken))
        })
        .blocking()
        .quick()
        .check();
}
