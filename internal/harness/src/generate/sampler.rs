//! The random scenarios of one search: fresh ones, mutants of those that reached new code, some that first fill
//! the structure, and now and then a large one.
//!
//! A large scenario has five threads of five calls. A bug that needs five preemptions has so many more
//! chances there that it shows far sooner. But it costs as much as dozens of others to judge, and its
//! failures are hard to shrink.

use super::mutate::Corpus;
use super::random::generate;
use super::shape::{self, Sizing};
use crate::definition::Definition;
use crate::scenario::ScenarioData;
use rand::{RngExt, SeedableRng};
use std::time::Instant;
use threadcheck_runtime::Rng;
use threadcheck_search::hash::mix;
use threadcheck_search::{Case, CaseSource, Goal, Mistake, Settings, Tally, mistake};

/// After so many empty scenarios in a row, no other is expected.
const MAX_EMPTY_SCENARIOS: u64 = 1_000;
/// At first everything is new, and small fresh scenarios are the best use of time.
const FIRST_MUTANT: u64 = 48;
const MUTANT_PERIOD: u64 = 3;
/// A fill costs as much as a dozen small scenarios. It never coincides with a mutant.
const FIRST_FILL: u64 = 100;
const FILL_PERIOD: u64 = 12;
const LARGE_PERIOD: u64 = 64;

pub(crate) struct ScenarioSampler<'a> {
    test: &'a Definition,
    seed: u64,
    goal: Goal,
    drawn: u64,
    last: ScenarioData,
    corpus: Corpus,
    /// There is none unless the sizes are left to us, and judging has kept up so far.
    first_large: Option<u64>,
}

impl<'a> ScenarioSampler<'a> {
    pub(crate) fn new(test: &'a Definition, settings: &Settings, goal: Goal) -> Self {
        let sizes = &test.settings;
        let is_free = sizes.threads.or(sizes.ops_per_thread).or(sizes.parallel_calls).is_none();
        let may_be_large = is_free && goal != Goal::CountFailures;
        Self {
            test,
            seed: settings.seed(),
            goal,
            drawn: 0,
            last: ScenarioData::default(),
            corpus: Corpus::default(),
            first_large: may_be_large.then(|| settings.first_late_case() + 5),
        }
    }
}

impl CaseSource for ScenarioSampler<'_> {
    fn next(&mut self, _: Option<Instant>) -> Result<Option<Case>, Mistake> {
        let index = self.drawn;
        self.drawn += 1;
        let is_due =
            |first, period| index.checked_sub(first).is_some_and(|it| it.is_multiple_of(period));
        let is_large = self.first_large.is_some_and(|first| is_due(first, LARGE_PERIOD));
        let sizing = match self.goal {
            Goal::CountFailures => Sizing::Uniform,
            _ if is_large => Sizing::Large,
            Goal::Check | Goal::ExpectFailure => Sizing::Growing(index),
        };
        for attempt in 0..MAX_EMPTY_SCENARIOS {
            let mut rng = Rng::seed_from_u64(mix(!mix(self.seed, index), attempt));
            let mut shape = shape::draw(self.test, sizing, &mut rng);
            let (is_growing, settings) = (sizing == Sizing::Growing(index), &self.test.settings);
            if is_growing && is_due(FIRST_MUTANT, MUTANT_PERIOD) {
                self.corpus.steer(self.test, &mut shape, &mut rng);
            } else if is_growing && settings.prefix.is_none() && is_due(FIRST_FILL, FILL_PERIOD) {
                shape.fill(self.test, &mut rng);
                if rng.random_ratio(2, 3) {
                    let is_parallel = settings.leaves_thread_lengths() && rng.random_ratio(2, 3);
                    shape.drain(is_parallel, self.test, &mut rng);
                }
            }
            self.last = generate(self.test, shape, rng)?;
            if !self.last.calls.is_empty() {
                return Ok(Some(Case { is_large, ..self.last.to_case(self.test) }));
            }
        }
        Err(mistake!("the run judged nothing: the sizes, roles and preconditions allow no call"))
    }

    fn learn(&mut self, tally: &Tally) {
        self.first_large.take_if(|_| tally.was_in_vain());
        self.corpus.add(&self.last, &tally.discoverers);
    }
}
