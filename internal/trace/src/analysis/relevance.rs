//! Ranks each entry by how much it says about the failure.
//!
//! Its first rank comes from whether other threads touch the same memory, which is the dependence relation
//! of partial-order reduction. Repeated reads then go down. The causes and all else on their memory, the
//! last steps of a stuck thread and the accesses that the problem names go up.

use super::cause::{Cause, first_panic};
use super::entries::Trace;
use super::library::Purpose;
use super::memory::SharingLevel;
use super::waits::Standstill;
use crate::record::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::discriminant;

/// From least to most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relevance {
    /// A plain access to unshared memory, or the start of a call.
    Noise,
    /// An atomic operation on unshared memory, a fence, an allocation, a repeated read.
    Private,
    Shared,
    Conflicting,
    /// Blocking, spawning, input and output, a logged event, or a write to the memory of a cause.
    Notable,
    /// A conflict next to a cause, or the last look that a failing call took.
    Related,
    /// A stale load or a spurious failure, of which a long execution may have thousands.
    Anomaly,
    /// One side of a race, or the taking of a lock that is waited for.
    Cause,
    /// What the failure itself points at.
    Fault,
}

pub(super) fn ranks(
    trace: &Trace<'_>,
    causes: &[Cause],
    stuck: &BTreeMap<Actor, Standstill>,
) -> Vec<Relevance> {
    let mut ranks = Vec::from_iter((0..trace.entries.len()).map(|entry| first_rank(trace, entry)));
    let variable = |entry: usize| trace.sharing.variables[trace.entries[entry].focus];
    let racing = BTreeSet::from_iter(causes.iter().flat_map(Cause::entries).map(variable));
    for entry in (0..ranks.len()).filter(|&it| variable(it) != 0 && racing.contains(&variable(it)))
    {
        if ranks[entry] >= Relevance::Shared && trace.focus(entry).action.disturbs() {
            ranks[entry] = ranks[entry].max(Relevance::Notable);
        }
    }
    demote_repeated_reads(trace, &mut ranks);
    let panic = mark_the_panic(trace, &mut ranks);
    let related = causes.last().into_iter().flat_map(|cause| cause.related.iter().copied());
    for entry in related.chain(last_look(trace, panic).into_iter().flatten()) {
        ranks[entry] = ranks[entry].max(Relevance::Related);
    }
    let holders = stuck.values().flat_map(|it| it.holders.iter().copied());
    for entry in causes
        .iter()
        .flat_map(Cause::entries)
        .chain(holders)
        .chain(last_stale_read(trace).into_iter().flatten())
    {
        ranks[entry] = ranks[entry].max(Relevance::Cause);
    }
    let accesses = trace.lookup.record.problem.accesses().into_iter();
    let accesses = accesses.filter(|access| access.action != StepKind::Allocate);
    for entry in accesses.filter_map(|access| trace.entry_of(find(trace.steps, access)?)) {
        ranks[entry] = Relevance::Fault;
    }
    let mut own = BTreeMap::from_iter(stuck.keys().map(|&actor| (actor, Vec::new())));
    for entry in (0..ranks.len()).filter(|&it| trace.focus(it).action != StepKind::Begin) {
        let actor = trace.focus(entry).actor();
        own.entry(actor)
            .and_modify(|own| own.extend((entry <= stuck[&actor].entry).then_some(entry)));
    }
    own.values().for_each(|own| promote_the_last_steps(trace, &mut ranks, own));
    ranks
}

