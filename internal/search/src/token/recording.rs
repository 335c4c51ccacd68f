//! What a token holds of an execution in a fresh process: enough to repeat it exactly, and to notice
//! where a replay does not.

use crate::hash::{self, mix};
use threadcheck_runtime::ClockOrigin;
use threadcheck_trace::{Step, count};

/// They divide the steps evenly. Each takes one byte, and also covers those before it.
const CHECKPOINTS: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recording {
    pub clock_origin: ClockOrigin,
    /// How many steps it had. It is zero if they went with a process that crashed.
    steps: usize,
    checkpoints: Vec<u64>,
}

/// Where each checkpoint of so many steps lies.
fn positions(steps: usize) -> impl Iterator<Item = usize> {
    let checkpoints = CHECKPOINTS.min(steps);
    (1..=checkpoints)
        .map(move |index| (steps as u128 * index as u128 / checkpoints as u128) as usize)
}

/// A hash of who did what. Lines and values are left out, so that moving code does not change it.
fn checkpoints(steps: &[Step], recorded: usize) -> impl Iterator<Item = Option<u64>> {
    let kind =
        |step: &Step| format!("{:?}", step.action).split([' ', '(']).take(1).collect::<String>();
    let add =
        move |sum, step: &Step| mix(mix(sum, step.thread.0.into()), hash::of_texts([kind(step)]));
    positions(recorded).scan((0, 0), move |(start, sum), end| {
        let stretch = steps.get(std::mem::replace(start, end)..end);
        *sum = stretch.unwrap_or_default().iter().fold(*sum, add);
        Some(stretch.map(|_| *sum & 0x7f))
    })
}

impl Recording {
    pub(crate) fn new(clock_origin: ClockOrigin, steps: &[Step]) -> Self {
        Self {
            clock_origin,
            steps: steps.len(),
            checkpoints: checkpoints(steps, steps.len()).flatten().collect(),
        }
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u64> {
        let ClockOrigin { monotonic, wall } = self.clock_origin;
        [monotonic, wall, self.steps as u64].into_iter().chain(self.checkpoints.iter().copied())
    }

    pub(super) fn read(numbers: &[u64]) -> Option<Self> {
        const LATEST_SECOND: u64 = 1 << 40;
        let (&[monotonic, wall, steps], checkpoints) = numbers.split_first_chunk()?;
        let (clock_origin, steps) = (ClockOrigin { monotonic, wall }, steps.try_into().ok()?);
        let is_sound =
            monotonic.max(wall) < LATEST_SECOND && checkpoints.len() == positions(steps).count();
        is_sound.then(|| Self { clock_origin, steps, checkpoints: checkpoints.to_vec() })
    }

    /// Says where these steps part from the recorded ones, if they do.
    pub(crate) fn departure(&self, steps: &[Step]) -> Option<String> {
        let pairs = checkpoints(steps, self.steps).zip(&self.checkpoints);
        let agreed = pairs.take_while(|&(ours, &theirs)| ours == Some(theirs)).count();
        if self.steps == 0 || (agreed == self.checkpoints.len() && steps.len() == self.steps) {
            return None;
        }
        let step = positions(self.steps).take(agreed).last().unwrap_or(0);
        let (before, after) = steps.split_at(step);
        let is_users = |step: &&Step| {
            step.source.as_ref().is_some_and(|it| !threadcheck_runtime::is_downloaded(&it.file))
        };
        let near = after.iter().find(is_users).or_else(|| before.iter().rfind(is_users));
        let near = near
            .and_then(|it| it.source.as_ref())
            .map(|it| format!(", near {}:{}", it.file, it.line));
        Some(format!(
            "departed from its recording soon after step {step} of the {}{}",
            count(self.steps, "recorded step"),
            near.unwrap_or_default()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use threadcheck_trace::ThreadNumber;

    fn steps(threads: impl Iterator<Item = u32>) -> Vec<Step> {
        threads.map(|thread| Step { thread: ThreadNumber(thread), ..Step::default() }).collect()
    }

    #[test]
    fn a_departure_is_placed_at_the_last_checkpoint_before_it() {
        let recorded = steps(0..240);
        let recording = Recording::new(ClockOrigin { monotonic: 1, wall: 2 }, &recorded);
        assert_eq!(
            Recording::read(&Vec::from_iter(recording.numbers())).as_ref(),
            Some(&recording)
        );
        assert_eq!(recording.departure(&recorded), None);
        for (other, step) in
            [(steps((0..95).chain(100..245)), 90), (steps(0..45), 40), (steps(0..241), 240)]
        {
            let departure = recording.departure(&other).unwrap();
            assert!(departure.contains(&format!("after step {step} of the 240")), "{departure}");
        }
    }
}
