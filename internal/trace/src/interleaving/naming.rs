//! Gives memory the names that the source has for it, and letters where that has none.
//!
//! One name may stand for several places, as `node.next` does, and one place may have several names. Such
//! places are numbered: `to#1` and `from#1` are the same. A letter stands for one allocation, or for one
//! address outside all of them. Both are handed out in the order in which the reader meets them, and so are
//! the same in every process.

use crate::analysis::{Analysis, BlockAddress, Purpose, Trace};
use crate::{Step, StepKind};
use std::collections::{BTreeSet, HashMap, HashSet};

/// A number this close to an address that was accessed is taken for a pointer.
const NEARBY: u64 = 1 << 26;
const MOST_IN_LEGEND: usize = 4;

pub(super) struct Namer<'s, 'a> {
    trace: &'s Trace<'a>,
    /// The regions of `NEARBY` bytes in which something was accessed.
    regions: BTreeSet<u64>,
    /// Blocks that are shown at one address only, which then needs no offset.
    sole_address: HashMap<usize, Option<u64>>,
    letters: HashMap<BlockAddress, usize>,
    /// The first name of each place that has one.
    names: HashMap<BlockAddress, String>,
    ambiguous: HashSet<BlockAddress>,
    numbers: HashMap<BlockAddress, usize>,
}

/// The step that touched the memory which an entry is about, and what the source calls that there.
fn subject(analysis: &Analysis<'_>, entry: usize) -> Option<(usize, Option<String>)> {
    let trace = &analysis.trace;
    let (at, step) = (trace.entries[entry].focus, trace.focus(entry));
    let snippet = || trace.lookup.snippet(trace.source(step)?);
    let name = match trace.library_call(step) {
        Some(call) if call.is_about_lock() => {
            let taken = analysis.waits.acquisitions.get(&trace.entries[entry].first_part);
            return match taken {
                Some(&taken) => subject(analysis, taken),
                None => Some((trace.lock_of(entry).unwrap_or(at), call.written.subject.clone())),
            };
        }
        _ if step.address == 0 => return None,
        _ if matches!(step.action, StepKind::Allocate | StepKind::Free) => None,
        _ if matches!(step.action, StepKind::Wait | StepKind::Wake) => {
            snippet().and_then(|it| it.call("")?.subject)
        }
        _ if !step.action.is_access() => return None,
        Some(call) if call.purpose == Purpose::Access => call.written.subject.clone(),
        Some(call) if call.is_written => return None,
        // An operator, or a value that is dropped as it is overwritten.
        Some(_) => snippet().and_then(|it| it.place()),
        None if step.action.synchronises() => {
            snippet().and_then(|it| it.call(step.action.name())?.subject)
        }
        None => snippet().and_then(|it| it.place()),
    };
    Some((at, name))
}

impl<'s, 'a> Namer<'s, 'a> {
    /// A namer for these entries, which are all of the execution that `trace` is of.
    pub(super) fn new(
        trace: &'s Trace<'a>,
        mentioned: impl Iterator<Item = (&'s Analysis<'a>, usize)>,
    ) -> Self {
        let addresses = trace.steps.iter().map(|step| step.address).filter(|&it| it >= 1 << 32);
        let regions = addresses.map(|address| address / NEARBY).collect();
        let (sole_address, letters, names, ambiguous, numbers) = Default::default();
        let mut namer = Self { trace, regions, sole_address, letters, names, ambiguous, numbers };
        let mut places = HashMap::new();
        for (analysis, entry) in mentioned {
            let Some((at, name)) = subject(analysis, entry) else { continue };
            let (step, place) = (&trace.steps[at], namer.place(at));
            let pointers = values(step).into_iter().filter_map(|it| u64::try_from(it).ok());
            let lettered = name.is_none().then_some((step.address, Some(step.address)));
            for (address, sole) in pointers.map(|pointer| (pointer, None)).chain(lettered) {
                if let Some(block) = trace.blocks.locate(address, at).block {
                    let known = namer.sole_address.entry(block).or_insert(sole);
                    *known = known.filter(|_| *known == sole);
                }
            }
            let Some(name) = name else { continue };
            // A lock goes by the name of what it guards.
            let call = analysis.trace.library_call(analysis.trace.focus(entry));
            let is_lock = call.is_some_and(|call| call.is_about_lock());
            let namesake = *places.entry((name.clone(), is_lock)).or_insert(place);
            if *namer.names.entry(place).or_insert_with(|| name.clone()) != name
                || namesake != place
            {
                namer
                    .ambiguous
                    .extend([place].into_iter().chain((namesake != place).then_some(namesake)));
            }
        }
        namer
    }

    fn place(&self, at: usize) -> BlockAddress {
        self.trace.blocks.locate(self.trace.steps[at].address, at)
    }

    pub(super) fn knows_name(&self, analysis: &Analysis<'a>, entry: usize) -> bool {
        subject(analysis, entry).is_some_and(|(_, name)| name.is_some())
    }

    /// The name of what an entry acts on, if that is memory or a lock.
    pub(super) fn name(&mut self, analysis: &Analysis<'a>, entry: usize) -> Option<String> {
        let (at, name) = subject(analysis, entry)?;
        let (place, action) = (self.place(at), &self.trace.steps[at].action);
        let is_block = matches!(action, StepKind::Allocate | StepKind::Free);
        let Some(name) = name.or_else(|| self.names.get(&place).filter(|_| !is_block).cloned())
        else {
            return Some(self.location(place));
        };
        if !self.ambiguous.contains(&place) {
            return Some(name);
        }
        let next = self.numbers.len() + 1;
        Some(format!("{name}#{}", self.numbers.entry(place).or_insert(next)))
    }

    /// A value that the step at this index saw or wrote.
    pub(super) fn value(&mut self, value: u128, at: usize) -> String {
        let size = self.trace.steps[at].size;
        if let Ok(pointer @ 4096..) = u64::try_from(value) {
            let location = self.trace.blocks.locate(pointer, at);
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
        let start = location.block.map(|block| self.trace.steps[block].address);
        let start = start.unwrap_or(location.address);
        let next = self.letters.len();
        let number =
            *self.letters.entry(BlockAddress { address: start, ..location }).or_insert(next);
        let sole = location.block.and_then(|block| *self.sole_address.get(&block)?);
        letter(number) + &offset(if sole.is_some() { 0 } else { location.address - start })
    }

    /// What numbers mean, and if there is room where the blocks come from.
    pub(super) fn legend(&self, has_room: bool) -> Vec<(String, String)> {
        let blocks = self.letters.iter().filter_map(|(at, &number)| Some((number, at.block?)));
        let blocks: BTreeSet<(usize, usize)> = blocks.filter(|_| has_room).collect();
        let entry = |(number, block): (usize, usize)| {
            let step = &self.trace.steps[block];
            let place = self.trace.lookup.place(self.trace.source(step)?);
            let by = self.trace.lookup.call(step.call).filter(|call| call.is_shown());
            let by = by
                .map(|call| format!(" by {}", self.trace.lookup.mention(call)))
                .unwrap_or_default();
            Some((letter(number), format!("allocated{by} at {place}")))
        };
        let numbers = ("#".to_owned(), "names with the same number are the same memory".to_owned());
        let numbers = (!self.numbers.is_empty()).then_some(numbers);
        blocks.into_iter().filter_map(entry).take(MOST_IN_LEGEND).chain(numbers).collect()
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
