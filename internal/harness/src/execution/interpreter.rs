//! What one thread does with its work, and the state that it shares with the others.

use super::phases::{Part, Work};
use super::program::{PreparedCall, Program};
use crate::call::{CallLog, Invocation};
use crate::definition::{HandleSource, SentHandle, TaskRuntime};
use crate::erased::access::Inputs;
use crate::erased::{Answer, GuardCell, Structure};
use crate::scenario::Label;
use parking_lot::Mutex;
use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use threadcheck_runtime::{Catcher, Ending, Job, MAX_POOLED, OwnCode, Panic, Runtime, ThreadId};
use threadcheck_search::{Activity, Defect, FailureKind, Observer};
use threadcheck_trace::Problem;

/// It is reused from one execution to the next, unless a thread was abandoned on it. Its locks are
/// never held across a point.
pub(super) struct ExecutionState {
    pub program: Arc<Program>,
    pub log: CallLog,
    pub structure: Mutex<Option<Structure>>,
    pub tasks: Mutex<Option<Arc<dyn TaskRuntime>>>,
    /// The panics that count as results, each with its call.
    pub panics: Mutex<Vec<(usize, Panic)>>,
    /// For each thread, its end of the pair and its part in the phase, until it takes them.
    ends: Mutex<Vec<Option<SentHandle>>>,
    parts: Mutex<[Option<Arc<Vec<Work>>>; MAX_POOLED]>,
}

impl ExecutionState {
    pub(super) fn new(program: &Arc<Program>, observer: Observer) -> Self {
        Self {
            program: Arc::clone(program),
            log: CallLog::new(program.all_calls.len(), observer),
            structure: Mutex::default(),
            tasks: Mutex::default(),
            panics: Mutex::default(),
            ends: Mutex::default(),
            parts: Mutex::default(),
        }
    }

    /// The async runtime in whose context this work is done.
    fn context_of(&self, work: Work) -> Option<Arc<dyn TaskRuntime>> {
        let has_context = self.program.has_tasks() && work != Work::StopTasks;
        has_context.then(|| self.tasks.lock().clone()).flatten()
    }

    pub(super) fn run_phase(self: &Arc<Self>, runtime: &mut Runtime, phase: &[Part]) -> Ending {
        let mut parts = self.parts.lock();
        phase.iter().for_each(|(thread, work)| parts[thread.index()] = Some(Arc::clone(work)));
        drop(parts);
        runtime.run(&(Arc::clone(self) as _), &phase.iter().map(|part| part.0).collect())
    }
}

/// What a thread keeps between calls. None of it need be `Send`.
#[derive(Default)]
pub(super) struct ThreadValues {
    handle: Option<Box<dyn Any>>,
    /// Each with the call that gave it.
    guards: Vec<(usize, GuardCell)>,
}

thread_local! {
    /// What an abandoned execution leaves here is leaked, as its structure is.
    static VALUES: Cell<ManuallyDrop<ThreadValues>> = Cell::default();
}

impl Job for ExecutionState {
    fn run(&self, thread: ThreadId) {
        let (_thread, keeps) = (self.log.observer.enter_thread(), self.program.has_thread_values);
        let part = self.parts.lock()[thread.index()].take().expect("the thread is in the phase");
        let values = if keeps { VALUES.take() } else { ManuallyDrop::default() };
        let mut interpreter = Interpreter::new(self, thread, values);
        for &work in part.iter() {
            match self.context_of(work) {
                Some(tasks) => tasks.within(&mut || interpreter.perform(work)),
                None => interpreter.perform(work),
            }
        }
        if keeps {
            VALUES.set(interpreter.values);
        }
    }
}

pub(super) struct Interpreter<'a> {
    state: &'a ExecutionState,
    observer: &'a Observer,
    thread: ThreadId,
    /// `None` if the constructor panicked.
    structure: Option<Structure>,
    pub values: ManuallyDrop<ThreadValues>,
    catcher: Catcher,
}

