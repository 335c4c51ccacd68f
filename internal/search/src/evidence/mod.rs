//! From a failing execution to its record: all that is true of it whatever the workload.

mod memory;
mod premises;
mod stacks;
mod steps;

pub(crate) use steps::{add_steps, waiting_tasks};

use crate::execution::{Activity, Defect, Execution};
use crate::trial::Trial;
use memory::recorded_access;
use std::collections::BTreeMap;
use steps::thread;
use threadcheck_runtime::{
    Ending, Finding, HeapMisuse, MAX_POOLED, Outcome, Panic, is_downloaded, is_spawned,
};
use threadcheck_trace::{
    CallNumber, Note, Problem, Record, RecordedAccess, RecordedThread, Spot, Step, StepKind,
    ThreadNumber,
};

/// So many of the last bytes that an execution printed are shown.
const MOST_OUTPUT: usize = 1 << 16;

/// Adds the problem, the spawned threads and some notes to a record that has its calls and steps.
pub(crate) fn complete(record: &mut Record, execution: &Execution, trial: &Trial) {
    let spawned = last_steps_of_spawned(&record.steps).into_keys();
    let names = &execution.outcome.thread_names;
    record.threads.extend(spawned.map(|id| {
        let name = names.iter().rfind(|it| thread(it.0) == id).map(|it| it.1.clone());
        RecordedThread { id, name: name.unwrap_or_default(), spawned: true }
    }));
    if let Some(defect) = &execution.defect {
        record.problem = problem(defect, &execution.outcome, record, trial);
    }
    if execution.leak.is_some() && matches!(record.problem, Problem::Leak(_)) {
        let text = "If the structure frees values later on purpose, as epochs do, add:";
        record.notes.push(Note::hint(text, ".allow_leaks()"));
    }
    record.notes.extend(premises::notes(execution, !record.calls.is_empty()));
    if trial.replaying_method() == crate::Method::Scheduled {
        record.notes.extend(premises::inexactness(&execution.outcome));
    }
    record.notes.extend(memory::note(&execution.outcome, &record.steps));
    let printed = &execution.outcome.printed;
    let cut = printed.len().saturating_sub(MOST_OUTPUT);
    let (ellipsis, end) =
        (if cut > 0 { "…" } else { "" }, String::from_utf8_lossy(&printed[cut..]));
    add_output(record, "", format!("{ellipsis}{}", end.trim_end()));
}

/// Adds what the execution has printed, together with anyone whom `and_others` names.
pub(crate) fn add_output(record: &mut Record, and_others: &str, code: String) {
    if let Problem::Timeout { output, .. } = &mut record.problem {
        output.push_str(&code);
    } else if !code.is_empty() {
        record
            .notes
            .push(Note { code, ..Note::new(format!("This execution{and_others} printed:")) });
    }
}

fn last_steps_of_spawned(steps: &[Step]) -> BTreeMap<ThreadNumber, &Step> {
    let spawned = steps.iter().filter(|step| step.thread.0 as usize >= MAX_POOLED);
    spawned.map(|step| (step.thread, step)).collect()
}

fn spot(record: &Record, activity: Activity) -> Spot {
    let call = (!record.calls.is_empty()).then_some(CallNumber(activity.label));
    Spot { thread: thread(activity.thread), call, source: None }
}

fn problem(defect: &Defect, outcome: &Outcome, record: &Record, trial: &Trial) -> Problem {
    let panicked = |spot, Panic { message, location }: &Panic| Problem::Panic {
        spot,
        message: message.clone(),
        location: location.clone().unwrap_or_default(),
    };
    let bare = |who| Spot { thread: thread(who), ..Spot::default() };
    match defect {
        Defect::Panic(activity, last) => match premises::cause(last, outcome) {
            Some((who, first)) if record.calls.is_empty() || is_spawned(*who) => {
                panicked(Some(bare(*who)), first)
            }
            _ => panicked(Some(spot(record, *activity)), last),
        },
        Defect::Finding(Finding::SpawnedThreadPanicked(panic)) => {
            panicked(outcome.panics.iter().find(|it| it.1 == *panic).map(|it| bare(it.0)), panic)
        }
        Defect::Stuck(Ending::Timeout, _) => {
            Problem::Timeout { limit: trial.timeout, output: String::new() }
        }
        Defect::Stuck(ending, activities) => {
            let mut spots = Vec::from_iter(activities.iter().map(|&it| spot(record, it)));
            if *ending == Ending::Livelock {
                return Problem::Livelock(spots);
            }
            let waiting = last_steps_of_spawned(&record.steps).into_values();
            let waiting =
                waiting.filter(|it| matches!(it.action, StepKind::Wait | StepKind::Join { .. }));
            // A runtime's own threads only wait for its tasks.
            let tasks = &record.waiting_tasks;
            let is_users =
                |step: &&Step| step.source.as_ref().is_some_and(|it| !is_downloaded(&it.file));
            let waiting = waiting.filter(|step| tasks.is_empty() || is_users(step));
            spots.extend(waiting.map(|step| Spot { thread: step.thread, ..Spot::default() }));
            spots.retain(|spot| tasks.iter().all(|task| task.root_of != Some(spot.thread)));
            Problem::Deadlock(spots)
        }
        &Defect::Finding(Finding::Obstructed { thread, label, step }) => {
            let source = step.and_then(|step| record.steps.get(step)?.source.clone());
            Problem::Obstruction(Spot { source, ..spot(record, Activity { thread, label }) })
        }
        Defect::Finding(Finding::DataRace(race)) => {
            memory::race(race, &record.steps, |activity| spot(record, activity))
        }
        Defect::Finding(Finding::UseAfterFree(it)) => {
            misuse(it, StepKind::Read { value: None }, record)
        }
        Defect::Finding(Finding::UseAfterReturn(it)) => {
            let source = it.access.and_then(|step| record.steps.get(step)?.source.as_ref());
            let line = source.map(|it| format!(" at {}:{}", it.file, it.line)).unwrap_or_default();
            let who = if is_spawned(it.thread) {
                "A spawned thread".to_owned()
            } else {
                format!("Thread {}", it.thread.index() + 1)
            };
            let message = format!(
                "{who} touched another thread's stack{line}, in a frame that had already returned."
            );
            Problem::Other { title: "use after free".to_owned(), message }
        }
        Defect::Finding(Finding::DoubleFree(it)) => misuse(it, StepKind::Free, record),
        Defect::Other(_, problem) => Problem::clone(problem),
    }
}

/// `action` stands in for the access if steps were not recorded.
fn misuse(misuse: &HeapMisuse, action: StepKind, record: &Record) -> Problem {
    let recorded = |step| recorded_access(&record.steps, step);
    let Some(free) = recorded(misuse.free) else {
        let message =
            format!("Thread {} used a block that had been freed.", misuse.thread.index() + 1);
        return Problem::Other { title: "use after free".to_owned(), message };
    };
    let spot = spot(record, Activity { thread: misuse.thread, label: misuse.label });
    let access = RecordedAccess { spot, action, address: misuse.address as u64, size: 0 };
    let (allocation, access) =
        (recorded(misuse.allocation), recorded(misuse.access).unwrap_or(access));
    Problem::UseAfterFree { allocation, free, access }
}
