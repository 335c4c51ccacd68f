//! From a shape and a seed to a scenario.

use super::draft::Draft;
use super::shape::{Segment, Shape};
use crate::definition::Definition;
use crate::judge::precondition_breach;
use crate::scenario::{Derivation, ScenarioCall, ScenarioData, Section, rules};
use rand::RngExt;
use rand::seq::IteratorRandom;
use threadcheck_runtime::Rng;
use threadcheck_search::Mistake;

/// Draws for one place in a scenario, before it is left empty.
const ATTEMPTS: usize = 24;
/// After so many, operations that the segment does not favour are drawn too.
const FAVOURED_ATTEMPTS: usize = 8;

/// A valid scenario. It is smaller than its shape where nothing fits, and may be empty.
pub(super) fn generate(test: &Definition, shape: Shape, rng: Rng) -> Result<ScenarioData, Mistake> {
    let mut generator =
        Generator { draft: Draft::new(test, shape.roles), rng, reuse_share: shape.reuse_share };
    generator.extend(Section::Prefix, None, &shape.prefix)?;
    for (thread, segment) in shape.threads.iter().enumerate() {
        generator.extend(Section::Parallel, Some(thread), segment)?;
    }
    generator.extend(Section::Postfix, None, &shape.postfix)?;

    let mut scenario = generator.draft.scenario();
    while let Some(breach) = precondition_breach(test, &scenario)? {
        scenario.calls.remove(breach.call);
        rules::enforce(test, &mut scenario);
    }
    Ok(scenario)
}

struct Generator<'a> {
    draft: Draft<'a>,
    rng: Rng,
    reuse_share: f64,
}

impl Generator<'_> {
    fn extend(
        &mut self,
        section: Section,
        thread: Option<usize>,
        segment: &Segment,
    ) -> Result<(), Mistake> {
        for place in 0..segment.calls {
            for attempt in 0..ATTEMPTS {
                let favoured = (attempt < FAVOURED_ATTEMPTS).then_some(&segment.favoured[..]);
                let (operation, seed) = match segment.suggestions.get(place) {
                    Some(it) if attempt == 0 => (Some(it.operation), it.seed),
                    _ => (self.draw_operation(thread, favoured), None),
                };
                if let Some(call) =
                    operation.and_then(|it| self.draw_call(it, section, thread, seed))
                    && self.fits(&call)?
                {
                    self.draft.push(call)?;
                    break;
                }
            }
        }
        Ok(())
    }

    fn draw_operation(
        &mut self,
        thread: Option<usize>,
        favoured: Option<&[bool]>,
    ) -> Option<usize> {
        let (operations, role) =
            (&self.draft.test.operations, thread.map(|thread| self.draft.roles[thread]));
        let weight = |index: usize| {
            let operation = &operations[index];
            let is_allowed = favoured.is_none_or(|favoured| favoured[index])
                && (role.is_none() || operation.role.is_none() || operation.role == role);
            u64::from(operation.weight) * u64::from(is_allowed)
        };
        let total: u64 = (0..operations.len()).map(weight).sum();
        let (ticket, mut passed) = ((total > 0).then(|| self.rng.random_range(0..total))?, 0);
        (0..operations.len()).find(|&index| {
            passed += weight(index);
            ticket < passed
        })
    }

    fn draw_call(
        &mut self,
        index: usize,
        section: Section,
        thread: Option<usize>,
        seed: Option<u32>,
    ) -> Option<ScenarioCall> {
        let (draft, operation) = (&self.draft, &self.draft.test.operations[index]);
        let giver = draft.givers_for(index).choose(&mut self.rng);
        let thread = match (thread, operation.role) {
            (Some(thread), _) => thread,
            // Staying on the first thread saves switches.
            (None, None) => giver.map_or(0, |giver| giver.thread),
            (None, Some(_)) => draft.threads_for(index).choose(&mut self.rng)?,
        };
        let mut call = ScenarioCall {
            source: giver.map(|giver| giver.id),
            ..draft.call(index, section, thread)
        };
        if operation.arguments.grow.is_some() {
            call.argument.seed = seed.unwrap_or_else(|| self.draw_argument_seed());
        }
        Some(call)
    }

    /// Equal seeds make strategies that begin alike give equal values, such as the key of an
    /// `insert` and of a `get`. Calls could not otherwise meet on a key from a wide range.
    fn draw_argument_seed(&mut self) -> u32 {
        let earlier = self
            .rng
            .random_bool(self.reuse_share)
            .then(|| self.draft.calls.iter().choose(&mut self.rng));
        match earlier.flatten().map(|call| call.argument.seed) {
            Some(seed) if seed != 0 => seed,
            _ => self.rng.random_range(0..1 << Derivation::SEED_BITS),
        }
    }

    fn fits(&mut self, call: &ScenarioCall) -> Result<bool, Mistake> {
        // Without a model, there is no telling whether the prefix would block.
        let may_block = call.section == Section::Prefix
            && self.draft.state_before(call).is_none()
            && self.draft.test.operations[call.operation].behaviour.is_open_ended();
        Ok(self.draft.objection(call).is_none()
            && self.draft.model_allows(call)?
            && (!may_block || self.rng.random_ratio(1, 4)))
    }
}
