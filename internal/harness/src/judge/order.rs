//! The search for an order of one history's calls.
//!
//! The search itself is that of `threadcheck-history`, after Wing and Gong. This module answers its
//! questions from the specification, and bounds its cost. Replays are dear, so it first searches with
//! none, and makes them only if what is known leaves the history undecided.

use super::entries::{Entries, Expectation};
use super::likely_order::LikelyOrder;
use super::merging::StateMerger;
use super::model::Graph;
use super::replay::{Replays, Trie};
use super::specification::{CallStep, INITIAL, Judged, Response};
use crate::call::ObservedHistory;
use crate::definition::Reference;
use crate::erased::Answer;
use crate::execution::Callers;
use threadcheck_history::search::{Decision, StateId};
use threadcheck_history::{Budget, Consistency};
use threadcheck_runtime::{Patience, Runtime};
use threadcheck_search::Mistake;

/// What one history may cost before it is undecided.
const MAX_STEPS: u64 = 200_000;
const MAX_REPLAYS: u32 = 2_000;
/// How many times as much may go into proving a suspected failure that has been shrunk.
const FINAL_EFFORT: u32 = 50;
/// Where states can be merged, that is tried after so many.
const REPLAYS_BEFORE_MERGING: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Conclusion {
    Explained,
    /// No order places this call.
    Unexplained(usize),
    /// So it seems, but there are too many orders to prove it.
    Suspected(usize),
    Undecided,
}

/// What answers for the specification.
pub(super) enum Oracle<'a> {
    Model(Graph<'a>),
    Structure(Box<Trie<'a>>),
}

pub(super) struct OrderSearch<'a> {
    pub judged: Judged<'a>,
    pub callers: Callers,
    pub oracle: Oracle<'a>,
    /// Of the last history, with the longest order found.
    pub entries: Entries,
    /// A call, and what the specification has offered for it, if that is being collected.
    pub offers: Option<(usize, Vec<Answer>)>,
    /// `None` unless calls are judged only by comparing their answers.
    likely: Option<LikelyOrder>,
}

impl<'a> OrderSearch<'a> {
    pub(super) fn new(judged: Judged<'a>, callers: Callers) -> Self {
        let oracle = match judged.test.reference {
            Reference::Model(_) => Oracle::Model(Graph::new(judged.test, &judged.program)),
            Reference::Itself => Oracle::Structure(Box::new(Trie::new(&judged, callers))),
        };
        let (likely, entries) = (LikelyOrder::new(&judged), Entries::default());
        Self { judged, callers, oracle, entries, offers: None, likely }
    }

    /// Judges a history, and searches only if it must.
    pub(super) fn conclude(
        &mut self,
        history: &ObservedHistory,
        runtime: &mut Runtime,
    ) -> Result<Conclusion, Mistake> {
        let passes = match (self.likely.as_mut().and_then(|it| it.of(history)), &mut self.oracle) {
            (None, _) => false,
            (Some(likely), Oracle::Model(graph)) => graph.follow(likely, history)?,
            (Some(likely), Oracle::Structure(trie)) => trie.follow(likely, history, runtime)?,
        };
        if passes { Ok(Conclusion::Explained) } else { self.decide(history, None, runtime) }
    }

    /// Looks for an order, expecting something else of one call if `exception` says so.
    pub(super) fn decide(
        &mut self,
        history: &ObservedHistory,
        exception: Option<(usize, Expectation)>,
        runtime: &mut Runtime,
    ) -> Result<Conclusion, Mistake> {
        self.entries.fill(&self.judged, history, exception);
        let mut conclusion = self.search(history, 0, None, runtime)?;
        if conclusion != Conclusion::Undecided || matches!(self.oracle, Oracle::Model(_)) {
            return Ok(conclusion);
        }
        let consistency = self.judged.test.settings.consistency;
        if self.likely.is_some() && consistency != Consistency::Linearizable {
            conclusion = self.search(history, REPLAYS_BEFORE_MERGING, None, runtime)?;
            if conclusion != Conclusion::Undecided {
                return Ok(conclusion);
            }
            match self.search(history, MAX_REPLAYS, Some(StateMerger::default()), runtime)? {
                Conclusion::Unexplained(call) => conclusion = Conclusion::Suspected(call),
                other => return Ok(other),
            }
        }
        let full = self.search(history, MAX_REPLAYS * self.effort(), None, runtime)?;
        Ok(if full == Conclusion::Undecided { conclusion } else { full })
    }

    fn effort(&self) -> u32 {
        if self.judged.patience == Patience::Confirming { FINAL_EFFORT } else { 1 }
    }

    fn search(
        &mut self,
        history: &ObservedHistory,
        most_replays: u32,
        mut merger: Option<StateMerger>,
        runtime: &mut Runtime,
    ) -> Result<Conclusion, Mistake> {
        let budget = Budget::unlimited().steps(MAX_STEPS * u64::from(self.effort()));
        let Self { judged, oracle, offers, .. } = self;
        let precedence = Entries::precedence(judged, history);
        let Entries { search, list, likely_order } = &mut self.entries;
        let mut replays = Replays::new(runtime, likely_order, most_replays);
        let mut successors = |state: StateId, entry: usize, next: &mut Vec<StateId>| {
            let entry = &list[entry];
            let is_arrival = entry.expectation == Expectation::Arrival;
            let step = CallStep { call: entry.call, is_arrival };
            let replayed;
            let responses = match oracle {
                _ if entry.expectation == Expectation::NoEffect => {
                    next.push(state);
                    return Ok(());
                }
                Oracle::Model(graph) => graph.respond(state, step)?,
                Oracle::Structure(trie) => {
                    replayed = match trie.respond(state, step, &mut replays)? {
                        Some(it)
                            if !is_arrival && [it.answer, entry.answer] == [Answer::PENDING; 2] =>
                        {
                            let afresh = trie.answer_afresh(it.next, entry.call, &mut replays)?;
                            afresh.map(|answer| Response::new(it.next, answer))
                        }
                        other => other,
                    };
                    replayed.as_slice()
                }
            };
            for response in responses {
                if let Some((call, offers)) = offers
                    && step == (CallStep { call: *call, is_arrival: false })
                    && !offers.contains(&response.answer)
                {
                    offers.push(response.answer);
                }
                if entry.accepts(response, &judged.program, history) {
                    next.push(response.next);
                }
            }
            match (&mut *oracle, &mut merger, &mut next[..]) {
                (Oracle::Structure(trie), Some(merger), [next]) => {
                    *next = merger.representative(*next, &judged.program, trie, &mut replays)?;
                }
                (Oracle::Model(graph), _, [_, ..])
                    if entry.expectation == Expectation::Postcondition
                        && !graph.postcondition_holds(state, entry.call, entry.answer) =>
                {
                    next.clear();
                }
                _ => {}
            }
            Ok(())
        };
        let mut result = Ok(());
        let mut step = |state: StateId, entry: usize, next: &mut Vec<StateId>| {
            if result.is_ok() {
                result = successors(state, entry, next);
            }
        };
        let decision = search.run(precedence, budget, INITIAL, &mut step);
        result.map(|()| match decision {
            Decision::Consistent => Conclusion::Explained,
            Decision::Inconsistent { stuck } if !replays.is_incomplete => {
                Conclusion::Unexplained(list[stuck].call)
            }
            _ => Conclusion::Undecided,
        })
    }
}
