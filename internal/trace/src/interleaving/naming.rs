//! Gives memory names that are the same in every process: `A`, `B+8`, `&C`.
//!
//! A letter stands for one allocation, or for one address outside all of them. Letters are handed
//! out in the order in which the reader meets them.

use super::memory::{BlockAddress, Blocks};
use crate::lookup::Lookup;
use crate::wording::{bytes, clip, duration, harmless};
use crate::{Step, StepKind};
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

/// A number this close to an address that was accessed is taken for a pointer.
const NEARBY: u64 = 1 << 26;
const MOST_IN_LEGEND: usize = 8;

pub(super) struct Namer<'a> {
    lookup: &'a Lookup<'a>,
    blocks: &'a Blocks<'a>,
    /// The regions of `NEARBY` bytes in which something was accessed.
    regions: BTreeSet<u64>,
    /// Blocks that are shown at one address only, which then needs no offset.
    sole_address: HashMap<usize, Option<u64>>,
    letters: HashMap<BlockAddress, usize>,
    show_orderings: bool,
}

impl<'a> Namer<'a> {
    /// A namer for the steps at the indices `shown`.
    pub(super) fn new(
        lookup: &'a Lookup<'a>,
        blocks: &'a Blocks<'a>,
        shown: impl Iterator<Item = usize>,
        show_orderings: bool,
    ) -> Self {
        let steps = &lookup.record.steps;
        let addresses = steps.iter().map(|step| step.address).filter(|&address| address >= 1 << 32);
        let regions = addresses.map(|address| address / NEARBY).collect();
        let mut sole_address = HashMap::new();
        for at in shown {
            let pointers = values(&steps[at]).into_iter().filter_map(|it| u64::try_from(it).ok());
            let pointers = pointers.map(|pointer| (pointer, None));
            for (address, sole) in pointers.chain([(steps[at].address, Some(steps[at].address))]) {
                if let Some(block) = blocks.locate(address, at).block {
                    let known = sole_address.entry(block).or_insert(sole);
                    *known = known.filter(|_| *known == sole);
                }
            }
        }
        Namer { lookup, blocks, regions, sole_address, letters: HashMap::new(), show_orderings }
    }

    /// What the step at this index did, such as `load A → 0`.
    pub(super) fn describe(&mut self, at: usize) -> String {
        let step = &self.lookup.record.steps[at];
        let verb = match step.action.name() {
            name if name.starts_with("compare_exchange") => "CAS".to_owned(),
            name => harmless(&clip(name, 30)),
        };
        let place = match step.action {
            _ if step.address == 0 => String::new(),
            StepKind::Begin | StepKind::Fence { .. } | StepKind::Event { .. } => String::new(),
            _ => format!(" {}", self.location(self.blocks.locate(step.address, at))),
        };
        let mut value = |value| self.value(value, at);
        let text = match step.action {
            StepKind::Load { value: seen, .. } | StepKind::Read { value: Some(seen) } => {
                format!("{verb}{place} → {}", value(seen))
            }
            StepKind::Store { value: new, .. } | StepKind::Write { value: Some(new) } => {
                format!("{verb}{place} = {}", value(new))
            }
            StepKind::Update { old, new, .. } => {
                format!("{verb}{place}: {} → {}", value(old), value(new))
            }
            StepKind::FailedExchange { expected, found, .. } if expected == found => {
                format!("{verb}{place} fails spuriously")
            }
            StepKind::FailedExchange { found, .. } => {
                format!("{verb}{place} fails on {}", value(found))
            }
            StepKind::Allocate => format!("{verb}{place} ({})", bytes(step.size)),
            StepKind::Wait if !place.is_empty() => format!("wait on{place}"),
            StepKind::Sleep { nanoseconds: time @ 1.. } => {
                format!("sleep {}", duration(Duration::from_nanos(time)))
            }
            StepKind::Spawn { child } | StepKind::Join { child } => {
                format!("{verb} {}", self.lookup.thread(child))
            }
            StepKind::Event { ref text } => format!("log: {}", clip(text, 280)),
            StepKind::Io { ref text, .. } => harmless(&clip(text, 280)),
            StepKind::Poll { ref task, .. } => format!("{verb} {}", harmless(&clip(task, 280))),
            _ => format!("{verb}{place}"),
        };
        let is_fence = matches!(step.action, StepKind::Fence { .. });
        match step.action.ordering().filter(|_| self.show_orderings || is_fence) {
            Some(ordering) => format!("{text} ({ordering:?})"),
            None => text,
        }
    }

    /// A value that the step at this index saw or wrote.
    pub(super) fn value(&mut self, value: u128, at: usize) -> String {
        let size = self.lookup.record.steps[at].size;
        if let Ok(pointer @ 4096..) = u64::try_from(value) {
            let location = self.blocks.locate(pointer, at);
            if location.block.is_some() {
                return format!("&{}", self.location(location));
            }
            let region = pointer / NEARBY;
            if self.regions.range(region.saturating_sub(1)..=region + 1).next().is_some() {
                // The low bits of a pointer are often a tag.
                let name = self.location(BlockAddress { block: None, address: pointer & !7 });
                return format!("&{name}{}", offset(pointer & 7));
            }
        }
        let largest = if (4..=16).contains(&size) { u128::MAX >> (128 - 8 * size) } else { 0 };
        match largest.checked_sub(value) {
            _ if value < 1_000_000 => value.to_string(),
            Some(0) => "MAX".to_owned(),
            Some(below @ ..1_000) => format!("MAX-{below}"),
            _ => format!("{value:#x}"),
        }
    }

    fn location(&mut self, location: BlockAddress) -> String {
        let start = location.block.map(|block| self.lookup.record.steps[block].address);
        let start = start.unwrap_or(location.address);
        let next = self.letters.len();
        let number =
            *self.letters.entry(BlockAddress { address: start, ..location }).or_insert(next);
        let sole = location.block.and_then(|block| *self.sole_address.get(&block)?);
        letter(number) + &offset(if sole.is_some() { 0 } else { location.address - start })
    }

    /// Where the blocks come from, if there are several names to tell apart.
    pub(super) fn legend(&self) -> Vec<(String, String)> {
        let blocks = self.letters.iter().filter_map(|(at, &number)| Some((number, at.block?)));
        let blocks: BTreeSet<(usize, usize)> = blocks.filter(|_| self.letters.len() > 1).collect();
        let entry = |(number, block): (usize, usize)| {
            let step = &self.lookup.record.steps[block];
            let place = self.lookup.place(step.source.as_deref()?);
            let by = self.lookup.call(step.call).filter(|call| call.is_shown());
            let by =
                by.map(|call| format!(" by {}", self.lookup.mention(call))).unwrap_or_default();
            Some((letter(number), format!("allocated{by} at {place}")))
        };
        blocks.into_iter().filter_map(entry).take(MOST_IN_LEGEND).collect()
    }
}

fn values(step: &Step) -> Vec<u128> {
    match step.action {
        StepKind::Load { value, .. } | StepKind::Store { value, .. } => vec![value],
        StepKind::Read { value } | StepKind::Write { value } => value.into_iter().collect(),
        StepKind::Update { old, new, .. } => vec![old, new],
        StepKind::FailedExchange { found, .. } => vec![found],
        _ => Vec::new(),
    }
}

fn offset(bytes: u64) -> String {
    if bytes == 0 { String::new() } else { format!("+{bytes}") }
}

/// `A` to `Z`, then `A2`.
fn letter(number: usize) -> String {
    let letter = char::from(b'A' + (number % 26) as u8);
    if number < 26 { letter.to_string() } else { format!("{letter}{}", number / 26 + 1) }
}
