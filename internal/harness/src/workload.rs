//! A test of Lin or STM, as the search sees it: its cases are scenarios.

use crate::coverage::{CoverageCounter, Overlaps};
use crate::definition::{Definition, Reference};
use crate::erased::Answer;
use crate::execution::{Executor, PreparedCall, Program};
use crate::generate::{Listing, ScenarioSampler, resolve};
use crate::judge::{Conclusion, Judge, Judged};
use crate::record::Evidence;
use crate::scenario::{Label, ScenarioData};
use crate::stored;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use threadcheck_history::Consistency;
use threadcheck_runtime::{Plan, Runtime, Wait};
use threadcheck_search::{
    Case, CaseSource, Coverage, Description, Execution, FailureKind, Goal, Judgement, Method,
    Mistake, Outline, Runnable, Settings, Setup, Shrinker, StoredCase, Trial, Workload, mistake,
};
use threadcheck_trace::{Record, RecordedThread, ThreadNumber};

/// Judging a scenario is costly once it has taken so many states of the specification.
const MANY_STATES: usize = 8_000;
/// Loom has room for five, and its first has too small a stack to be of use.
const MAX_THREADS_OF_LOOM: usize = 4;

/// Makes a complete test ready for the search.
#[inline(never)]
pub fn into_setup(mut test: Definition) -> Setup {
    for operation in &mut test.operations {
        operation.behaviour.may_panic |= test.settings.panics_as_results;
    }
    let settings = std::mem::take(&mut test.search_settings);
    let workload =
        Scenarios { test, threads_matter: Cell::default(), overlaps: RefCell::default() };
    Setup { settings, workload: Box::new(workload) }
}

struct Scenarios {
    test: Definition,
    /// See [`Judge`].
    threads_matter: Cell<bool>,
    overlaps: RefCell<Overlaps>,
}

impl Workload for Scenarios {
    fn outline(&self) -> Result<Outline, Mistake> {
        let (test, settings) = (&self.test, &self.test.settings);
        test.validate()?;
        // A spurious failure is excused only while its call overlaps another.
        let minds_time = settings.consistency != Consistency::Sequential
            || test.operations.iter().any(|operation| operation.checking.has_spurious());
        let written = settings.scenario.as_ref().map(|it| resolve(test, it)).transpose()?;
        Ok(Outline {
            origin: test.origin,
            identity: test.identity(),
            only_case: written.map(|scenario| scenario.to_case(test)),
            operations: test.operations.iter().map(|it| (it.name.clone(), it.weight > 0)).collect(),
            expects_overlap: settings.threads.is_none_or(|it| it.most > 1),
            judges_by_time: minds_time && !settings.crash_only,
            limits: stored::describe_sizes(test),
        })
    }

    fn prepare<'a>(
        &'a self,
        case: &Case,
        settings: &'a Settings,
        trial: &Trial,
    ) -> Result<Box<dyn Runnable + 'a>, Mistake> {
        let (test, program) =
            (&self.test, Arc::new(Program::new(&self.test, ScenarioData::of_case(case))?));
        if settings.systematic() == Some(Method::Loom) {
            check_for_loom(test, program.threads())?;
        }
        let &Trial { timeout, patience, .. } = trial;
        let judged = Judged { test, program: Arc::clone(&program), settings, timeout, patience };
        let is_obstruction_free = |call: &PreparedCall| call.behaviour.wait == Wait::Never;
        Ok(Box::new(ReadyScenario {
            workload: self,
            executor: Executor::new(&program, settings),
            judge: program.is_judged.then(|| Judge::new(judged, &self.threads_matter)),
            counter: CoverageCounter::new(&program, &self.overlaps.borrow()),
            checks_progress: program.calls().iter().any(is_obstruction_free),
            program,
            culprit: None,
        }))
    }

    fn restore(&self, stored: &StoredCase, limits: Option<&str>) -> Result<Case, String> {
        stored::restore(&self.test, stored, limits)
    }

    fn cases<'a>(&'a self, settings: &Settings, goal: Goal) -> Option<Box<dyn CaseSource + 'a>> {
        match settings.systematic() {
            _ if self.test.settings.scenario.is_some() => None,
            Some(_) => Some(Box::new(Listing::new(&self.test, settings.seed()))),
            None => Some(Box::new(ScenarioSampler::new(&self.test, settings, goal))),
        }
    }

    fn shrink(&self, shrinker: &mut Shrinker<'_>) -> Result<(), Mistake> {
        crate::shrink::shrink(&self.test, shrinker)
    }

    fn describe(&self, case: &Case) -> Result<Description, Mistake> {
        let scenario = ScenarioData::of_case(case);
        let thread = |(&role, index): (&usize, u32)| RecordedThread {
            id: ThreadNumber(index),
            name: self.test.roles[role].name.clone(),
            spawned: false,
        };
        let (threads, calls) =
            (scenario.roles.iter().zip(0..).map(thread).collect(), scenario.describe(&self.test)?);
        let checksum = stored::checksum(&self.test, &calls);
        Ok(Description { record: Record { threads, calls, ..Record::default() }, checksum })
    }

    fn to_code(&self, case: &Case) -> Result<String, Mistake> {
        ScenarioData::of_case(case).to_code(&self.test)
    }

    fn name_of_work(&self, label: u32) -> Option<&'static str> {
        Label(label).work().map(|(_, name)| name)
    }
}