fn first_rank(trace: &Trace<'_>, index: usize) -> Relevance {
    use StepKind::*;
    let (entry, step) = (&trace.entries[index], trace.focus(index));
    let is_bookkeeping = trace.scope.cut(step.frame).is_bookkeeping();
    // The rest of a call that has been told.
    let is_rest =
        entry.first_part != index && trace.is_notable(trace.entries[entry.first_part].focus);
    match (&step.action, trace.sharing.levels[entry.focus]) {
        _ if step.missed.is_some() => Relevance::Anomaly,
        // A spurious failure. Wider values may differ in the bits that were not kept.
        (FailedExchange { expected, found, .. }, _) if expected == found && step.size <= 8 => {
            Relevance::Anomaly
        }
        (Event { .. }, _) => Relevance::Notable,
        _ if entry.panics => Relevance::Shared,
        (Io { .. }, _) if !step.action.moves_data() => Relevance::Private,
        (Sleep { .. } | Spawn { .. } | Allocate, _) if trace.is_notable(entry.focus) => {
            Relevance::Shared
        }
        _ if trace.is_notable(entry.focus) || entry.waits => Relevance::Conflicting,
        (Begin, _) => Relevance::Noise,
        (_, SharingLevel::Shared | SharingLevel::Conflicting) if is_incidental(trace, index) => {
            Relevance::Private
        }
        (_, SharingLevel::Private) if is_rest || is_bookkeeping => Relevance::Noise,
        (Read { .. } | Write { .. }, SharingLevel::Private) => Relevance::Noise,
        (Wake | Yield, SharingLevel::Private) | (_, SharingLevel::Shared) => Relevance::Shared,
        (_, SharingLevel::Private) => Relevance::Private,
        (_, SharingLevel::Conflicting) => Relevance::Conflicting,
    }
}

/// Whether an entry on shared memory only sets that up, tidies it away, or has yet to do anything.
fn is_incidental(trace: &Trace<'_>, index: usize) -> bool {
    let (entry, step) = (&trace.entries[index], trace.focus(index));
    let call = trace.library_call(step).filter(|call| call.purpose == Purpose::Other);
    trace.sharing.is_initialisation(trace.steps, entry.focus)
        || (step.action == StepKind::Free
            && !matches!(
                trace.lookup.record.problem,
                Problem::UseAfterFree { .. } | Problem::Leak(_)
            ))
        || call.is_some_and(|call| ["drop", "clone"].contains(&&*call.written.name))
        || (entry.goes_on && !step.action.disturbs())
}

/// What its thread does after a panic is only unwinding.
fn mark_the_panic(trace: &Trace<'_>, ranks: &mut [Relevance]) -> Option<usize> {
    let panic = first_panic(trace)?;
    ranks[panic] = Relevance::Fault;
    for entry in
        (panic + 1..ranks.len()).filter(|&it| trace.focus(it).owner() == trace.focus(panic).owner())
    {
        ranks[entry] = ranks[entry].min(Relevance::Private);
    }
    Some(panic)
}

/// The last read of another's write before a panic or a wrong result, and that write.
fn last_look(trace: &Trace<'_>, panic: Option<usize>) -> Option<[usize; 2]> {
    let is_blamed = |&it: &usize| {
        trace.lookup.call_of(trace.focus(it)).is_some_and(|it| trace.lookup.blames(it))
    };
    let end = panic.or_else(|| (0..trace.entries.len()).rfind(is_blamed))?;
    let is_look = |&entry: &usize| {
        let (step, at) = (trace.focus(entry), trace.entries[entry].focus);
        step.owner() == trace.focus(end).owner()
            && trace.sharing.levels[at] == SharingLevel::Conflicting
            && !step.action.disturbs()
    };
    let look = (0..=end).rfind(is_look)?;
    Some([look, write_before(trace, look, |_| true)?])
}

/// The last stale read, and the store that it missed.
fn last_stale_read(trace: &Trace<'_>) -> Option<Vec<usize>> {
    let read = (0..trace.entries.len()).rfind(|&it| trace.focus(it).missed.is_some())?;
    let missed = trace.focus(read).missed.as_ref()?;
    Some(
        [read]
            .into_iter()
            .chain(write_before(trace, read, |it| it.thread == missed.thread))
            .collect(),
    )
}

