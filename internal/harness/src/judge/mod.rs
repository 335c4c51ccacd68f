//! Deciding whether the specification can explain a history.
//!
//! A history is explained if its calls can be put in an order that the criterion allows, in which the
//! specification gives the same answers. For linearizability that is the definition of Herlihy and
//! Wing. Most histories are explained by their `likely_order`, and the rest go to the `order` search.
//! The specification is a `model`, or a `replay` of the structure itself, as in Line-Up (Burckhardt,
//! Dern, Musuvathi and Tan) and Lincheck. Line-Up lists all serial runs first. We make only those
//! that a history asks for.
//!
//! Lin first replays all calls on one thread, where equal calls count as one and so there are far fewer
//! orders. But the structure may care which thread makes a call. So a history that fails in that way is
//! judged again with each call on its own thread, and is only suspected if that is too much to search.

mod entries;
mod explain;
mod likely_order;
mod merging;
mod model;
mod order;
mod preconditions;
mod replay;
mod specification;

pub(crate) use explain::{Explanation, Relaxation};
pub(crate) use order::Conclusion;
pub(crate) use preconditions::precondition_breach;
pub(crate) use specification::Judged;

use crate::call::ObservedHistory;
use crate::definition::Reference;
use crate::execution::Callers;
use entries::Expectation;
use order::{Oracle, OrderSearch};
use std::cell::Cell;
use threadcheck_runtime::Runtime;
use threadcheck_search::Mistake;

/// What is known of the specification is forgotten at this many states.
const MAX_STATES: usize = 250_000;

/// Judges the histories of one scenario.
pub(crate) struct Judge<'a> {
    /// Whether the structure has been seen to care which thread makes a call.
    threads_matter: &'a Cell<bool>,
    search: OrderSearch<'a>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(judged: Judged<'a>, threads_matter: &'a Cell<bool>) -> Self {
        let Judged { test, program, .. } = &judged;
        let needs_own_threads = threads_matter.get()
            || matches!(test.reference, Reference::Model(_))
            || program.has_thread_values
            || program.is_open_ended
            || program.has_tasks()
            || test.roles.len() > 1
            || test.operations.iter().any(|operation| operation.one_thread);
        let callers = if needs_own_threads { Callers::OwnThreads } else { Callers::OneThread };
        Self { threads_matter, search: OrderSearch::new(judged, callers) }
    }

    pub(crate) fn judge(
        &mut self,
        history: &ObservedHistory,
        runtime: &mut Runtime,
    ) -> Result<Conclusion, Mistake> {
        if self.states() > MAX_STATES {
            self.search = OrderSearch::new(self.search.judged.clone(), self.search.callers);
        }
        let first = self.search.conclude(history, runtime);
        if self.search.callers == Callers::OwnThreads
            || matches!(first, Ok(Conclusion::Explained | Conclusion::Suspected(_)))
        {
            return first;
        }
        self.search = OrderSearch::new(self.search.judged.clone(), Callers::OwnThreads);
        let second = self.search.conclude(history, runtime)?;
        match (first, second) {
            (Ok(Conclusion::Undecided), _) => {}
            (_, Conclusion::Explained) => self.threads_matter.set(true),
            (Ok(Conclusion::Unexplained(call)), Conclusion::Undecided) => {
                return Ok(Conclusion::Suspected(call));
            }
            _ => {}
        }
        Ok(second)
    }

    /// Whether the history that was judged last would be explained without one call.
    pub(crate) fn explains_all_but(
        &mut self,
        call: usize,
        history: &ObservedHistory,
        runtime: &mut Runtime,
    ) -> Result<bool, Mistake> {
        let without = self.search.decide(history, Some((call, Expectation::NoEffect)), runtime)?;
        // `explain` goes by the last search.
        self.search.decide(history, None, runtime)?;
        Ok(without == Conclusion::Explained)
    }

    /// How many states of the specification it has had to look at.
    pub(crate) fn states(&self) -> usize {
        match &self.search.oracle {
            Oracle::Model(graph) => graph.size(),
            Oracle::Structure(trie) => trie.size(),
        }
    }
}

#[cfg(test)]
#[path = "../../tests/judge/mod.rs"]
mod tests;
