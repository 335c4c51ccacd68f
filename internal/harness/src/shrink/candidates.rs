//! Passes valid scenarios on to the shrinker.

use crate::definition::{Definition, Reference};
use crate::judge::precondition_breach;
use crate::scenario::{ScenarioCall, ScenarioData, Section, rules};
use threadcheck_search::{Mistake, Shrinker, Trial};

/// So many calls of one operation in a row are a run, which is there to reach a size.
const SHORTEST_RUN: usize = 8;
/// A shorter run or a simpler argument in it fails under the same schedule, or most likely under none.
const EXECUTIONS_FOR_A_RUN: u64 = 2;

/// Whether two scenarios have the same calls, but for the lengths and the arguments of their runs.
fn differs_only_within_runs(first: &ScenarioData, second: &ScenarioData) -> bool {
    fn pieces(scenario: &ScenarioData) -> Vec<&[ScenarioCall]> {
        let is_alike = |a: &ScenarioCall, b: &ScenarioCall| {
            (a.operation, a.section) == (b.operation, b.section)
                && (a.thread == b.thread || a.section != Section::Parallel)
        };
        scenario.calls.chunk_by(is_alike).collect()
    }
    let (first, second) = (pieces(first), pieces(second));
    first.len() == second.len()
        && first.iter().zip(second).all(|(&a, b)| {
            a == b || (a.len().min(b.len()) >= SHORTEST_RUN && a[0].operation == b[0].operation)
        })
}

pub(super) struct Candidates<'a, 's> {
    pub test: &'a Definition,
    pub shrinker: &'a mut Shrinker<'s>,
    /// The smallest that has failed.
    pub best: ScenarioData,
}

impl Candidates<'_, '_> {
    pub(super) fn reads_like_best(&self, candidate: &ScenarioData) -> Result<bool, Mistake> {
        Ok(candidate.describe(self.test)? == self.best.describe(self.test)?)
    }

    /// Makes `candidate` the best, if it is valid and still fails.
    pub(super) fn accept(&mut self, candidate: ScenarioData) -> Result<bool, Mistake> {
        self.accept_under(candidate, |_| {})
    }

    pub(super) fn accept_under(
        &mut self,
        candidate: ScenarioData,
        adjust: impl FnOnce(&mut Trial),
    ) -> Result<bool, Mistake> {
        let is_valid = || {
            !candidate.calls.is_empty()
                && rules::are_kept(self.test, &candidate)
                && matches!(precondition_breach(self.test, &candidate), Ok(None))
        };
        if self.shrinker.is_spent() || !is_valid() {
            return Ok(false);
        }
        let is_within_runs = differs_only_within_runs(&candidate, &self.best);
        let adjust = |trial: &mut Trial| {
            adjust(trial);
            if is_within_runs {
                trial.executions = trial.executions.min(EXECUTIONS_FOR_A_RUN);
            }
        };
        match self.shrinker.accept(candidate.to_case(self.test), adjust) {
            Ok(true) => self.best = candidate,
            // Generation may have kept a model from calls that it cannot take. Shrinking does not.
            Err(_) if matches!(self.test.reference, Reference::Model(_)) => return Ok(false),
            refusal => return refusal,
        }
        Ok(true)
    }
}
