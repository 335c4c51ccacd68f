//! Decides which test runs next, and with which seed.

use super::shard::Seeds;
use super::summary::FailureGroup;
use crate::suite::SuiteTest;

/// One run of one test.
pub(super) struct RunPlan<'a> {
    index: usize,
    pub(super) test: &'a SuiteTest,
    /// How many seeds the test has had before.
    pub(super) round: u64,
    pub(super) seed: u64,
    pub(super) is_isolated: bool,
    /// The crash that this run repeats in order to shrink it.
    pub(super) crash: Option<FailureGroup>,
}

/// Whether to run a test again. The later outranks the earlier.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Repetition {
    /// The test runs once, and not beside itself, until it shows that it has a search.
    #[default]
    Unknown,
    Useful,
    /// Another seed would change nothing.
    Useless,
}

#[derive(Clone, Default)]
struct QueueEntry {
    repetition: Repetition,
    rounds: u64,
    has_crashed: bool,
}

pub(super) struct TestQueue<'a> {
    tests: &'a [SuiteTest],
    entries: Vec<QueueEntry>,
    seeds: Seeds,
    most_rounds: u64,
    repeats: Vec<RunPlan<'a>>,
}

impl<'a> TestQueue<'a> {
    pub(super) fn new(tests: &'a [SuiteTest], seeds: Seeds, most_rounds: u64) -> Self {
        let entries = vec![QueueEntry::default(); tests.len()];
        Self { tests, entries, seeds, most_rounds, repeats: Vec::new() }
    }

    /// The repeat of a crash, or else a run of the test that has had the fewest.
    pub(super) fn next(&mut self) -> Option<RunPlan<'a>> {
        if let Some(plan) = self.repeats.pop() {
            return Some(plan);
        }
        let (index, entry) = (self.entries.iter_mut().enumerate())
            .filter(|(_, entry)| entry.rounds == 0 || entry.repetition == Repetition::Useful)
            .filter(|(_, entry)| entry.rounds < self.most_rounds)
            .min_by_key(|(_, entry)| entry.rounds)?;
        let (test, round, is_isolated) = (&self.tests[index], entry.rounds, entry.has_crashed);
        entry.rounds += 1;
        let seed = self.seeds.of_round(round);
        Some(RunPlan { index, test, round, seed, is_isolated, crash: None })
    }

    pub(super) fn active_tests(&self) -> usize {
        self.entries.iter().filter(|entry| entry.repetition != Repetition::Useless).count()
    }

    pub(super) fn tests_not_reached(&self) -> usize {
        self.entries.iter().filter(|entry| entry.rounds == 0).count()
    }

    pub(super) fn note(&mut self, plan: &RunPlan<'_>, repetition: Repetition) {
        let entry = &mut self.entries[plan.index];
        entry.repetition = entry.repetition.max(repetition);
    }

    /// Has this run made again in isolation, as all the test's later ones will be.
    pub(super) fn repeat_isolated(&mut self, plan: RunPlan<'a>, crash: FailureGroup) {
        self.entries[plan.index].has_crashed = true;
        self.repeats.push(RunPlan { is_isolated: true, crash: Some(crash), ..plan });
    }

    /// The crashes that there was no time to shrink.
    pub(super) fn take_unrepeated_crashes(&mut self) -> Vec<FailureGroup> {
        self.repeats.drain(..).filter_map(|plan| plan.crash).collect()
    }
}
