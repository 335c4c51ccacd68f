//! Chooses, from up to hundreds of thousands of steps, the few that explain a failure.
//!
//! Steps are ranked by whether other threads touch the same memory, cut into runs at each switch,
//! folded, and only then named, so that the names are few. Apart from sorting, each stage takes
//! time in proportion to the number of steps.

mod fold;
mod memory;
mod naming;
mod relevance;
mod runs;

use crate::lookup::Lookup;
use crate::wording::{VALUE_LIMIT, clip, count};
use crate::{CallNumber, Problem, SourceLine, StepKind, ThreadNumber};
use fold::Item;
use memory::Blocks;
use naming::Namer;
use relevance::Relevance;
use runs::{RunGroup, StepRun};

/// The steps that a brief interleaving shows in all, unless it has very many runs.
const BUDGET: usize = 27;
const LEAST_PER_RUN: usize = 3;

/// How much of the interleaving to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepDetail {
    /// The steps that say most about the failure: about a screen.
    Brief,
    /// Every step but plain accesses to unshared memory. Loops are still folded.
    Full,
}

pub(crate) struct Interleaving<'a> {
    /// Empty if the steps add nothing to the history.
    pub(crate) runs: Vec<ShownRun<'a>>,
    /// Names of memory, and what they stand for.
    pub(crate) legend: Vec<(String, String)>,
    /// The preemptions that are shown.
    pub(crate) preemptions: usize,
    /// Steps that are left out without a mark.
    pub(crate) left_out: usize,
}

/// What one thread did in one call without a switch.
pub(crate) struct ShownRun<'a> {
    /// None for a remark about several runs.
    pub(crate) thread: Option<ThreadNumber>,
    pub(crate) call: Option<CallNumber>,
    pub(crate) continued: bool,
    pub(crate) rows: Vec<StepRow<'a>>,
}

impl ShownRun<'_> {
    /// The thread's name, and the rest of the line above the rows.
    pub(crate) fn heading(&self, lookup: &Lookup<'_>) -> Option<(String, String)> {
        let call = lookup.call(self.call).map(|call| format!(": {}", call.title()));
        let continued = if self.continued { ", continued" } else { "" };
        Some((lookup.thread(self.thread?), call.unwrap_or_default() + continued))
    }
}

pub(crate) struct StepRow<'a> {
    pub(crate) kind: RowKind,
    pub(crate) text: String,
    pub(crate) source: Option<&'a SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowKind {
    Step,
    /// A `tracing` event.
    Event,
    /// A step or a result that the failure points at.
    Fault,
    Preemption,
    /// It stands for steps that are not shown.
    Fold,
}

impl<'a> Interleaving<'a> {
    pub(crate) fn new(lookup: &Lookup<'a>, detail: StepDetail) -> Self {
        let steps = &lookup.record.steps[..];
        let blocks = Blocks::new(steps);
        let ranks = relevance::ranks(lookup, &blocks);
        let runs = runs::split(steps);
        let (groups, least, budget) = match detail {
            StepDetail::Brief => {
                let groups = runs::choose(lookup, runs, &ranks);
                let budget = LEAST_PER_RUN.max(BUDGET / groups.len().max(1));
                (groups, Relevance::SharedPlain, budget)
            }
            StepDetail::Full => {
                (runs.into_iter().map(RunGroup::Shown).collect(), Relevance::Private, usize::MAX)
            }
        };
        let mut left_out = 0;
        let mut items_of = |group: &RunGroup| {
            let RunGroup::Shown(run) = group else { return Vec::new() };
            let unshared = |&at: &usize| ranks[at] < least && steps[at].action.is_access();
            left_out += run.steps.clone().filter(unshared).count();
            let visible: Vec<_> =
                run.steps.clone().filter(|&at| ranks[at] > Relevance::Noise).collect();
            fold::keep_best(&fold::fold_loops(steps, &ranks, &visible), &ranks, least, budget)
        };
        let items: Vec<Vec<Item>> = groups.iter().map(&mut items_of).collect();

        let shown = items.iter().flatten().filter_map(|item| match *item {
            Item::Step(at) => Some(at),
            _ => None,
        });
        let orderings_matter = detail == StepDetail::Full
            || matches!(lookup.record.problem, Problem::DataRace { .. })
            || steps.iter().any(|step| step.missed.is_some());
        let namer = Namer::new(lookup, &blocks, shown, orderings_matter);
        let mut writer = RowWriter { lookup, ranks: &ranks, namer };
        let describe = |(group, items): (&RunGroup, &Vec<Item>)| match *group {
            RunGroup::Shown(ref run) => writer.run(run, items),
            RunGroup::Repeated(runs) => remark(format!("and so on, for {}", count(runs, "switch"))),
            RunGroup::Alike(calls) => remark(format!("{} like it", count(calls, "more call"))),
            RunGroup::Skipped(runs) => remark(count(runs, "more switch")),
        };
        let mut runs: Vec<ShownRun<'a>> = groups.iter().zip(&items).map(describe).collect();
        runs.retain(|run| !run.rows.is_empty() || run.call.is_some());
        let rows = runs.iter().flat_map(|run| &run.rows);
        let preemptions = rows.filter(|row| row.kind == RowKind::Preemption).count();
        if preemptions == 0 && items.iter().all(Vec::is_empty) {
            runs.clear();
        }
        Interleaving { runs, legend: writer.namer.legend(), preemptions, left_out }
    }
}