impl<'a> Interpreter<'a> {
    pub(super) fn new(
        state: &'a ExecutionState,
        thread: ThreadId,
        values: ManuallyDrop<ThreadValues>,
    ) -> Self {
        let (observer, structure) = (&*state.log.observer, state.structure.lock().clone());
        Self { state, observer, thread, structure, values, catcher: Catcher::new() }
    }

    pub(super) fn perform(&mut self, work: Work) {
        match work {
            Work::StartTasks => self.start_tasks(),
            Work::Construct => self.construct(),
            Work::Open(role) => self.open(role),
            Work::Call(call) => self.call(call),
            Work::Close => self.close(),
            Work::CheckInvariants => self.check_invariants(),
            Work::Dispose => self.dispose(),
            Work::Settle => self.settle(),
            Work::StopTasks => self.stop_tasks(),
            Work::CancelFutures => {
                let signals = std::mem::take(&mut *self.state.log.signals.lock());
                self.run(Label::RELEASE, &mut || signals.iter().for_each(|it| it.notify()));
            }
            Work::Unblock => {
                let unblock = &self.state.program.subject.unblock;
                if let (Some(unblock), Some(structure)) = (unblock, &self.structure) {
                    self.run(Label::RELEASE, &mut || unblock(&**structure));
                }
            }
        }
    }

    /// Runs user code that is not a call.
    fn run(&self, label: Label, code: &mut dyn FnMut()) {
        self.observer.run(Activity { thread: self.thread, label: label.0 }, code);
    }

    fn start_tasks(&self) {
        let (start, mut tasks) = (self.state.program.subject.start_tasks, None);
        self.run(Label::CONSTRUCT, &mut || tasks = start.map(|start| start()));
        *self.state.tasks.lock() = tasks;
    }

    fn settle(&self) {
        let tasks = self.state.tasks.lock().clone();
        if let Some(tasks) = tasks.filter(|_| !self.observer.is_stopping()) {
            self.run(Label::SETTLE, &mut || tasks.settle());
        }
    }

    fn stop_tasks(&self) {
        let mut tasks = self.state.tasks.lock().take();
        self.run(Label::STOP_TASKS, &mut || tasks.take().iter().for_each(|it| it.shut_down()));
    }

    fn construct(&mut self) {
        let program = &*self.state.program;
        let (mut structure, mut handed_out) = (None, Vec::new());
        self.run(Label::CONSTRUCT, &mut || {
            let mut ends = Vec::new();
            let made = (program.subject.construct)(&mut ends);
            if !ends.is_empty() {
                handed_out = hand_out(ends, &program.scenario.roles, &program.handles);
            }
            structure = Some(made);
        });
        self.state.structure.lock().clone_from(&structure);
        *self.state.ends.lock() = handed_out;
        self.structure = structure;
    }

    fn open(&mut self, role: usize) {
        let mut handle = None;
        match (&self.state.program.handles[role], &self.structure) {
            (HandleSource::Derived(make), Some(structure)) => {
                self.run(Label::OPEN, &mut || handle = Some(make(&**structure)));
            }
            (HandleSource::End(_), Some(_)) => {
                let end = self.state.ends.lock()[self.thread.index()].take();
                handle = end.map(|end| end as _);
            }
            _ => {}
        }
        self.values = ManuallyDrop::new(ThreadValues { handle, guards: Vec::new() });
    }

    fn close(&mut self) {
        let ThreadValues { mut handle, mut guards } = std::mem::take(&mut *self.values);
        while let Some(guard) = guards.pop() {
            let mut guard = Some(guard);
            self.run(Label::CLOSE, &mut || guard = None);
        }
        if handle.is_some() {
            self.run(Label::CLOSE, &mut || handle = None);
        }
    }

    fn check_invariants(&self) {
        let Some(structure) = &self.structure else { return };
        for (name, holds) in &self.state.program.subject.invariants {
            if self.observer.is_stopping() {
                return;
            }
            self.run(Label::INVARIANTS, &mut || {
                if !holds(&**structure) {
                    let _outside = OwnCode::enter();
                    let problem = Problem::Invariant { name: name.clone(), message: String::new() };
                    self.observer.fail(Defect::Other(FailureKind::Invariant, problem.into()));
                }
            });
        }
    }