fn check_for_loom(test: &Definition, threads: usize) -> Result<(), Mistake> {
    if test.subject.start_tasks.is_some() {
        return Err(mistake!(
            "`Engine::Loom` cannot run a tokio runtime, whose types are not loom's"
        ));
    }
    if let Some(operation) = test.operations.iter().find(|it| it.behaviour.wait != Wait::Briefly) {
        return Err(mistake!(
            "`Engine::Loom` cannot run `{}`, which is blocking, async or obstruction-free: loom \
             takes any call that is left waiting for a deadlock",
            operation.name
        ));
    }
    if threads.max(test.settings.threads.map_or(0, |it| it.most)) > MAX_THREADS_OF_LOOM {
        return Err(mistake!("`Engine::Loom` can run at most {MAX_THREADS_OF_LOOM} threads"));
    }
    Ok(())
}

struct ReadyScenario<'a> {
    workload: &'a Scenarios,
    program: Arc<Program>,
    executor: Executor,
    judge: Option<Judge<'a>>,
    counter: CoverageCounter,
    checks_progress: bool,
    /// If the last execution is proved wrong, how, and the call that no order places.
    culprit: Option<(FailureKind, usize)>,
}

impl Runnable for ReadyScenario<'_> {
    fn execute(&mut self, runtime: &mut Runtime, plan: &Plan<'_>, execution: &mut Execution) {
        let plan = Plan { check_progress: self.checks_progress, ..*plan };
        self.executor.execute(runtime, &plan, execution);
        self.counter.observe(&self.executor.history, &mut self.workload.overlaps.borrow_mut());
        self.culprit = None;
    }

    fn judge(&mut self, runtime: &mut Runtime) -> Result<Judgement, Mistake> {
        let (Some(judge), history) = (&mut self.judge, &self.executor.history) else {
            return Ok(Judgement::Passed);
        };
        let kind = |culprit: usize| match self.workload.test.reference {
            _ if history.calls[culprit].answer == Answer::PENDING => FailureKind::LostWakeUp,
            Reference::Model(_) if history.is_sequential() => FailureKind::ModelMismatch,
            _ => FailureKind::NotLinearizable,
        };
        Ok(match judge.judge(history, runtime)? {
            Conclusion::Explained => Judgement::Passed,
            Conclusion::Undecided => Judgement::Undecided,
            Conclusion::Suspected(call) => Judgement::Suspected(kind(call)),
            Conclusion::Unexplained(call) => {
                Judgement::Failed(self.culprit.insert((kind(call), call)).0)
            }
        })
    }

    fn judge_wake_ups(&mut self, runtime: &mut Runtime) -> Result<Judgement, Mistake> {
        let judgement = self.judge(runtime)?;
        let is_lost = match (self.culprit, &mut self.judge) {
            (Some((FailureKind::LostWakeUp, call)), Some(judge)) => {
                judge.explains_all_but(call, &self.executor.history, runtime)?
            }
            _ => false,
        };
        Ok(if is_lost { judgement } else { Judgement::Passed })
    }

    fn explain(
        &mut self,
        runtime: &mut Runtime,
        execution: &Execution,
        record: &mut Record,
    ) -> Result<(), Mistake> {
        let Executor { history, panics, .. } = &self.executor;
        let (test, defect) = (&self.workload.test, execution.defect.as_ref());
        let evidence = Evidence { test, program: &self.program, history, panics, defect };
        evidence.add_outcomes(record);
        if let (Some((kind, culprit)), Some(judge)) = (self.culprit, &mut self.judge) {
            let explanation = judge.explain(history, culprit, runtime)?;
            evidence.add_explanation(record, kind, &explanation);
        }
        Ok(())
    }

    fn is_costly(&self) -> bool {
        self.judge.as_ref().is_some_and(|judge| judge.states() > MANY_STATES)
    }

    fn coverage(&mut self) -> Coverage {
        self.counter.finish()
    }
}