fn write_before(
    trace: &Trace<'_>,
    read: usize,
    is_wanted: impl Fn(&Step) -> bool,
) -> Option<usize> {
    let (read, earlier) = (trace.focus(read), &trace.steps[..trace.entries[read].focus]);
    trace.entry_of(
        earlier
            .iter()
            .rposition(|it| it.address == read.address && it.action.writes() && is_wanted(it))?,
    )
}

/// Without a switch in between, reading what was just read or written tells nothing new.
fn demote_repeated_reads(trace: &Trace<'_>, ranks: &mut [Relevance]) {
    use StepKind::*;
    // By address, the value that this run has seen or written.
    let mut known = BTreeMap::new();
    for (entry, rank) in ranks.iter_mut().enumerate() {
        let step = trace.focus(entry);
        if entry > 0 && trace.focus(entry - 1).owner() != step.owner() {
            known.clear();
        }
        match step.action {
            _ if *rank < Relevance::Shared || trace.entries[entry].steps.len() > 1 => {}
            Load { value, .. } | Read { value: Some(value) } => {
                let is_known = known.insert(step.address, value) == Some(value);
                if is_known && *rank < Relevance::Anomaly {
                    *rank = Relevance::Private;
                }
            }
            Store { value, .. } | Update { new: value, .. } | Write { value: Some(value) } => {
                known.insert(step.address, value);
            }
            Write { value: None } => _ = known.remove(&step.address),
            _ => {}
        }
    }
}

/// The last step that fits an access.
fn find(steps: &[Step], access: &RecordedAccess) -> Option<usize> {
    steps.iter().rposition(|step| {
        step.thread == access.spot.thread
            && discriminant(&step.action) == discriminant(&access.action)
            && (access.address == 0 || step.address == access.address)
            && (access.spot.call.is_none() || step.call == access.spot.call)
            && (access.spot.source.is_none() || step.source == access.spot.source)
    })
}

/// Where a stuck thread waits, or the loop that it spins in, matters even if nothing is shared.
fn promote_the_last_steps(trace: &Trace<'_>, ranks: &mut [Relevance], own: &[usize]) {
    const RECENT: usize = 100;
    let Some(&last) = own.last() else { return };
    let key = |entry: usize| {
        let step = trace.focus(entry);
        (step.call, step.address, &step.source)
    };
    // A loop of plain reads alone is a spin on a volatile.
    let recent = &own[own.len().saturating_sub(RECENT)..];
    let top = recent.iter().map(|&it| ranks[it]).fold(Relevance::Noise, Relevance::max);
    let mut rounds = HashMap::<_, usize>::new();
    for &entry in recent.iter().filter(|&&it| ranks[it] >= top.min(Relevance::Private)) {
        *rounds.entry(key(entry)).or_default() += 1;
    }
    let looping = |entry: usize| rounds.get(&key(entry)).is_some_and(|&rounds| rounds >= 4);
    let is_blocked =
        matches!(trace.lookup.record.problem, Problem::Deadlock(_) | Problem::LostWakeUp(_));
    if is_blocked || trace.entries[last].waits || !recent.iter().any(|&it| looping(it)) {
        let step = trace.focus(last);
        if !is_blocked || step.action.synchronises() || trace.library_call(step).is_some() {
            ranks[last] = Relevance::Fault;
        }
        // What it looked at just before made it decide to wait.
        let looks = recent.iter().rev().filter(|&&it| trace.focus(it).action.ordering().is_some());
        for &entry in Vec::from_iter(looks.filter(|&&it| ranks[it] > Relevance::Noise).take(3)) {
            ranks[entry] = ranks[entry].max(Relevance::Shared);
        }
    } else {
        let mut seen = HashSet::new();
        for entry in own.iter().copied().filter(|&it| looping(it)) {
            let is_first = seen.insert(key(entry));
            ranks[entry] =
                ranks[entry].max(if is_first { Relevance::Notable } else { Relevance::Shared });
        }
    }
}