fn fold_row<'a>(text: String) -> StepRow<'a> {
    StepRow { kind: RowKind::Fold, text, source: None }
}

fn remark<'a>(text: String) -> ShownRun<'a> {
    ShownRun { thread: None, call: None, continued: false, rows: vec![fold_row(text)] }
}

/// Puts the chosen steps into words.
struct RowWriter<'s, 'a> {
    lookup: &'s Lookup<'a>,
    ranks: &'s [Relevance],
    namer: Namer<'s>,
}

impl<'a> RowWriter<'_, 'a> {
    fn run(&mut self, run: &StepRun, items: &[Item]) -> ShownRun<'a> {
        let steps = &self.lookup.record.steps;
        let mut rows = Vec::new();
        for &item in items {
            match item {
                Item::Step(at) => self.step(at, &mut rows),
                Item::Repeat { round, times } => {
                    let what =
                        if round == 1 { "the same" } else { &format!("these {round} steps") };
                    rows.push(fold_row(format!("{what}, {}", count(times, "more time"))));
                }
                Item::Gap(steps) => rows.push(fold_row(count(steps, "step"))),
            }
        }
        let first = &steps[run.steps.start];
        let call = self.lookup.call_of(first).map(|call| call.id);
        rows.extend(match run.resumes {
            Some(at) => self.preemption(at),
            None => self.ending(call, rows.is_empty()),
        });
        ShownRun { thread: Some(first.thread), call, continued: run.continued, rows }
    }

    fn step(&mut self, at: usize, rows: &mut Vec<StepRow<'a>>) {
        let step = &self.lookup.record.steps[at];
        let kind = match step.action {
            _ if self.ranks[at] >= Relevance::Anomaly => RowKind::Fault,
            StepKind::Event { .. } => RowKind::Event,
            _ => RowKind::Step,
        };
        rows.push(StepRow { kind, text: self.namer.describe(at), source: step.source.as_deref() });
        if let Some(missed) = &step.missed {
            let value = self.namer.value(missed.value, at);
            let text = format!("^ stale: {} stored {value}", self.lookup.thread(missed.thread));
            rows.push(StepRow { kind, text, source: missed.source.as_deref() });
        }
    }

    /// The mark at the end of a run whose call goes on with the step at `resumes`.
    fn preemption(&self, resumes: usize) -> Option<StepRow<'a>> {
        let steps = &self.lookup.record.steps;
        let next = &steps[resumes];
        if !next.preempted {
            return None;
        }
        // Unshared steps could have come on either side: the window ends at the first shared one.
        let run = (resumes..steps.len()).take_while(|&at| steps[at].owner() == next.owner());
        let mut shared =
            run.filter(|&at| self.ranks[at] >= Relevance::SharedPlain).map(|at| &steps[at]);
        let edge =
            shared.find(|step| !matches!(step.action, StepKind::Event { .. })).unwrap_or(next);
        let (text, source) = match (&next.action, &edge.source) {
            (StepKind::Allocate, _) => ("preempted, allocating", &next.source),
            (_, Some(_)) => ("preempted before", &edge.source),
            (_, None) => ("preempted", &None),
        };
        Some(StepRow {
            kind: RowKind::Preemption,
            text: text.to_owned(),
            source: source.as_deref(),
        })
    }

    /// How a call ended. That it returned nothing is only said if its run is `bare` otherwise.
    fn ending(&self, id: Option<CallNumber>, bare: bool) -> Option<StepRow<'a>> {
        let call = self.lookup.call(id)?;
        let text = match call.result() {
            Some(result) => format!("returns {}", clip(result, VALUE_LIMIT)),
            None if call.has_returned() && !bare => return None,
            None => call.ending().to_owned(),
        };
        let wrong = call.has_failed() || call.has_returned() && self.lookup.blames(call);
        let kind = if wrong { RowKind::Fault } else { RowKind::Step };
        Some(StepRow { kind, text, source: None })
    }
}
