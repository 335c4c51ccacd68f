//! Ranks each step by how much it says about the failure.
//!
//! Only the order of conflicting steps, which touch the same memory while one of them writes, can
//! change what a program does. That is the dependence relation of partial-order reduction, and it
//! gives each step its first rank. The corrections that follow are our own rules of thumb: the
//! standard library's bookkeeping, an async program's dependencies and repeated reads go down, while
//! the two sides of a preemption, the last steps of a stuck thread and the accesses that the problem
//! names go up. Ranks only choose what a report shows. No verdict depends on them.

use super::memory::{Blocks, SharingLevel, sharing};
use crate::lookup::Lookup;
use crate::record::*;
use crate::sources::short_path;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::discriminant;
use std::sync::Arc;

/// From least to most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    /// A plain access to unshared memory, or the start of a call.
    Noise,
    /// An atomic operation on unshared memory, a fence, an allocation, a repeated read.
    Private,
    SharedPlain,
    SharedAtomic,
    ConflictingPlain,
    ConflictingAtomic,
    /// Blocking, spawning, input and output, a poll, a logged event, or an atomic operation next to a preemption.
    Notable,
    /// A stale load or a spurious failure, of which a long execution may have thousands.
    Anomaly,
    /// What the failure itself points at.
    Fault,
}

/// Whether each step ran while another thread could, or is of the call that saw the damage.
fn concurrent(lookup: &Lookup<'_>) -> Vec<bool> {
    let steps = &lookup.record.steps;
    let mut spawned = false;
    let concurrent = |step: &Step| {
        spawned |= matches!(step.action, StepKind::Spawn { .. }) || step.preempted;
        match lookup.phase_of(step) {
            Some(Phase::Parallel) => true,
            Some(Phase::Teardown) => false,
            Some(_) => spawned || lookup.call_of(step).is_some_and(|call| lookup.blames(call)),
            None => spawned || step.thread != steps[0].thread,
        }
    };
    steps.iter().map(concurrent).collect()
}

pub(super) fn ranks(lookup: &Lookup<'_>, blocks: &Blocks<'_>) -> Vec<Relevance> {
    let steps = &lookup.record.steps;
    let sharing = sharing(steps, blocks, &concurrent(lookup));
    let mut ranks: Vec<Relevance> = steps.iter().zip(sharing).map(rank).collect();
    demote_the_standard_library(steps, &mut ranks);
    promote_around_preemptions(steps, &mut ranks);
    if is_async_program(lookup.record) {
        demote_dependencies(steps, &mut ranks);
    }
    demote_repeated_reads(steps, &mut ranks);
    for access in lookup.record.problem.accesses() {
        if let Some(at) = find(steps, access) {
            ranks[at] = Relevance::Fault;
        }
    }
    for own in steps_of_stuck_threads(lookup.record).values() {
        promote_the_last_steps(steps, &mut ranks, own);
    }
    ranks
}

fn rank((step, sharing): (&Step, SharingLevel)) -> Relevance {
    use StepKind::*;
    match (&step.action, sharing) {
        _ if step.missed.is_some() => Relevance::Anomaly,
        // A spurious failure. Wider values may differ in the bits that were not kept.
        (FailedExchange { expected, found, .. }, _) if expected == found && step.size <= 8 => {
            Relevance::Anomaly
        }
        (Begin, _) | (Read { .. } | Write { .. }, SharingLevel::Private) => Relevance::Noise,
        (Wait | TimedOut | Spawn { .. } | Join { .. } | Event { .. }, _) => Relevance::Notable,
        (Io { carries_data: true, .. } | Poll { .. }, _) => Relevance::Notable,
        (Io { .. }, _) => Relevance::Private,
        (Wake | Sleep { .. } | Yield, _) => Relevance::SharedAtomic,
        (_, SharingLevel::Private) => Relevance::Private,
        (Read { .. } | Write { .. } | Free, SharingLevel::Shared) => Relevance::SharedPlain,
        (Read { .. } | Write { .. }, SharingLevel::Conflicting) => Relevance::ConflictingPlain,
        (_, SharingLevel::Shared) => Relevance::SharedAtomic,
        (_, SharingLevel::Conflicting) => Relevance::ConflictingAtomic,
    }
}

/// Spawning and ending a thread share reference counts, which are none of the user's business.
/// Such steps have the line of the spawn or the join, or no line at all.
fn demote_the_standard_library(steps: &[Step], ranks: &mut [Relevance]) {
    fn line(step: &Step) -> Option<(ThreadNumber, &str, u32)> {
        step.source.as_ref().map(|source| (step.thread, source.file.as_str(), source.line))
    }
    let manages =
        |step: &&Step| matches!(step.action, StepKind::Spawn { .. } | StepKind::Join { .. });
    let lines: BTreeSet<_> = steps.iter().filter(manages).filter_map(line).collect();
    let has_lines = steps.iter().any(|step| step.source.is_some());
    for (step, rank) in steps.iter().zip(ranks).filter(|(_, rank)| **rank < Relevance::Notable) {
        if line(step).map_or(has_lines, |line| lines.contains(&line)) {
            *rank = Relevance::Private.min(*rank);
        }
    }
}

