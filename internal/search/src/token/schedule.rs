//! A schedule as numbers: one for its variation, and five for each decision.

use super::Numbers;
use threadcheck_runtime::{
    MAX_THREADS, Pick, Place, Schedule, ScheduleDecision, ThreadId, Variation, blend,
};

/// The bits above those of the spin limit.
const WAITS_FOR_WORK: u32 = 2 + u32::BITS;
const TRIES_WEAK_MEMORY: u32 = WAITS_FOR_WORK + 1;

pub(crate) fn of_variation(variation: Variation) -> u64 {
    u64::from(variation.tries_weak_memory) << TRIES_WEAK_MEMORY
        | u64::from(variation.waits_for_work) << WAITS_FOR_WORK
        | u64::from(variation.spin_limit) << 2
        | u64::from(variation.sees_panic_count) << 1
        | u64::from(variation.reuses_addresses)
}

pub(crate) fn of_decision(&ScheduleDecision { place, pick }: &ScheduleDecision) -> [u64; 5] {
    let number = |thread: ThreadId| thread.index() as u64;
    let pick = match pick {
        Pick::Preempt(thread) => 3 * number(thread),
        Pick::Continue(thread) => 3 * number(thread) + 1,
        Pick::Value(value) => 3 * u64::from(value) + 2,
    };
    // Each count is small, or all ones.
    let [steps, points] = [place.steps, place.points].map(|count| count.wrapping_add(1).into());
    [number(place.thread), place.label.into(), steps, points, pick]
}

pub(crate) fn numbers(schedule: &Schedule) -> impl Iterator<Item = u64> {
    [of_variation(schedule.variation)]
        .into_iter()
        .chain(schedule.decisions.iter().flat_map(of_decision))
}

pub(crate) fn read(numbers: &[u64]) -> Option<Schedule> {
    let (&first, rest) = numbers.split_first()?;
    let bit = |index: u32| first >> index & 1 == 1;
    let variation = Variation {
        reuses_addresses: bit(0),
        sees_panic_count: bit(1),
        spin_limit: (first >> 2) as u32,
        waits_for_work: bit(WAITS_FOR_WORK),
        tries_weak_memory: bit(TRIES_WEAK_MEMORY),
    };
    (variation.spin_limit > 0 && of_variation(variation) == first).then_some(())?;
    let decisions =
        rest.chunks(5).map(|it| read_decision(&mut Numbers(it))).collect::<Option<_>>()?;
    Some(Schedule { variation, decisions, sites: 0 })
}

/// Version 1 has the number of decisions first. Its variation follows from the execution's seed.
pub(super) fn read_version_1(numbers: &[u64], seed: u64) -> Option<Schedule> {
    let bits = blend(seed, 0);
    let spin_limit = [4, 4, 4, 4, 4, 32, 32, 256][(bits >> 4 & 7) as usize];
    let variation = Variation {
        reuses_addresses: bits >> 2 & 3 == 0,
        spin_limit,
        sees_panic_count: true,
        ..Variation::default()
    };
    Some(Schedule { variation, decisions: Numbers(numbers).list(read_decision)?, sites: 0 })
}

fn read_decision(numbers: &mut Numbers<'_>) -> Option<ScheduleDecision> {
    let thread_id = |index: usize| (index < MAX_THREADS).then(|| ThreadId::new(index));
    let (thread, label) = (thread_id(numbers.take()?)?, numbers.take()?);
    let mut count = || numbers.take::<u32>().map(|count| count.wrapping_sub(1));
    let place = Place { thread, label, steps: count()?, points: count()? };
    let pick: usize = numbers.take()?;
    let pick = match pick % 3 {
        0 => Pick::Preempt(thread_id(pick / 3)?),
        1 => Pick::Continue(thread_id(pick / 3)?),
        _ => Pick::Value((pick / 3).try_into().ok()?),
    };
    Some(ScheduleDecision { place, pick })
}