    fn dispose(&mut self) {
        self.structure = None;
        let mut structure = self.state.structure.lock().take();
        let cleanup = &self.state.program.subject.cleanup;
        self.run(Label::DISPOSE, &mut || {
            let structure = structure.take();
            if let (Some(cleanup), Some(structure)) = (cleanup, &structure) {
                cleanup(&**structure);
            }
        });
    }

    #[inline(always)]
    fn call(&mut self, index: usize) {
        let (log, call) = (&self.state.log, &self.state.program.all_calls[index]);
        let activity = Activity { thread: self.thread, label: call.label.0 };
        let is_stopped = || log.observer.is_stopping() && call.label != Label::RELEASE;
        if is_stopped() {
            return;
        }
        log.observer.arrive(activity, call.behaviour.wait);
        let Some(structure) = self.structure.as_ref().filter(|_| !is_stopped()) else { return };

        let ThreadValues { handle, guards } = &mut *self.values;
        let is_cancellable = call.behaviour.is_cancellable;
        // It owns nothing once it has finished, which the compiler does not see.
        let invocation = &mut *ManuallyDrop::new(Invocation::begin(
            log,
            index,
            structure,
            &call.results,
            is_cancellable,
        ));
        let mut inputs = Inputs {
            operation: &call.name,
            structure: &**structure,
            argument: &*call.argument,
            handle: Some(handle),
            id: None,
            guard: None,
        };
        let ending = match call.source {
            None => self.catcher.run(|| (call.body)(&mut inputs, invocation)),
            Some(_) => self.catcher.run(|| call_using(call, log, guards, inputs, invocation)),
        };
        if let Err(panic) = ending {
            // It has an answer already if its result's `PartialEq` or `Drop` is what panicked.
            let is_result = call.behaviour.may_panic && !invocation.has_ended();
            invocation.end(Answer::PANICKED);
            if is_result {
                self.state.panics.lock().push((index, *panic));
            } else {
                log.observer.fail(Defect::Panic(activity, *panic));
            }
        }
        if let Some(guard) = invocation.finish() {
            guards.push((index, guard));
        }
    }
}

/// Makes a call with the id or guard that its source gave.
#[inline(never)]
fn call_using(
    call: &PreparedCall,
    log: &CallLog,
    guards: &mut Vec<(usize, GuardCell)>,
    inputs: Inputs<'_>,
    invocation: &mut Invocation<'_>,
) {
    let id = call.source.and_then(|source| log.id_given_by(source));
    let held = guards.iter().position(|it| Some(it.0) == call.source);
    let mut inputs = Inputs { id: id.as_deref().map(|id| id as _), guard: None, ..inputs };
    match held {
        None if id.is_none() => return invocation.end(Answer::SKIPPED),
        Some(at) if call.behaviour.takes => invocation.guard = Some(guards.remove(at).1),
        Some(at) => {
            return guards[at].1.with_dependent_mut(|_, guard| {
                (call.body)(&mut Inputs { guard: Some(&mut **guard), ..inputs }, invocation)
            });
        }
        None => {}
    }
    (call.body)(&mut inputs, invocation);
    invocation.leave();
}

/// Gives each thread its role's end: a clone, or for the role's last thread the original.
fn hand_out(
    ends: Vec<SentHandle>,
    roles: &[usize],
    handles: &[HandleSource],
) -> Vec<Option<SentHandle>> {
    let mut ends: Vec<Option<SentHandle>> = ends.into_iter().map(Some).collect();
    let end_of = |(thread, &role): (usize, &usize)| match (&handles[role], &ends[role]) {
        (HandleSource::End(Some(clone)), Some(end)) if roles[thread + 1..].contains(&role) => {
            Some(clone(&**end))
        }
        _ => ends[role].take(),
    };
    roles.iter().enumerate().map(end_of).collect()
}
