//! Making a failure small: first its case, as the workload suggests, and then its schedule.
//!
//! Both are greedy searches after delta debugging (Zeller and Hildebrandt, TSE 2002). A smaller case
//! may need another schedule, so each is run under the failing schedule and then under fresh ones.
//! Candidates are run hastily. The last is confirmed with full patience, and recorded. If it does not
//! fail then, the original is reported. If it is still only suspected, that run may spend far more on
//! a proof than any other.

mod deletion;
mod schedule;
mod window;

pub use deletion::{drop_pair, drop_runs};

use crate::case::Case;
use crate::execution::FailureKind;
use crate::mistake::Mistake;
use crate::settings::{Engine, Method, Settings};
use crate::trial::{Detail, Fault, Runner, Tally, Trial};
use std::time::{Duration, Instant};
use threadcheck_runtime::{Patience, RandomStrategy, Schedule};
use threadcheck_trace::{Note, Record};

const TIME: Duration = Duration::from_secs(10);
/// The default time for shrinking by luck, where every candidate that passes is costly.
const STRESS_TIME: Duration = Duration::from_secs(3);
/// How much of the default time may go into the schedule. Only that of a whole program takes so long.
const SCHEDULE_TIME: Duration = Duration::from_millis(1500);
/// How long it may then take by default to find the windows of the preemptions that are left.
const WINDOW_TIME: Duration = Duration::from_secs(1);
/// How long to look for a failure again under other schedules, if its own no longer leads to it.
const RECORDING_TIME: Duration = Duration::from_secs(2);
/// A candidate gets so many fresh schedules, and by default perhaps fewer.
const MOST_SCHEDULES: u64 = 400;
/// The executions in which to look for a plainer form of a failure.
const BRIEF_SEARCH: u64 = 32;
/// Each candidate that times out costs that time, and leaves a thread running.
const MAX_TIMEOUTS: u32 = 8;

pub(crate) const NOT_SHRUNK: &str = "This is not shrunk: later executions got stuck in other places, so \
    the stuck threads seem to hold something that outlives the structure, such as a static lock.";

const ADVICE_TO_START_ANEW: &str = " Statics or thread-locals may play a part in it. With \
    `fresh_process`, each execution starts anew, and so can be repeated and traced.";

/// A failure, and the case that it happened in.
#[derive(Clone)]
pub(crate) struct Counterexample {
    pub case: Case,
    pub fault: Fault,
}

/// What may be shrunk.
pub(crate) enum Scope<'a> {
    Nothing,
    Schedule,
    /// The case too, by this function.
    Case(&'a dyn Fn(&mut Shrinker<'_>) -> Result<(), Mistake>),
}

/// What it gives is unproved only if the original is, and no smaller case could be proved to fail. `search`
/// covers the executions that led to the original.
pub(crate) fn shrink(
    settings: &Settings,
    runner: &mut dyn Runner,
    original: Counterexample,
    scope: Scope<'_>,
    search: &Tally,
) -> Result<Counterexample, Mistake> {
    let mut shrinker = Shrinker {
        settings,
        runner,
        deadline: Instant::now().checked_add(settings.shrink_time.unwrap_or(TIME)),
        best: original.clone(),
        scheduler: original.case.scheduler(settings),
        rejected: Vec::new(),
        timeouts: 0,
        waits: [0; 2],
        is_halted: false,
        executions_to_fail: 100,
        schedules: settings
            .shrink_time
            .map_or_else(|| schedules_for_a_candidate(search), |_| MOST_SCHEDULES),
    };
    let leaves_threads = original.fault.kind.abandons_threads() && !settings.fresh_process;
    if leaves_threads && shrinker.stuck_threads_interfere()? {
        shrinker.best.fault.record.notes.push(Note::new(NOT_SHRUNK));
        return Ok(shrinker.best);
    }
    let mut was_cut_short = false;
    if !matches!(scope, Scope::Nothing) {
        shrinker.leave_weak_memory()?;
    }
    if let Scope::Case(shrink_case) = scope {
        shrinker.look_for_use_after_free()?;
        shrinker.leave_stress()?;
        if shrinker.is_by_luck() && settings.shrink_time.is_none() {
            shrinker.deadline = Instant::now().checked_add(STRESS_TIME);
        }
        shrink_case(&mut shrinker)?;
        shrinker.leave_stress()?;
        was_cut_short = shrinker.is_spent() && settings.shrink_time != Some(Duration::ZERO);
    }
    if !matches!(scope, Scope::Nothing) {
        shrinker.look_for_use_after_free()?;
        if settings.shrink_time.is_none() {
            shrinker.deadline = shrinker.deadline.min(Instant::now().checked_add(SCHEDULE_TIME));
        }
        schedule::shrink(&mut shrinker)?;
        if settings.shrink_time.is_none() {
            shrinker.deadline = Instant::now().checked_add(WINDOW_TIME);
        }
        window::find(&mut shrinker)?;
    }
    let mut found = shrinker.confirm(original)?;
    if was_cut_short {
        let text =
            "Shrinking was cut short, so a smaller scenario may fail too; see `shrink_time`.";
        found.fault.record.notes.push(Note::new(text));
    }
    Ok(found)
}

