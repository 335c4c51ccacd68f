//! The queue in which an async runtime waits for I/O, where calls on sockets are not caught: a completion
//! port on Windows, and a kqueue on macOS.
//!
//! An executor sleeps there until its next timer, so that wait must go by virtual time. A thread only ever
//! polls the queue, and waits in the runtime between tries. If the queue watches something that the system
//! or a peer may make ready, that counts as a peer outside, and is waited for in real time.
//!
//! Each public item stands for the one of the same name for Linux, which says what it does.
#![allow(missing_docs, reason = "the line above says it for all")]

use crate::kernel::keeping_errno;
use crate::portable::IoWait;
use crate::{IoCall, IoHooks, IoOutcome, IoSubject, TimeLimit};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// The queues of the process that watch something outside it. It is not locked while hooks act.
static LEADING_OUTSIDE: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// Hears that a queue has begun to watch something outside, or else that it is new.
pub(crate) fn note_queue<H: IoHooks>(queue: usize, leads_outside: bool) {
    let _visit = H::enter();
    keeping_errno(|| {
        let mut queues = LEADING_OUTSIDE.lock().unwrap_or_else(PoisonError::into_inner);
        if leads_outside { queues.insert(queue) } else { queues.remove(&queue) }
    });
}

#[derive(Default)]
pub struct KernelObjects {
    /// Those that the runtime's threads have used in this search.
    queues: BTreeSet<usize>,
}

impl KernelObjects {
    pub fn begin_search(&mut self) {}

    pub fn end_search(&mut self) {}

    pub fn end_execution(&mut self) {}

    pub fn has_met_peer(&mut self) -> bool {
        self.has_live_peer()
    }

    pub fn has_live_peer(&mut self) -> bool {
        let lead_outside = || LEADING_OUTSIDE.lock().unwrap_or_else(PoisonError::into_inner);
        !self.queues.is_empty() && !lead_outside().is_disjoint(&self.queues)
    }

    pub fn is_data_in_flight(&mut self) -> bool {
        false
    }

    pub fn release_timers(&mut self, _now: Duration) {}
}

/// Makes a call on a queue. `attempt` must not wait, and gives `None` if it would have to. Gives the
/// result, or `Some(None)` once the time is up, or `None` if the rest of the wait is left to the system.
pub(crate) fn call<H: IoHooks, T>(
    (name, queue): (&'static str, usize),
    time: Option<Duration>,
    attempt: impl Fn() -> Option<T>,
) -> Option<Option<T>> {
    let call = IoCall { name, subject: IoSubject::Events, writes: true, caller: 0 };
    let hooks = H::enter().filter(|it| !it.is_parallel() && it.reach_io(&call))?;
    hooks.with_objects(|objects, _| objects.queues.insert(queue))?;
    let deadline =
        time.filter(|it| !it.is_zero()).and_then(|it| hooks.deadline(TimeLimit::After(it)));
    let result = RefCell::new(None);
    let has_result = || {
        let mut result = result.borrow_mut();
        *result = result.take().or_else(|| keeping_errno(&attempt));
        result.is_some()
    };
    while !has_result() && time != Some(Duration::ZERO) {
        let now = hooks.with_objects(|_, now| now)?;
        if deadline.is_some_and(|it| it <= now) {
            break;
        }
        hooks.await_io(&call, &IoWait(&has_result), deadline);
    }
    let result = result.into_inner();
    let outcome = if result.is_some() { IoOutcome::Done } else { IoOutcome::Nothing };
    hooks.finish_io(&call, outcome, &String::new);
    Some(result)
}
