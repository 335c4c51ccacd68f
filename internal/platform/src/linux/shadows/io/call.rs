//! A call that a scheduled thread makes, and trying it until it need not block.

use crate::linux::objects::IoWait;
use crate::{IoCall, IoHooks, KernelObjects};
use std::time::Duration;

pub(super) type Arguments = [usize; 6];

/// Its results are the kernel's: a failure is the negated error number.
pub(super) struct Call<'a, H> {
    pub(super) hooks: &'a H,
    io: &'a IoCall<'a>,
    arguments: Arguments,
    real: &'a dyn Fn(Arguments) -> isize,
}

/// How trying a call ended.
pub(super) enum Trying<T> {
    Done(T),
    TimedOut,
    /// The thread is no longer scheduled, and must make the call as it is.
    Left,
}

impl<'a, H: IoHooks> Call<'a, H> {
    /// # Safety
    /// The arguments must be fit for the call that `real` makes, and the result may be given only to
    /// the function for calls of that kind, which follows the pointers among them.
    pub(super) unsafe fn new(
        hooks: &'a H,
        io: &'a IoCall<'a>,
        arguments: Arguments,
        real: &'a dyn Fn(Arguments) -> isize,
    ) -> Self {
        Self { hooks, io, arguments, real }
    }

    pub(super) fn arguments(&self) -> Arguments {
        self.arguments
    }

    /// Makes the call, whose result must fit an `int`. Those of transfers do.
    pub(super) fn make(&self) -> isize {
        self.make_with(0, self.arguments[0])
    }

    /// Makes the call with another value for one argument.
    pub(super) fn make_with(&self, index: usize, value: usize) -> isize {
        let mut arguments = self.arguments;
        arguments[index] = value;
        ((self.real)(arguments) as libc::c_int) as isize
    }

    pub(super) fn with_objects<T>(
        &self,
        work: impl FnOnce(&mut KernelObjects, Duration) -> T,
    ) -> Option<T> {
        self.hooks.with_objects(work)
    }

    /// Calls `attempt` until it gives a result, and between two calls waits for `wait`.
    pub(super) fn keep_trying<T>(
        &self,
        wait: &IoWait<'_>,
        time: Option<Duration>,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Trying<T> {
        let mut deadline = None;
        loop {
            let Some((now, next_timer)) = self.with_objects(|it, now| (now, it.timers.expire(now)))
            else {
                return Trying::Left;
            };
            if let Some(result) = attempt() {
                return Trying::Done(result);
            }
            deadline = deadline.or(time.map(|time| now.saturating_add(time)));
            if deadline.is_some_and(|deadline| deadline <= now) {
                return Trying::TimedOut;
            }
            self.hooks.await_io(self.io, wait, deadline.into_iter().chain(next_timer).min());
        }
    }
}

impl Trying<isize> {
    /// The result of the call, unless it is still to be made.
    pub(super) fn or_on_timeout(self, result: isize) -> Option<isize> {
        match self {
            Self::Done(result) => Some(result),
            Self::TimedOut => Some(result),
            Self::Left => None,
        }
    }
}
