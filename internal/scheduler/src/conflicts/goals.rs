//! The orders of conflicting steps that a program could show, and whose turn it is.

use super::uses::Use;
use crate::hash::{WordTable, blend};
use crate::{Rng, Site};
use rand::RngExt;
use rand::seq::IndexedRandom;

const MOST_GOALS: usize = 2048;
/// A goal gets so many times fewer turns if both its steps only count. Those are mostly the reference
/// counts of std and of runtimes, whose order seldom matters.
const COST_OF_COUNTING: u32 = 4;
/// The same if a program has tasks and neither step is in one, so that both are the runtime's own.
const COST_OF_RUNTIME: u32 = 4;
/// The same if its step has seen that write already.
const COST_OF_SEEN: u32 = 2;
/// A goal is fresh until its tries have cost so much.
const FRESH_COST: u32 = 8;

/// An order to bring about: a step at `rival` comes before one at `held`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Goal {
    /// Where a thread is to wait.
    pub held: Site,
    /// Where another thread is to go ahead of it.
    pub rival: Site,
    /// A hash of the write that one of the two steps would then see, and of that step.
    pub reads_from: u64,
    /// Whether some execution has had that.
    pub is_seen: bool,
    /// The threads that came to `held`, one bit for each id modulo 64.
    pub threads: u64,
    /// The fewest and the most times that one had passed it before, when it came to the rival's location.
    pub passes: (u32, u32),
    /// Whether both steps only add to a number or take from it.
    pub only_counts: bool,
    /// Whether either is in the poll of a task.
    pub is_in_task: bool,
    /// How many executions have held a thread at that site.
    pub tries: u32,
}

impl Goal {
    pub(super) fn between(held: &Use, rival: &Use) -> Self {
        let (write, step) =
            if held.writes { (held.first_saw, rival.site) } else { (rival.site, held.site) };
        Self {
            held: held.site,
            rival: rival.site,
            reads_from: blend(write.0, step.0),
            threads: held.threads,
            passes: held.passes,
            only_counts: held.counts && rival.counts,
            is_in_task: held.is_in_task || rival.is_in_task,
            ..Self::default()
        }
    }
}

#[derive(Default)]
pub(crate) struct Goals {
    all: Vec<Goal>,
    /// By both sites.
    indices: WordTable<Option<usize>>,
    has_tasks: bool,
}

impl Goals {
    pub(super) fn all(&self) -> &[Goal] {
        &self.all
    }

    pub(super) fn replace(&mut self, goals: &[Goal]) {
        self.all.clear();
        self.indices.clear();
        self.has_tasks = false;
        goals.iter().for_each(|&goal| self.add(goal));
    }

    pub(super) fn add(&mut self, goal: Goal) {
        self.has_tasks |= goal.is_in_task;
        match self.indices.at(blend(goal.held.0, goal.rival.0)) {
            Some(index) => {
                let old = &mut self.all[*index];
                old.threads = goal.threads;
                old.passes = (old.passes.0.min(goal.passes.0), old.passes.1.max(goal.passes.1));
            }
            index if self.all.len() < MOST_GOALS => {
                *index = Some(self.all.len());
                self.all.push(goal);
            }
            None => {}
        }
    }

    pub(super) fn note_seen(&mut self, mut is_seen: impl FnMut(u64) -> bool) {
        self.all
            .iter_mut()
            .for_each(|goal| goal.is_seen = goal.is_seen || is_seen(goal.reads_from));
    }

    fn cost(&self, goal: &Goal) -> u32 {
        let factors = [
            (goal.only_counts, COST_OF_COUNTING),
            (self.has_tasks && !goal.is_in_task, COST_OF_RUNTIME),
            (goal.is_seen, COST_OF_SEEN),
        ];
        factors.iter().filter(|it| it.0).map(|it| it.1).product()
    }

    /// Whether some goal has had few tries.
    pub(crate) fn has_fresh(&self) -> bool {
        self.all.iter().any(|goal| goal.tries.saturating_mul(self.cost(goal)) < FRESH_COST)
    }

    /// The goal whose turn it is. Each gets turns in inverse proportion to its cost.
    pub(crate) fn take(&mut self, rng: &mut Rng) -> Option<Goal> {
        let due = |goal: &Goal| (2 * u64::from(goal.tries) + 1) * u64::from(self.cost(goal));
        let chosen = *self.all.iter().min_by_key(|goal| (due(goal), rng.random::<u32>()))?;
        // While a thread is held, every rival has its chance.
        let alike = self.all.iter_mut().filter(|goal| goal.held == chosen.held);
        alike.for_each(|goal| goal.tries = goal.tries.saturating_add(1));
        Some(chosen)
    }

    /// A random goal to go with this one. It mostly holds other threads.
    pub(crate) fn companion_of(&self, first: &Goal, rng: &mut Rng) -> Option<Goal> {
        let weight = |goal: &Goal| {
            let likelihood = if goal.threads & !first.threads == 0 { 1.0 } else { 4.0 };
            f32::from(goal.held != first.held) * likelihood / self.cost(goal) as f32
        };
        self.all.choose_weighted(rng, weight).ok().copied()
    }
}
