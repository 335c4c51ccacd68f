//! How large a scenario is, and which operations it favours.
//!
//! Most bugs need two to four calls, so scenarios start small, and the ceiling rises level by level.
//! A hard bug usually needs much of only one thing, so each dimension
//! is drawn on its own, and is more often small than large.
//!
//! Structures change their ways at sizes that are powers of two: a block is full, a buffer grows, a table
//! shrinks again. Random calls cancel out long before that, so some scenarios have long *runs* of one operation.

use crate::definition::{Count, Definition};
use crate::scenario::ScenarioCall;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use threadcheck_runtime::Rng;

/// The largest default size of each dimension, level by level.
type Ceilings = [usize; 8];

const THREADS: Ceilings = [2, 2, 3, 3, 4, 4, 4, 5];
const PER_THREAD: Ceilings = [1, 2, 2, 3, 3, 4, 4, 5];
const PREFIX: Ceilings = [1, 2, 3, 6, 12, 24, 48, 100];
const POSTFIX: Ceilings = [1, 2, 2, 2, 3, 3, 4, 4];

/// A run that fills the structure has about so many calls.
const FILLS: [usize; 8] = [8, 16, 32, 32, 64, 64, 64, 128];
/// The most calls of a prefix and a run that drains it. With the rest, a scenario then stays below 256 calls,
/// so that a test may count them in a `u8`.
pub(super) const LONGEST_BUILD_UP: usize = 200;

const SCENARIOS_PER_LEVEL: u64 = 16;
/// The highest level of the first scenarios. It is that of every scenario of a measurement, and of the prefix
/// and postfix of a large one.
const UNIFORM_LEVEL: usize = 3;
const LAST_LEVEL: usize = THREADS.len() - 1;

/// How sizes are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sizing {
    /// Small first, for the scenario with this number, and with a varying subset of operations.
    Growing(u64),
    /// As many threads and calls as ever.
    Large,
    /// Uniformly from the ranges, with all operations: for measurements.
    Uniform,
}

pub(super) struct Shape {
    /// The role of each thread.
    pub roles: Vec<usize>,
    pub prefix: Segment,
    pub threads: Vec<Segment>,
    pub postfix: Segment,
    /// The share of arguments that are derived from the seed of an earlier one.
    pub reuse_share: f64,
}

/// Calls that follow one another.
pub(super) struct Segment {
    pub calls: usize,
    /// Which operations it favours.
    pub favoured: Vec<bool>,
    /// The calls whose operations and argument seeds are tried first for its first calls.
    pub suggestions: Vec<Suggestion>,
}

#[derive(Clone, Copy)]
pub(super) struct Suggestion {
    pub operation: usize,
    pub seed: Option<u32>,
}

impl From<&ScenarioCall> for Suggestion {
    fn from(call: &ScenarioCall) -> Self {
        Self { operation: call.operation, seed: Some(call.argument.seed) }
    }
}

impl Segment {
    /// Adds a run after its suggestions.
    fn add_run(&mut self, operation: usize, calls: usize) {
        self.suggestions.extend(std::iter::repeat_n(Suggestion { operation, seed: None }, calls));
        self.calls += calls;
    }
}

/// The operations that a thread of this role may call again and again.
fn repeatable(test: &Definition, role: Option<usize>) -> impl Iterator<Item = usize> {
    (0..test.operations.len()).filter(move |&index| {
        let it = &test.operations[index];
        it.weight > 0 && !it.once && (role.is_none() || it.role.is_none() || it.role == role)
    })
}

impl Shape {
    /// Has the prefix fill the structure to around a power of two.
    pub(super) fn fill(&mut self, test: &Definition, rng: &mut Rng) {
        let size = FILLS[rng.random_range(0..FILLS.len())] + rng.random_range(0..4) - 1;
        // What puts something in mostly has an argument.
        let with_argument = |&index: &usize| test.operations[index].arguments.grow.is_some();
        let likely = repeatable(test, None).filter(with_argument).choose(rng);
        let likely = likely.filter(|_| rng.random_ratio(3, 4));
        if let Some(operation) = likely.or_else(|| repeatable(test, None).choose(rng)) {
            self.prefix.calls = 0;
            self.prefix.add_run(operation, size);
        }
    }

    /// Adds a run that may undo much of the prefix. On a thread, it may be followed by a call that fills
    /// again, and the other threads make few calls.
    pub(super) fn drain(&mut self, is_parallel: bool, test: &Definition, rng: &mut Rng) {
        let Some(filler) = self.prefix.suggestions.last().map(|it| it.operation) else { return };
        let thread = is_parallel.then(|| rng.random_range(0..self.threads.len()));
        let role = thread.map(|it| self.roles[it]);
        let Some(drainer) = repeatable(test, role).filter(|&it| it != filler).choose(rng) else {
            return;
        };
        let calls = rng.random_range(self.prefix.calls / 2..=self.prefix.calls);
        let calls = calls.min(LONGEST_BUILD_UP.saturating_sub(self.prefix.calls));
        let Some(thread) = thread else { return self.prefix.add_run(drainer, calls) };
        self.threads.iter_mut().for_each(|it| it.calls = it.calls.min(2));
        self.threads[thread].add_run(drainer, calls);
        if repeatable(test, role).any(|it| it == filler) && rng.random() {
            self.threads[thread].add_run(filler, 1);
        }
    }
}

