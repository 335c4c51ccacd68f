//! Running one scenario under one schedule.

mod interpreter;
#[cfg(feature = "loom")]
mod loom;
mod phases;
mod program;
mod release;

pub(crate) use phases::Callers;
pub(crate) use program::{PreparedCall, Program};

use crate::call::{CausalOrder, ObservedHistory};
use crate::scenario::Section;
use interpreter::ExecutionState;
use phases::{Phases, Work};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use threadcheck_runtime::{Ending, Outcome, Panic, Plan, Policy, Runtime};
use threadcheck_search::{Execution, Observer, Settings};

/// Executes one scenario, again and again.
pub(crate) struct Executor {
    state: Arc<ExecutionState>,
    phases: Phases,
    #[cfg(feature = "loom")]
    loom: Option<loom::OnLoom>,
    /// Of the last execution.
    pub history: ObservedHistory,
    /// The panics in it that count as results, each with its call.
    pub panics: Vec<(usize, Panic)>,
}

impl Executor {
    pub(crate) fn new(program: &Arc<Program>, settings: &Settings) -> Self {
        Self {
            state: Arc::new(ExecutionState::new(program, Observer::new(settings.allow_leaks))),
            phases: Phases::concurrent(program),
            #[cfg(feature = "loom")]
            loom: loom::OnLoom::of(program, settings),
            history: ObservedHistory::default(),
            panics: Vec::new(),
        }
    }

    /// From now on, makes just these calls, one at a time. One that blocks is left waiting, and
    /// the execution ends early if its thread is needed again.
    pub(crate) fn serialize(&mut self, order: &[usize], callers: Callers) {
        self.phases = Phases::serial(&self.state.program, order, callers);
    }

    pub(crate) fn execute(
        &mut self,
        runtime: &mut Runtime,
        plan: &Plan<'_>,
        execution: &mut Execution,
    ) {
        self.state.log.begin(plan);
        #[cfg(feature = "loom")]
        if let Some(loom) = &mut self.loom {
            let ending = loom.execute(&self.state, &self.phases, plan);
            return loom::observe(self, ending, execution);
        }
        runtime.begin(plan);
        let ending = self.run_phases(runtime, plan);
        if ending == Ending::Finished {
            runtime.end();
            self.take_history();
            self.state.log.clear();
            self.state.log.observer.observe(runtime, ending, execution);
        } else {
            // Releasing threads makes calls return, so the history is taken first.
            self.take_history();
            self.state.log.observer.observe(runtime, ending, execution);
            let is_released = ending == Ending::Blocked && release::release(&self.state, runtime);
            runtime.end();
            self.state.log.clear();
            self.state.panics.lock().clear();
            if !is_released {
                self.abandon_state();
            }
        }
        self.history.causal =
            execution.outcome.stale.then(|| self.causal_order(&execution.outcome));
        self.summarise(execution);
    }

    fn run_phases(&self, runtime: &mut Runtime, plan: &Plan<'_>) -> Ending {
        let mut ending = Ending::Finished;
        for phase in &self.phases.0 {
            // In a run of the specification, a later call may free one that waits.
            let goes_on = || {
                matches!((plan.policy, phase[0].1[0]), (Policy::Serial, Work::Call(_)))
                    && ending == Ending::Blocked
                    && self.state.program.is_open_ended
                    && !runtime.busy().contains(phase[0].0)
            };
            if ending != Ending::Finished && !goes_on() {
                break;
            }
            ending = self.state.run_phase(runtime, phase);
        }
        ending
    }

    fn take_history(&mut self) {
        self.state.log.copy_history(self.state.program.calls().len(), &mut self.history);
        self.panics = std::mem::take(&mut self.state.panics.lock());
    }

    fn summarise(&self, execution: &mut Execution) {
        execution.results = self.history.hash_of_answers();
        execution.keeps_values = self.state.log.keeps_result.load(Relaxed);
    }

    fn causal_order(&self, outcome: &Outcome) -> CausalOrder {
        let calls = self.state.program.calls();
        let index = |label: u32| calls.iter().position(|call| call.label.0 == label);
        let threads =
            calls.iter().map(|call| (call.section == Section::Parallel).then_some(call.thread));
        let pairs = outcome.precedence.iter().filter_map(|&(a, b)| index(a).zip(index(b)));
        CausalOrder::new(threads.collect(), pairs, outcome.spurious)
    }

    /// An abandoned thread may wake and go on, so it keeps the state, and the structure is leaked.
    /// So is an async runtime that still runs, since dropping it would wait for its threads.
    fn abandon_state(&mut self) {
        let ExecutionState { program, log, structure, tasks, .. } = &*self.state;
        log.observer.stop();
        std::mem::forget((structure.lock().take(), tasks.lock().take()));
        self.state = Arc::new(ExecutionState::new(program, log.observer.renewed()));
    }
}