/// Holds the smallest failure so far, and tries others.
pub struct Shrinker<'a> {
    settings: &'a Settings,
    runner: &'a mut dyn Runner,
    deadline: Option<Instant>,
    best: Counterexample,
    /// The one that found the original.
    scheduler: RandomStrategy,
    /// The candidates that passed since `best` last changed.
    rejected: Vec<Case>,
    timeouts: u32,
    is_halted: bool,
    /// About how many executions it takes the stress engine.
    executions_to_fail: u64,
    /// How many fresh ones a candidate gets under the scheduler.
    schedules: u64,
    /// How often threads waited or yielded in the last trial that passed, and in the last that failed.
    waits: [u64; 2],
}

impl Shrinker<'_> {
    /// The smallest case that has failed.
    pub fn case(&self) -> &Case {
        &self.best.case
    }

    /// What happened in it.
    pub fn record(&self) -> &Record {
        &self.best.fault.record
    }

    /// Whether it fails only under stress, where candidates are slow to try.
    pub fn is_by_luck(&self) -> bool {
        self.best.fault.method == Method::Stress
    }

    /// Whether nothing more will be tried.
    pub fn is_spent(&self) -> bool {
        self.is_halted
            || self.timeouts >= MAX_TIMEOUTS
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Makes `candidate` the best if it fails too, and says whether it did. `adjust` may change how it
    /// is tried.
    pub fn accept(
        &mut self,
        candidate: Case,
        adjust: impl FnOnce(&mut Trial),
    ) -> Result<bool, Mistake> {
        if candidate.numbers == self.best.case.numbers || self.rejected.contains(&candidate) {
            return Ok(false);
        }
        let mut trial = self.thorough_trial(&candidate);
        adjust(&mut trial);
        let Some(fault) = self.run(&candidate, &trial)? else {
            self.rejected.push(candidate);
            return Ok(false);
        };
        self.best = Counterexample { case: candidate, fault };
        self.rejected.clear();
        Ok(true)
    }

    /// One hasty execution under the best schedule.
    fn trial(&self) -> Trial {
        let (fault, deadline) = (&self.best.fault, self.deadline);
        let mut trial = Trial::for_fault(self.settings, fault);
        if matches!(fault.kind, FailureKind::Timeout | FailureKind::Livelock) {
            trial.timeout = short_timeout(trial.timeout);
        }
        Trial { patience: Patience::Hasty, deadline, stops_when_costly: !fault.is_proved, ..trial }
    }

    /// That, then as many fresh schedules as a candidate is worth.
    fn thorough_trial(&self, case: &Case) -> Trial {
        let (executions, stale_after) = match (self.best.fault.method, case.width > 0) {
            (Method::Scheduled, true) => (self.schedules, Some(48)),
            (Method::Scheduled, false) => (self.schedules / 4, Some(8)),
            (Method::Stress, true) => ((4 * self.executions_to_fail).clamp(100, 1_500), None),
            (Method::Stress, false) => (2, None),
            (Method::Exhaustive | Method::Loom, _) => (20_000, None),
        };
        Trial { executions, stale_after, scheduler: self.scheduler, ..self.trial() }
    }

    /// A proof is never given up for a suspicion.
    fn run(&mut self, case: &Case, trial: &Trial) -> Result<Option<Fault>, Mistake> {
        if self.is_spent() {
            return Ok(None);
        }
        let tally = self.runner.run(case, trial)?;
        self.waits[usize::from(tally.fault.is_some())] =
            tally.points.blocking + tally.points.yields;
        self.is_halted |= tally.halt.is_some();
        if let Some(fault) = &tally.fault {
            self.executions_to_fail = self.executions_to_fail.midpoint(tally.executions);
            self.timeouts += u32::from(fault.kind == FailureKind::Timeout);
        }
        Ok(tally.fault.filter(|fault| fault.is_proved || !self.best.fault.is_proved))
    }

    fn rerun(&mut self, trial: &Trial) -> Result<Option<Fault>, Mistake> {
        self.run(&self.best.case.clone(), trial)
    }

    fn replace_fault(&mut self, trial: &Trial) -> Result<(), Mistake> {
        if let Some(fault) = self.rerun(trial)? {
            self.best.fault = fault;
        }
        Ok(())
    }

    /// Threads that were left stuck are harmless if the case can still run to its end, or else gets
    /// stuck just as before.
    fn stuck_threads_interfere(&mut self) -> Result<bool, Mistake> {
        let Counterexample { case, fault } = &self.best;
        let timeout = short_timeout(self.settings.timeout());
        let again =
            Trial { timeout, patience: Patience::Hasty, ..Trial::for_fault(self.settings, fault) };
        let serial = Trial { schedule: Some(Schedule::default()), wanted: None, ..again.clone() };
        if !self.runner.run(case, &serial)?.fault.is_some_and(|it| it.kind.abandons_threads()) {
            return Ok(false);
        }
        let outcomes =
            |it: &Fault| Vec::from_iter(it.record.calls.iter().map(|it| it.outcome.clone()));
        let differs = |it: Fault| it.schedule != fault.schedule || outcomes(&it) != outcomes(fault);
        Ok(self.runner.run(case, &again)?.fault.is_some_and(differs))
    }

    /// If a block was handed out again, the real fault may be that it was still in use.
    fn look_for_use_after_free(&mut self) -> Result<(), Mistake> {
        let mut trial = Trial { wanted: Some(FailureKind::UseAfterFree), ..self.trial() };
        let variation = trial.schedule.as_mut().map(|schedule| &mut schedule.variation);
        if variation.is_some_and(|it| std::mem::take(&mut it.reuses_addresses)) {
            self.replace_fault(&Trial { executions: BRIEF_SEARCH, ..trial })?;
        }
        Ok(())
    }

    /// A failure that came up while weak memory was tried may not need it.
    fn leave_weak_memory(&mut self) -> Result<(), Mistake> {
        let mut trial = self.thorough_trial(self.case());
        if std::mem::take(&mut trial.tries_weak_memory) {
            trial.schedule.iter_mut().for_each(|it| it.variation.tries_weak_memory = false);
            self.replace_fault(&Trial { executions: BRIEF_SEARCH, ..trial })?;
        }
        Ok(())
    }

    /// Tries to get a failure of the stress engine under the scheduler, where it replays.
    fn leave_stress(&mut self) -> Result<(), Mistake> {
        if self.is_by_luck() && self.settings.engine != Some(Engine::Stress) {
            let (method, executions, stale_after) = (Method::Scheduled, 2_000, Some(200));
            self.replace_fault(&Trial { method, executions, stale_after, ..self.trial() })?;
        }
        Ok(())
    }

    fn confirm(mut self, original: Counterexample) -> Result<Counterexample, Mistake> {
        let (&Fault { kind, method, .. }, is_original) =
            (&self.best.fault, self.best.case == original.case);
        // In haste, threads are soon taken for stuck, and the specification is not checked for
        // answers that vary. A proved original has had that check.
        let is_sure = !kind.abandons_threads() && original.fault.is_proved;
        match method {
            Method::Loom if original.fault.is_proved => return Ok(self.best),
            Method::Stress if is_sure => return Ok(self.best),
            _ if is_original && (method == Method::Stress || kind == FailureKind::Timeout) => {
                return Ok(original);
            }
            _ => {}
        }
        let best = self.best.clone();
        if let Some(recorded) = self.repeat_with_steps(&best)? {
            return Ok(recorded);
        }
        let is_scheduled = original.fault.schedule.is_some() && kind != FailureKind::Timeout;
        let is_same = is_original && best.fault.schedule == original.fault.schedule;
        if is_scheduled
            && !is_same
            && original.fault.is_proved
            && let Some(recorded) = self.repeat_with_steps(&original)?
        {
            return Ok(recorded);
        }
        let mut found = if is_sure { best } else { original };
        let advice = if self.settings.fresh_process { "" } else { ADVICE_TO_START_ANEW };
        let text = format!(
            "This is only what the failing execution left: the failure did not come again while \
             steps were recorded.{advice}"
        );
        found.fault.record.notes.extend((is_sure || is_scheduled).then(|| Note::new(text)));
        Ok(found)
    }

    /// Brings a failure about again with full patience, and with its steps.
    fn repeat_with_steps(
        &mut self,
        found: &Counterexample,
    ) -> Result<Option<Counterexample>, Mistake> {
        let trial = Trial {
            executions: 1_000,
            deadline: Instant::now().checked_add(RECORDING_TIME),
            detail: Detail::Steps,
            patience: if found.fault.is_proved { Patience::Full } else { Patience::Confirming },
            ..Trial::for_fault(self.settings, &found.fault)
        };
        let fault = self.runner.run(&found.case, &trial)?.fault.filter(|fault| fault.is_proved);
        Ok(fault.map(|fault| Counterexample { case: found.case.clone(), fault }))
    }
}

/// Most candidates pass, and use up all that they get. Where executions are long they get fewer, but no fewer
/// than the whole search needed.
fn schedules_for_a_candidate(search: &Tally) -> u64 {
    const POINTS: u64 = 16_000;
    let points = (search.points.atomics + search.points.allocations) / search.executions.max(1);
    (POINTS / points.max(1)).max(search.executions).clamp(24, MOST_SCHEDULES)
}

fn short_timeout(timeout: Duration) -> Duration {
    (timeout / 20).max(Duration::from_millis(100)).min(timeout)
}
