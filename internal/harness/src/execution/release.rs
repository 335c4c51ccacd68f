//! Freeing the threads that an execution leaves blocked, so that they can be used again.
//!
//! A thread cannot be killed. So we cancel the futures, drop the handles and guards of idle threads, run
//! the user's `unblock`, and at last make more calls on spare threads, until none is left blocked. The
//! history has been taken by then, so none of this is judged.

use super::interpreter::ExecutionState;
use super::phases::Work;
use crate::definition::{HandleSource, HandleUse, MAX_THREADS};
use crate::erased::Answer;
use std::sync::Arc;
use threadcheck_runtime::{Ending, MAX_POOLED, Patience, Runtime, ThreadId, ThreadSet};

/// How often each helper is tried. A barrier needs one round for each missing party.
const ROUNDS: usize = MAX_THREADS;

/// Tries one means after another, and tears down if one works. Returns whether one did.
pub(super) fn release(state: &Arc<ExecutionState>, runtime: &mut Runtime) -> bool {
    state.log.observer.stop();
    runtime.set_patience(Patience::Hasty);
    let open = ThreadSet::range(state.program.threads_with_values());
    Release { state, runtime, open }.run().is_some() && runtime.busy().is_empty()
}

/// Each method gives `None` if the execution cannot go on.
struct Release<'a> {
    state: &'a Arc<ExecutionState>,
    runtime: &'a mut Runtime,
    /// The threads that may still have a handle or guards.
    open: ThreadSet,
}

impl Release<'_> {
    fn run(&mut self) -> Option<()> {
        if !self.state.log.signals.lock().is_empty() {
            self.on_spare(&[Work::CancelFutures])?;
        }
        self.close_idle()?;
        if self.is_stuck() && self.state.program.subject.unblock.is_some() {
            self.on_spare(&[Work::Unblock])?;
            self.close_idle()?;
        }
        self.call_helpers()?;
        let is_released = !self.is_stuck();
        if is_released {
            self.on(ThreadId::new(0), &[Work::Dispose])?;
        }
        // Even if threads are left stuck, the runtime's own need not be.
        if self.state.program.has_tasks() {
            self.on_spare(&[Work::StopTasks])?;
        }
        is_released.then_some(())
    }

    fn is_stuck(&self) -> bool {
        !self.runtime.busy().is_empty()
    }

    /// Dropping a sender or a guard may free another thread, whose own are then dropped.
    fn close_idle(&mut self) -> Option<()> {
        while let Some(thread) = (&self.open - self.runtime.busy()).first() {
            self.open.remove(thread);
            self.on(thread, &[Work::Close])?;
        }
        Some(())
    }

    fn call_helpers(&mut self) -> Option<()> {
        let program = &*self.state.program;
        for helper in (0..ROUNDS).flat_map(|_| program.calls().len()..program.all_calls.len()) {
            let call = &program.all_calls[helper];
            while self.is_stuck() && self.may_call(helper) {
                let before = self.runtime.busy().len();
                match call.role.filter(|_| call.behaviour.handle != HandleUse::Unused) {
                    Some(role) => {
                        self.on_spare(&[Work::Open(role), Work::Call(helper), Work::Close])
                    }
                    None => self.on_spare(&[Work::Call(helper)]),
                }?;
                self.close_idle()?;
                if self.runtime.busy().len() >= before {
                    break;
                }
            }
        }
        Some(())
    }

    /// A spare thread may stand in for a role only while none of the role's own is in a call.
    fn may_call(&self, helper: usize) -> bool {
        let program = &*self.state.program;
        let (call, busy) = (&program.all_calls[helper], self.runtime.busy());
        let is_busy = |role| {
            busy.iter()
                .any(|it| program.scenario.roles.get(it.index()).is_none_or(|&its| its == role))
        };
        // The last spare thread is kept for calls that cannot block.
        let spares = (MAX_THREADS..MAX_POOLED).filter(|&it| !busy.contains(ThreadId::new(it)));
        let answer = self.state.log.answer(helper);
        (!call.behaviour.is_blocking() || spares.count() > 1)
            && !(call.once && answer != Answer::NOT_STARTED)
            && call.role.is_none_or(|role| match program.handles[role] {
                HandleSource::End(_) => false,
                _ => program.is_unlimited[role] || !is_busy(role),
            })
    }

    fn on_spare(&mut self, work: &[Work]) -> Option<()> {
        let spare = (&ThreadSet::range(MAX_THREADS..MAX_POOLED) - self.runtime.busy()).first()?;
        self.on(spare, work)
    }

    fn on(&mut self, thread: ThreadId, work: &[Work]) -> Option<()> {
        let ending = self.state.run_phase(self.runtime, &[(thread, Arc::new(work.to_vec()))]);
        matches!(ending, Ending::Finished | Ending::Blocked).then_some(())
    }
}