/// Whether it is a closure that runs tasks.
pub(super) fn is_async_program(record: &Record) -> bool {
    record.calls.is_empty()
        && record.steps.iter().any(|it| matches!(it.action, StepKind::Poll { .. }))
}

/// A runtime and the libraries on it take hundreds of steps for each of the program's own.
fn demote_dependencies(steps: &[Step], ranks: &mut [Relevance]) {
    let is_foreign = |line: &Arc<SourceLine>| short_path(&line.file, "") != line.file;
    for (step, rank) in steps.iter().zip(ranks).filter(|(_, rank)| **rank < Relevance::Anomaly) {
        let is_logged = matches!(step.action, StepKind::Event { .. });
        if !is_logged && step.source.as_ref().is_some_and(is_foreign) {
            *rank = Relevance::Private.min(*rank);
        }
    }
}

/// Without a switch in between, reading what was just read or written tells nothing new.
fn demote_repeated_reads(steps: &[Step], ranks: &mut [Relevance]) {
    use StepKind::*;
    // By address, the step of this run that first saw or wrote its value.
    let mut known = BTreeMap::new();
    for (at, step) in steps.iter().enumerate() {
        if at > 0 && steps[at - 1].owner() != step.owner() {
            known.clear();
        }
        match step.action {
            _ if ranks[at] < Relevance::SharedPlain => {}
            Load { value, .. } | Read { value: Some(value) } => {
                let (first, seen) = *known.entry(step.address).or_insert((at, value));
                if first != at && seen == value && ranks[at] < Relevance::Notable {
                    ranks[first] = ranks[first].max(ranks[at]);
                    ranks[at] = Relevance::Private;
                }
            }
            Store { value, .. } | Update { new: value, .. } | Write { value: Some(value) } => {
                known.insert(step.address, (at, value));
            }
            Write { value: None } => _ = known.remove(&step.address),
            _ => {}
        }
    }
}

/// The shared accesses on either side of a preemption are the window of the race.
fn promote_around_preemptions(steps: &[Step], ranks: &mut [Relevance]) {
    let mut last_shared = BTreeMap::new();
    let mut resuming = BTreeSet::new();
    for (at, step) in steps.iter().enumerate() {
        let call = step.owner();
        if step.preempted && step.action != StepKind::Begin {
            if let Some(before) = last_shared.remove(&call) {
                ranks[before] = Relevance::Notable.max(ranks[before]);
            }
            resuming.insert(call);
        }
        if ranks[at] >= Relevance::SharedPlain {
            last_shared.insert(call, at);
            if resuming.remove(&call) {
                ranks[at] = Relevance::Notable.max(ranks[at]);
            }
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

/// The steps of each thread that blocks for ever or spins, without the starts of its calls.
fn steps_of_stuck_threads(record: &Record) -> BTreeMap<ThreadNumber, Vec<usize>> {
    let is_panic = matches!(record.problem, Problem::Panic { .. });
    let named = record.problem.threads().iter().filter(|_| !is_panic).map(|spot| spot.thread);
    let unfinished = [CallOutcome::Blocked, CallOutcome::Running];
    let calls = record.calls.iter().filter(|call| unfinished.contains(&call.outcome));
    let threads = calls.map(|call| call.thread).chain(named);
    let mut own: BTreeMap<_, _> = threads.map(|thread| (thread, Vec::new())).collect();
    for (at, step) in record.steps.iter().enumerate().filter(|it| it.1.action != StepKind::Begin) {
        own.entry(step.thread).and_modify(|own| own.push(at));
    }
    own
}

/// Where a stuck thread waits, or the loop that it spins in, matters even if nothing is shared.
fn promote_the_last_steps(steps: &[Step], ranks: &mut [Relevance], own: &[usize]) {
    const RECENT: usize = 100;
    let Some(&last) = own.last() else { return };
    let key = |at: usize| (steps[at].call, steps[at].address, &steps[at].source);
    // A loop of plain reads alone is a spin on a volatile.
    let recent = &own[own.len().saturating_sub(RECENT)..];
    let top = recent.iter().map(|&at| ranks[at]).fold(Relevance::Noise, Relevance::max);
    let mut rounds = HashMap::<_, usize>::new();
    for &at in recent.iter().filter(|&&at| ranks[at] >= top.min(Relevance::Private)) {
        *rounds.entry(key(at)).or_default() += 1;
    }
    let looping = |at: usize| rounds.get(&key(at)).is_some_and(|&rounds| rounds >= 4);
    if steps[last].action == StepKind::Wait || !recent.iter().any(|&at| looping(at)) {
        ranks[last] = Relevance::Fault;
        // What it looked at just before made it decide to wait.
        let same_run = (0..last).rev().take_while(|&at| steps[at].thread == steps[last].thread);
        for at in same_run.filter(|&at| steps[at].action.ordering().is_some()).take(3) {
            ranks[at] = ranks[at].max(Relevance::SharedAtomic);
        }
    } else {
        for at in own.iter().copied().filter(|&at| looping(at)) {
            ranks[at] = ranks[at].max(Relevance::ConflictingAtomic);
        }
    }
}
