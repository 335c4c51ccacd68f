//! The random choices that scheduling needs, in forms that no version of rand can change.

use crate::{Rng, ThreadId, ThreadSet};
use rand::{Rng as _, SeedableRng};

/// A probability, as a threshold for a 32-bit draw.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chance(u64);

impl Chance {
    pub(crate) const fn of(probability: f64) -> Self {
        Self((probability * (1u64 << 32) as f64) as u64)
    }

    pub(crate) const fn of_each([a, b, c, d]: [f64; 4]) -> [Self; 4] {
        [Self::of(a), Self::of(b), Self::of(c), Self::of(d)]
    }
}

/// Trials with a fixed chance, drawn ahead so that it is known how many will fail.
#[derive(Clone, Copy, Default)]
pub(crate) struct Countdown {
    /// One over the logarithm of the chance to fail.
    scale: f32,
    pub(crate) failures_ahead: u32,
}

impl Countdown {
    pub(crate) fn new(probability: f32, dice: &mut Dice) -> Self {
        let logarithm = (1.0 - probability).ln();
        let scale = if logarithm < 0.0 { logarithm.recip() } else { f32::MIN };
        let mut countdown = Self { scale, failures_ahead: 0 };
        countdown.draw(dice);
        countdown
    }

    fn draw(&mut self, dice: &mut Dice) {
        const STEPS: u32 = 1 << 23;
        let uniform = (dice.below(STEPS) as f32 + 0.5) / STEPS as f32;
        self.failures_ahead = (uniform.ln() * self.scale) as u32;
    }

    #[inline(always)]
    pub(crate) fn happens(&mut self, dice: &mut Dice) -> bool {
        let happens = self.failures_ahead == 0;
        if happens {
            self.draw(dice)
        } else {
            self.failures_ahead -= 1
        }
        happens
    }

    pub(crate) fn skip(&mut self, trials: u32) {
        self.failures_ahead = self.failures_ahead.saturating_sub(trials);
    }
}

pub(crate) struct Dice(Rng);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Rng::seed_from_u64(seed))
    }

    #[inline(always)]
    pub(crate) fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number below `bound`. The bias is under `bound` in 2^32.
    #[inline(always)]
    pub(crate) fn below(&mut self, bound: u32) -> u32 {
        (((self.bits() >> 32) * bound as u64) >> 32) as u32
    }

    #[inline(always)]
    pub(crate) fn happens(&mut self, chance: Chance) -> bool {
        self.bits() >> 32 < chance.0
    }

    /// One of `threads`, which must not be empty.
    pub(crate) fn one_of(&mut self, threads: ThreadSet) -> ThreadId {
        let skipped = if threads.has_several() { self.below(threads.len() as u32) } else { 0 };
        threads.iter().nth(skipped as usize).expect("there is a thread to pick")
    }

    /// The number of trials up to and including the first success.
    pub(crate) fn trials_until(&mut self, probability: f64) -> u64 {
        if probability >= 1.0 {
            return 1;
        }
        if probability <= 0.0 {
            return u64::MAX;
        }
        let uniform = ((self.bits() >> 11) + 1) as f64 / (1u64 << 53) as f64;
        ((uniform.ln() / (-probability).ln_1p()) as u64).saturating_add(1)
    }
}

/// Hashes two words into one.
#[inline(always)]
pub(crate) const fn blend(a: u64, b: u64) -> u64 {
    let product = (a ^ 0x9e37_79b9_7f4a_7c15) as u128 * (b ^ 0xd1b5_4a32_d192_ed03) as u128;
    product as u64 ^ (product >> 64) as u64
}
