//! Picks the strategy and the intensity of each execution, and favours those that still give new schedules.
//!
//! With few preemptions, a strategy soon runs out of schedules for one scenario, and then only repeats
//! itself. So each pair is an arm of a bandit, whose weight grows with the share of its recent
//! executions that were new. None is ever left out for good.
//!
//! A search of many scenarios does not learn: there, few preemptions repeat often but find the most.
//!
//! The rule is our own. The usual ones settle on the best arm, and here every arm wears out.

use crate::{Hints, Rng};
use rand::RngExt;

/// How much one execution counts in the share.
const LEARNING_RATE: f32 = 1.0 / 16.0;
/// The weight of an arm that gives nothing new, where that of one which never repeats is 1.
const LEAST_WEIGHT: f32 = 1.0 / 32.0;
const REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Mix {
    /// For each arm, the share of its recent executions that were new.
    pub(super) new_shares: Vec<f32>,
    pub(super) picked: usize,
    /// Recent fingerprints, each at the index of its low bits. Losing one only makes a repeat seem new.
    seen: Vec<u32>,
}

impl Mix {
    pub(super) fn new(strategies: usize) -> Self {
        let new_shares = vec![1.0; strategies * Hints::INTENSITIES as usize];
        Self { new_shares, picked: 0, seen: Vec::new() }
    }

    /// Gives the index of a strategy, which is `favourite` if there is one, and an intensity.
    pub(super) fn pick(&mut self, favourite: Option<usize>, rng: &mut Rng) -> (usize, u32) {
        let intensities = Hints::INTENSITIES as usize;
        let arms = favourite.map(|it| it * intensities..(it + 1) * intensities);
        loop {
            self.picked = rng.random_range(arms.clone().unwrap_or(0..self.new_shares.len()));
            if rng.random::<f32>() < self.new_shares[self.picked].powi(8).max(LEAST_WEIGHT) {
                return (self.picked / intensities, (self.picked % intensities) as u32);
            }
        }
    }

    /// Hears the fingerprint of the last pick's execution.
    pub(super) fn observe(&mut self, fingerprint: u64) {
        self.seen.resize(REMEMBERED, 0);
        let (seen, check) =
            (&mut self.seen[fingerprint as usize % REMEMBERED], (fingerprint >> 32) as u32);
        let is_new = std::mem::replace(seen, check) != check;
        self.learn(is_new);
    }

    /// Hears whether that execution was new.
    pub(super) fn learn(&mut self, is_new: bool) {
        let share = &mut self.new_shares[self.picked];
        *share += LEARNING_RATE * (f32::from(is_new) - *share);
    }
}