struct ShapeSampler<'a> {
    test: &'a Definition,
    rng: &'a mut Rng,
    sizing: Sizing,
    /// Whether a range that the user gave is drawn from in full.
    full_ranges: bool,
}

impl ShapeSampler<'_> {
    fn ceiling(&mut self, ceilings: Ceilings) -> usize {
        let Sizing::Growing(index) = self.sizing else { return ceilings[UNIFORM_LEVEL] };
        let highest = if self.rng.random() { LAST_LEVEL } else { UNIFORM_LEVEL };
        ceilings[self.rng.random_range(
            0..=(UNIFORM_LEVEL as u64 + index / SCENARIOS_PER_LEVEL).min(highest as u64),
        ) as usize]
    }

    fn size(&mut self, set: Option<Count>, least: usize, most: usize) -> usize {
        self.rng.random_range(match set {
            Some(set) if self.full_ranges => set.least..=set.most,
            Some(set) => set.least..=most.clamp(set.least, set.most),
            None => least..=most,
        })
    }

    /// Happens so often, and never in a measurement.
    fn varies(&mut self, chance: f64) -> bool {
        self.sizing != Sizing::Uniform && self.rng.random_bool(chance)
    }

    /// Every operation, some of them, or one.
    fn favoured(&mut self, chance_of_one: f64) -> Vec<bool> {
        let operations = self.test.operations.len();
        if self.varies(chance_of_one) {
            let only = self.rng.random_range(0..operations);
            return (0..operations).map(|operation| operation == only).collect();
        }
        let all = !self.varies(0.4);
        (0..operations).map(|_| all || self.rng.random()).collect()
    }

    fn calls_per_thread(&mut self, threads: usize) -> Vec<usize> {
        if self.sizing == Sizing::Large {
            return vec![PER_THREAD[LAST_LEVEL]; threads];
        }
        let (settings, most) = (&self.test.settings, self.ceiling(PER_THREAD));
        if settings.parallel_calls.is_some() {
            let total = self.size(settings.parallel_calls, 0, threads * most);
            return (0..threads).map(|thread| (total + thread) / threads).collect();
        }
        (0..threads).map(|_| self.size(settings.ops_per_thread, 1, most)).collect()
    }
}

pub(super) fn draw(test: &Definition, sizing: Sizing, rng: &mut Rng) -> Shape {
    let settings = &test.settings;
    // A range that the user gave is meant to be used, even in a short search.
    let full_ranges = match sizing {
        Sizing::Growing(index) => index >= 8 && rng.random(),
        Sizing::Large | Sizing::Uniform => true,
    };
    let mut sampler = ShapeSampler { test, rng, sizing, full_ranges };
    let segment = |calls, favoured| Segment { calls, favoured, suggestions: Vec::new() };

    let most = sampler.ceiling(THREADS);
    let threads = if sizing == Sizing::Large {
        THREADS[LAST_LEVEL]
    } else {
        sampler.size(settings.threads, 2.max(most - 1), most)
    };
    let roles = draw_roles(test, threads, sampler.rng);
    let (favoured, one_operation_each) = (sampler.favoured(0.1), sampler.varies(0.2));
    let threads = sampler.calls_per_thread(roles.len()).into_iter();
    let threads = threads.map(|calls| {
        segment(calls, if one_operation_each { sampler.favoured(1.0) } else { favoured.clone() })
    });
    let threads = threads.collect();

    let most = sampler.ceiling(PREFIX);
    let prefix = segment(sampler.size(settings.prefix, 0, most), sampler.favoured(0.4));
    let (least, most) = (sampler.varies(0.6).into(), sampler.ceiling(POSTFIX));
    let postfix = segment(sampler.size(settings.postfix, least, most), vec![true; favoured.len()]);
    let reuse_share = if sampler.varies(0.5) { 0.6 } else { 0.0 };
    Shape { roles, prefix, threads, postfix, reuse_share }
}

/// Gives each role its fewest threads, then more at random until there are `threads`.
fn draw_roles(test: &Definition, threads: usize, rng: &mut Rng) -> Vec<usize> {
    let mut counts: Vec<usize> = test.roles.iter().map(|role| role.threads.least).collect();
    for _ in counts.iter().sum()..threads {
        let has_room = |role: &usize| counts[*role] < test.roles[*role].threads.most;
        let open: Vec<usize> = (0..counts.len()).filter(has_room).collect();
        let Some(&role) = open.choose(rng) else { break };
        counts[role] += 1;
    }
    counts.iter().enumerate().flat_map(|(role, &count)| std::iter::repeat_n(role, count)).collect()
}
