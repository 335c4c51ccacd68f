//! Who does what in which phase of an execution. A phase ends when all its threads are done.

use super::Program;
use crate::scenario::Section;
use std::sync::Arc;
use threadcheck_runtime::ThreadId;

/// One thing for one thread to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Work {
    /// Start the async runtime.
    StartTasks,
    Construct,
    /// Get the handle of this role.
    Open(usize),
    Call(usize),
    /// Drop the guards and the handle.
    Close,
    CheckInvariants,
    /// Clean up, and drop the structure.
    Dispose,
    /// Wait until no task is ready to run.
    Settle,
    /// Shut the async runtime down.
    StopTasks,
    /// Drop the futures that are pending.
    CancelFutures,
    /// Run the user's hook for blocked calls.
    Unblock,
}

/// Who makes the calls of a serial execution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Callers {
    /// The threads that the scenario gives them to.
    OwnThreads,
    /// The first thread, in one phase. No call may wait, no thread have a handle or guards, and
    /// there may be no tasks.
    OneThread,
}

/// One thread's part in a phase.
pub(super) type Part = (ThreadId, Arc<Vec<Work>>);

#[derive(Clone)]
pub(super) struct Phases(pub Vec<Vec<Part>>);

impl Phases {
    /// The scenario as it is written.
    pub(super) fn concurrent(program: &Program) -> Self {
        let (mut phases, mut has_forked) = (Self::set_up(program), false);
        for (index, call) in program.calls().iter().enumerate() {
            if call.section == Section::Parallel {
                phases.begin_if(!std::mem::replace(&mut has_forked, true));
                phases.part_of(call.thread).push(Work::Call(index));
            } else {
                phases.then(call.thread, Work::Call(index));
            }
        }
        phases.tear_down(program, !program.subject.invariants.is_empty())
    }

    /// The calls of `order`, one at a time. What a call leaves to tasks is done before the next.
    pub(super) fn serial(program: &Program, order: &[usize], callers: Callers) -> Self {
        let mut phases = Self::set_up(program);
        if callers == Callers::OneThread {
            let calls = order.iter().map(|&call| Work::Call(call));
            phases.part_of(0).extend(calls.chain([Work::Dispose]));
            return phases;
        }
        phases.then_for_tasks(program, 0, Work::Settle);
        for &call in order {
            // A phase lasts until the calls that this one woke have finished too.
            phases.begin_if(program.is_open_ended);
            let thread = program.calls()[call].thread;
            phases.then(thread, Work::Call(call));
            phases.then_for_tasks(program, thread, Work::Settle);
        }
        phases.tear_down(program, false)
    }

    fn set_up(program: &Program) -> Self {
        let mut phases = Self(vec![Vec::new()]);
        phases.then_for_tasks(program, 0, Work::StartTasks);
        phases.then(0, Work::Construct);
        for thread in program.threads_with_values() {
            phases.then(thread, Work::Open(program.scenario.roles[thread]));
        }
        phases
    }

    fn tear_down(mut self, program: &Program, checks_invariants: bool) -> Self {
        // The history is taken before handles are dropped, since that may wake blocked calls.
        self.begin_if(program.is_open_ended);
        for thread in program.threads_with_values().rev() {
            self.then(thread, Work::Close);
        }
        if checks_invariants {
            self.then_for_tasks(program, 0, Work::Settle);
            self.then(0, Work::CheckInvariants);
        }
        self.then(0, Work::Dispose);
        self.then_for_tasks(program, 0, Work::StopTasks);
        self
    }

    fn then_for_tasks(&mut self, program: &Program, thread: usize, work: Work) {
        if program.has_tasks() {
            self.then(thread, work);
        }
    }

    fn begin_if(&mut self, is_wanted: bool) {
        self.0.extend(is_wanted.then(Vec::new));
    }

    /// Adds work after all other, in the last phase if no other thread is in that.
    fn then(&mut self, thread: usize, work: Work) {
        let mut parts = self.0.last().into_iter().flatten();
        self.begin_if(parts.any(|part| part.0.index() != thread));
        self.part_of(thread).push(work);
    }

    /// A thread's part in the last phase. Each must be complete before the next is begun.
    fn part_of(&mut self, thread: usize) -> &mut Vec<Work> {
        let (phase, thread) = (self.0.last_mut().expect("there is a phase"), ThreadId::new(thread));
        if phase.last().is_none_or(|part| part.0 != thread) {
            phase.push((thread, Arc::default()));
        }
        Arc::make_mut(&mut phase.last_mut().expect("there is a part").1)
    }
}
