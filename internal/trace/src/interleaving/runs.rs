//! Cuts the steps into runs without a switch, and chooses the runs that are worth showing.
//!
//! A brief interleaving drops the runs of calls that ran alone and ended well, and those in which
//! only an async runtime works. It replaces three or more consecutive runs that do nothing new by
//! their number, and likewise calls in a row that take one path. Of what is left it keeps the start, the end, and between them the runs that bear on
//! the failure, so its length has a bound that does not depend on the number of steps.

use super::relevance::{Relevance, is_async_program};
use crate::lookup::Lookup;
use crate::{CallOutcome, Phase, Problem, Step, StepKind};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// So many runs are kept at the start, as many at the end, and as many anomalous ones between.
const MOST_IN_EACH_PART: usize = 12;
/// So many calls in a row that take one path are shown as the first, a count and the last.
const SHORTEST_SERIES: usize = 5;

/// Steps of one thread in one call, with no other thread's in between.
#[derive(Clone)]
pub(super) struct StepRun {
    pub(super) steps: Range<usize>,
    /// Whether the call had a run before.
    pub(super) continued: bool,
    /// The step with which the call goes on later, if it does.
    pub(super) resumes: Option<usize>,
}

pub(super) enum RunGroup {
    Shown(StepRun),
    /// So many runs that only did again what their threads had done before.
    Repeated(usize),
    /// So many whole calls that took the same path as the one before.
    Alike(usize),
    /// So many runs for which there is no room.
    Skipped(usize),
}

pub(super) fn split(steps: &[Step]) -> Vec<StepRun> {
    let mut runs: Vec<StepRun> = Vec::new();
    let mut latest = BTreeMap::<_, usize>::new();
    let mut start = 0;
    for run in steps.chunk_by(|a, b| a.owner() == b.owner()) {
        let before = latest.insert(run[0].owner(), runs.len());
        if let Some(before) = before {
            runs[before].resumes = Some(start);
        }
        let continued = before.is_some();
        runs.push(StepRun { steps: start..start + run.len(), continued, resumes: None });
        start += run.len();
    }
    runs
}

pub(super) fn choose(
    lookup: &Lookup<'_>,
    runs: Vec<StepRun>,
    ranks: &[Relevance],
) -> Vec<RunGroup> {
    let steps = &lookup.record.steps;
    let is_livelock = matches!(lookup.record.problem, Problem::Livelock(_));
    let top_rank = |run: &StepRun| ranks[run.steps.clone()].iter().copied().max();
    let is_async = is_async_program(lookup.record);
    // Among tasks, only the program's own accesses have such a rank.
    let conflicts = |run: &StepRun| {
        let conflicts =
            |at: usize| ranks[at] >= Relevance::ConflictingPlain && steps[at].action.is_access();
        is_async && run.steps.clone().any(conflicts)
    };
    let mut seen = HashSet::new();
    // The runs that matter, each with whether it does anything new.
    let mut marked = Vec::new();
    for run in runs {
        let (own, is_faulty) =
            (&steps[run.steps.clone()], top_rank(&run) >= Some(Relevance::Anomaly));
        let call = lookup.call_of(&own[0]);
        let is_alone = lookup.phase_of(&own[0]).is_some_and(|phase| phase != Phase::Parallel);
        let is_whole = !run.continued && run.resumes.is_none();
        let went_well = call.is_none_or(|it| is_whole && it.has_returned() && !lookup.blames(it));
        let logs = own.iter().any(|step| matches!(step.action, StepKind::Event { .. }));
        let is_runtimes = is_async && top_rank(&run) < Some(Relevance::SharedPlain);
        if is_runtimes || is_alone && went_well && !is_faulty && !logs {
            continue;
        }
        let spins = call.map_or(is_livelock, |call| call.outcome == CallOutcome::Running);
        let mut is_new = !run.continued || run.resumes.is_none() && !spins || is_faulty;
        for step in
            run.steps.clone().filter(|&at| ranks[at] > Relevance::Noise).map(|at| &steps[at])
        {
            is_new |= seen.insert((step.owner(), step.address, &step.action, &step.source));
        }
        marked.push((run, is_new));
    }
    let mut groups = Vec::new();
    for alike in marked.chunk_by(|a, b| a.1 == b.1) {
        match alike {
            [(_, false), _, _, ..] => groups.push(RunGroup::Repeated(alike.len())),
            _ => {
                for series in alike.chunk_by(|a, b| take_one_path(lookup, ranks, [&a.0, &b.0])) {
                    let from = groups.len();
                    groups.extend(series.iter().map(|(run, _)| RunGroup::Shown(run.clone())));
                    if series.len() >= SHORTEST_SERIES {
                        groups.splice(
                            from + 1..groups.len() - 1,
                            [RunGroup::Alike(series.len() - 2)],
                        );
                    }
                }
            }
        }
    }
    skip_the_middle(groups, |run| top_rank(run).max(conflicts(run).then_some(Relevance::Anomaly)))
}

/// Whether two runs are whole calls of one thread that went well, and by the same lines.
fn take_one_path(lookup: &Lookup<'_>, ranks: &[Relevance], runs: [&StepRun; 2]) -> bool {
    let [first, second] = runs.map(|run| &lookup.record.steps[run.steps.clone()]);
    let is_plain = |run: &&StepRun| {
        let call = lookup.call_of(&lookup.record.steps[run.steps.start]);
        (!run.continued && run.resumes.is_none())
            && call.is_some_and(|it| it.has_returned() && !lookup.blames(it))
            && ranks[run.steps.clone()].iter().all(|&rank| rank < Relevance::Anomaly)
    };
    first[0].thread == second[0].thread
        && runs.iter().all(is_plain)
        && first.iter().map(|it| &it.source).eq(second.iter().map(|it| &it.source))
}

fn skip_the_middle(
    all: Vec<RunGroup>,
    top_rank: impl Fn(&StepRun) -> Option<Relevance>,
) -> Vec<RunGroup> {
    if all.len() <= 2 * MOST_IN_EACH_PART + 2 {
        return all;
    }
    let middle = MOST_IN_EACH_PART..all.len() - MOST_IN_EACH_PART;
    let (mut kept, mut anomalies) = (Vec::new(), 0);
    // Backwards, since the latest anomalies are the likeliest causes.
    for (index, group) in all.into_iter().enumerate().rev() {
        let skipped = match &group {
            _ if !middle.contains(&index) => 0,
            RunGroup::Shown(run) => match top_rank(run) {
                Some(Relevance::Fault) => 0,
                Some(Relevance::Anomaly) => {
                    anomalies += 1;
                    usize::from(anomalies > MOST_IN_EACH_PART)
                }
                _ => 1,
            },
            RunGroup::Repeated(runs) | RunGroup::Alike(runs) | RunGroup::Skipped(runs) => *runs,
        };
        match kept.last_mut() {
            _ if skipped == 0 => kept.push(group),
            Some(RunGroup::Skipped(runs)) => *runs += skipped,
            _ => kept.push(RunGroup::Skipped(skipped)),
        }
    }
    kept.reverse();
    kept
}
