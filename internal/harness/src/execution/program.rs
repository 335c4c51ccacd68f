//! A scenario made ready to run.

use crate::call::Body;
use crate::definition::{Behaviour, Definition, HandleSource, MAX_THREADS, Operation, Subject};
use crate::erased::{Answer, Argument, DistinctResults};
use crate::scenario::{Derivation, Label, ScenarioData, Section};
use std::ops::Range;
use std::sync::Arc;
use threadcheck_search::Mistake;

/// All that the threads need of a scenario. Its calls are known by their place in the list.
pub(crate) struct Program {
    pub(super) subject: Arc<Subject>,
    pub scenario: ScenarioData,
    /// Where each role gets its handles.
    pub(super) handles: Vec<HandleSource>,
    /// Whether each role may have any number of threads.
    pub(super) is_unlimited: Vec<bool>,
    /// The scenario's calls, then the helpers: calls that may free threads left blocked.
    pub(super) all_calls: Vec<PreparedCall>,
    /// Whether results are compared with a specification.
    pub is_judged: bool,
    /// Whether threads keep handles or guards between calls.
    pub has_thread_values: bool,
    /// Whether any call may rightly be unfinished at the end.
    pub is_open_ended: bool,
}

pub(crate) struct PreparedCall {
    pub label: Label,
    pub operation: usize,
    pub section: Section,
    pub thread: usize,
    /// The call whose id or guard it uses.
    pub source: Option<usize>,
    pub behaviour: Behaviour,
    pub gives_guard: bool,
    pub argument: Arc<dyn Argument>,
    /// The first call that nothing but its place tells from this one. They share their results.
    pub twin: usize,
    pub results: Arc<DistinctResults>,
    pub(super) name: String,
    pub(super) body: Body,
    /// Whether it must not be called twice.
    pub(super) once: bool,
    /// The role that the operation belongs to, if any.
    pub(super) role: Option<usize>,
}

impl Program {
    pub(crate) fn new(test: &Definition, scenario: ScenarioData) -> Result<Self, Mistake> {
        let mut calls = Vec::new();
        for (call, argument) in scenario.calls.iter().zip(scenario.arguments(test)?) {
            calls.push(PreparedCall {
                label: Label::of_call(call.id),
                section: call.section,
                thread: call.thread,
                source: call.source.and_then(|source| scenario.position(source)),
                ..PreparedCall::new(test, call.operation, argument)
            });
        }
        let has_thread_values = calls.iter().any(|call| call.gives_guard)
            || test.roles.iter().any(|role| !matches!(role.handle, HandleSource::Absent));
        let is_open_ended = calls.iter().any(|call| call.behaviour.is_open_ended());
        let are_anonymous = !is_open_ended
            && !has_thread_values
            && calls.iter().all(|call| call.behaviour.gives.is_none());
        for index in 0..calls.len() {
            // Arguments cannot be compared, and a strategy may give two for one seed.
            let operation = calls[index].operation;
            let has_twins = are_anonymous && test.operations[operation].arguments.grow.is_none();
            let first = || calls.iter().position(|call| call.operation == operation);
            let twin = has_twins.then(first).flatten().unwrap_or(index);
            (calls[index].twin, calls[index].results) = (twin, Arc::clone(&calls[twin].results));
        }

        if calls.iter().any(|call| call.behaviour.is_blocking()) {
            for (index, operation) in test.operations.iter().enumerate() {
                let is_used = scenario.calls.iter().any(|call| call.operation == index);
                if can_help(operation, is_used) {
                    let argument = Derivation::default().value(operation, None)?;
                    calls.push(PreparedCall::new(test, index, argument));
                }
            }
        }
        Ok(Self {
            subject: Arc::clone(&test.subject),
            scenario,
            handles: test.roles.iter().map(|role| role.handle.clone()).collect(),
            is_unlimited: test.roles.iter().map(|role| role.threads.most == MAX_THREADS).collect(),
            all_calls: calls,
            is_judged: !test.settings.crash_only,
            has_thread_values,
            is_open_ended,
        })
    }

    pub(crate) fn calls(&self) -> &[PreparedCall] {
        &self.all_calls[..self.scenario.calls.len()]
    }

    /// Whether each execution has an async runtime.
    pub(crate) fn has_tasks(&self) -> bool {
        self.subject.start_tasks.is_some()
    }

    /// The threads that get a handle at the start, and drop it and their guards at the end.
    pub(super) fn threads_with_values(&self) -> Range<usize> {
        0..if self.has_thread_values { self.threads() } else { 0 }
    }

    pub(crate) fn threads(&self) -> usize {
        self.scenario.roles.len()
    }
}

/// Whether one more call of `operation` is proper in any state, and leaves nothing behind.
fn can_help(operation: &Operation, is_used: bool) -> bool {
    let Behaviour { needs, gives, is_async, .. } = operation.behaviour;
    needs.is_none()
        && gives.is_none()
        && !is_async
        && !(is_used && (operation.once || operation.one_thread))
        && !operation.arguments.from_model
        && !operation.model.has_precondition()
}

impl PreparedCall {
    fn new(test: &Definition, index: usize, argument: Arc<dyn Argument>) -> Self {
        let operation = &test.operations[index];
        Self {
            label: Label::RELEASE,
            operation: index,
            section: Section::Postfix,
            thread: 0,
            source: None,
            behaviour: operation.behaviour,
            gives_guard: operation.behaviour.gives.is_some_and(|kind| test.kinds[kind].is_guard),
            body: Arc::clone(&operation.body),
            argument,
            twin: 0,
            results: (operation.new_results)(),
            name: operation.name.clone(),
            once: operation.once || operation.one_thread,
            role: operation.role,
        }
    }

    /// An answer of this call, in words.
    pub(crate) fn show(&self, answer: Answer) -> String {
        let words = match answer {
            Answer::NOT_STARTED => "not started",
            Answer::PENDING => "blocked",
            Answer::SKIPPED => "skipped",
            Answer::CANCELLED => "cancelled",
            Answer::PANICKED => "panicked",
            Answer::GAVE => "Some(_)",
            Answer::GAVE_NOTHING => "None",
            _ => return self.results.lock().text(answer.result().expect("all else is a result")),
        };
        words.to_owned()
    }
}
