//! Going back to calls that reached new code.
//!
//! Rare code, such as a resize, is usually first reached in a long prefix, where nothing can race
//! with it. One kind of mutant makes the same calls up to there, and then forks. Another keeps the prefix and
//! that call's thread, and varies the rest. Each is only a set of suggestions to the generator, so it obeys
//! the same rules as any scenario.

use super::shape::{LONGEST_BUILD_UP, Segment, Shape, Suggestion};
use crate::definition::Definition;
use crate::scenario::{Label, ScenarioCall, ScenarioData, Section};
use rand::RngExt;
use threadcheck_runtime::Rng;

const MAX_DISCOVERIES: usize = 256;
/// One so long may have filled the structure.
const LONG_PREFIX: usize = 16;

/// A call that did something new, in its scenario.
struct Discovery {
    scenario: ScenarioData,
    call: usize,
    mutants: u32,
}

#[derive(Default)]
pub(super) struct Corpus {
    discoveries: Vec<Discovery>,
}

impl Corpus {
    pub(super) fn add(&mut self, scenario: &ScenarioData, labels: &[u32]) {
        for (call, it) in scenario.calls.iter().enumerate() {
            if labels.contains(&Label::of_call(it.id).0) {
                if self.discoveries.len() == MAX_DISCOVERIES {
                    self.discoveries.remove(0);
                }
                self.discoveries.push(Discovery { scenario: scenario.clone(), call, mutants: 0 });
            }
        }
    }

    /// Steers a fresh shape towards a discovery.
    pub(super) fn steer(&mut self, test: &Definition, shape: &mut Shape, rng: &mut Rng) {
        // The later a discovery was found, the rarer is what it does: it gets the first turn, and more.
        let count = self.discoveries.len() as u32;
        let rank = |(age, discovery): &(u32, &mut Discovery)| {
            u64::from(discovery.mutants + 1) * u64::from(4 * age + count)
        };
        let Some((_, discovery)) = (0..).zip(self.discoveries.iter_mut().rev()).min_by_key(rank)
        else {
            return;
        };
        discovery.mutants += 1;
        let is_free = test.settings.leaves_thread_lengths();
        let is_parallel = discovery.scenario.calls[discovery.call].section == Section::Parallel;
        let has_room = discovery.scenario.calls.len() <= LONGEST_BUILD_UP;
        if is_free && is_parallel && has_room && rng.random() {
            return discovery.vary_others(shape, rng);
        }
        discovery.fork_at_call(test, shape, rng);
        if is_free && shape.prefix.calls >= LONG_PREFIX && rng.random() {
            shape.drain(true, test, rng);
        }
    }
}

impl Discovery {
    /// This call's thread goes on differently after it, and each other thread may be new.
    fn vary_others(&self, shape: &mut Shape, rng: &mut Rng) {
        let (ScenarioData { roles, calls, .. }, discovery) =
            (&self.scenario, &self.scenario.calls[self.call]);
        let keep = |calls: Vec<&ScenarioCall>, more: usize, favoured: &[bool]| Segment {
            calls: calls.len() + more,
            favoured: vec![true; favoured.len()],
            suggestions: calls.into_iter().map(Suggestion::from).collect(),
        };
        let favoured = shape.prefix.favoured.clone();
        let prefix = calls.iter().filter(|it| it.section == Section::Prefix);
        shape.prefix = keep(prefix.collect(), 0, &favoured);
        let threads = (0..roles.len()).map(|thread| {
            let own = self.scenario.parallel().filter(|it| it.thread == thread);
            match thread == discovery.thread {
                true => {
                    let own = own.filter(|it| it.id <= discovery.id).collect();
                    keep(own, rng.random_range(0..=3), &favoured)
                }
                false if rng.random() => keep(own.collect(), 0, &favoured),
                false => keep(Vec::new(), rng.random_range(1..=2), &favoured),
            }
        });
        (shape.threads, shape.roles) = (threads.collect(), roles.clone());
    }

    /// The calls before this one become the prefix, and this one starts a thread.
    fn fork_at_call(&self, test: &Definition, shape: &mut Shape, rng: &mut Rng) {
        let (calls, discovery) = (&self.scenario.calls, &self.scenario.calls[self.call]);
        // The race may need the calls just before it on a thread too.
        let moved = [0, 0, 1, 2][rng.random_range(0..4)].min(self.call);
        let (before, suggestions) = calls[..=self.call].split_at(self.call - moved);
        let limits = test.settings.prefix.unwrap_or((0..=LONGEST_BUILD_UP).into());
        shape.prefix.calls = before.len().clamp(limits.least, limits.most);
        shape.prefix.suggestions = before.iter().map(Suggestion::from).collect();

        let role = self.scenario.roles[discovery.thread];
        let thread = shape.roles.iter().position(|&it| it == role).unwrap_or(0);
        let segment = &mut shape.threads[thread];
        if test.settings.leaves_thread_lengths() {
            segment.calls = segment.calls.max(suggestions.len());
        }
        segment.suggestions = suggestions.iter().map(Suggestion::from).collect();
    }
}
