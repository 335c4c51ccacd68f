//! The steps as a reader thinks of them: a call into a closed library is one entry, however many it takes.

use super::library::{LibraryCall, Purpose};
use super::memory::{Blocks, Sharing, SharingLevel};
use super::scope::Scope;
use crate::code::{Origin, Part};
use crate::lookup::Lookup;
use crate::record::*;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// One step, or the steps that a call into a library took without a break.
#[derive(Default)]
pub(crate) struct Entry {
    pub(crate) steps: Range<usize>,
    /// The one that says most.
    pub(crate) focus: usize,
    /// The first entry of the same call into a library, which may be this one.
    pub(crate) first_part: usize,
    /// Whether it ends in a wait, of its thread or of its task.
    pub(crate) waits: bool,
    /// Whether its thread was preempted since the entry before.
    pub(crate) preempted: bool,
    /// Whether its call goes on in a later entry.
    pub(super) goes_on: bool,
    pub(crate) panics: bool,
}

pub(crate) struct Trace<'a> {
    pub(crate) lookup: &'a Lookup<'a>,
    pub(crate) steps: &'a [Step],
    pub(crate) scope: Scope<'a>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) blocks: Blocks<'a>,
    pub(super) sharing: Sharing,
    /// The steps that spawned threads, or allocated tasks.
    pub(crate) spawns: BTreeMap<Actor, usize>,
    spawned: BTreeMap<usize, Actor>,
    /// By the frame of the function that is called.
    calls: HashMap<FrameNumber, LibraryCall<'a>>,
}

impl<'a> Trace<'a> {
    pub(super) fn new(lookup: &'a Lookup<'a>, scope: Scope<'a>) -> Self {
        let steps = &lookup.record.steps[..];
        let mut calls = HashMap::new();
        for cut in steps.iter().map(|step| scope.cut(step.frame)) {
            let Some((caller, callee)) = cut.caller.zip(cut.callee) else { continue };
            let [from, to] = [caller, callee].map(|it| &*lookup.frame(it).source);
            calls.entry(callee).or_insert_with(|| LibraryCall::new(lookup, from, to));
        }
        let blocks = Blocks::new(steps);
        let (spawns, entries, sharing) = (spawns(steps, &blocks), Vec::new(), Sharing::default());
        let spawned = spawns.iter().map(|(&actor, &step)| (step, actor)).collect();
        let mut trace =
            Self { lookup, steps, scope, entries, blocks, sharing, spawns, spawned, calls };
        trace.entries = trace.split();
        trace.sharing = Sharing::new(steps, &trace.blocks, &trace.steps_that_count());
        for index in 0..trace.entries.len() {
            let weight = |&at: &usize| (trace.is_notable(at), trace.weight(at));
            let focus = trace.entries[index].steps.clone().rev().max_by_key(weight);
            trace.entries[index].focus = focus.expect("an entry has a step");
        }
        trace
    }

    /// The step that says most about an entry.
    pub(crate) fn focus(&self, entry: usize) -> &'a Step {
        &self.steps[self.entries[entry].focus]
    }

    /// The call into a library that a step is part of.
    pub(crate) fn library_call(&self, step: &Step) -> Option<&LibraryCall<'a>> {
        self.calls.get(&self.scope.cut(step.frame).callee?)
    }

    pub(super) fn purpose(&self, entry: usize) -> Purpose {
        self.library_call(self.focus(entry)).map_or(Purpose::Access, |call| call.purpose)
    }

    /// The innermost line of a step that is looked into.
    pub(crate) fn source(&self, step: &'a Step) -> Option<&'a SourceLine> {
        let caller = self.scope.cut(step.frame).caller;
        caller.map(|it| &*self.lookup.frame(it).source).or(step.source.as_deref())
    }

    /// The same, in a form that is quick to compare.
    pub(crate) fn line_of(&self, step: &'a Step) -> Option<(u32, u32)> {
        self.source(step).map(|it| (it.line, it.column))
    }

    /// The entry that has a step, or else the first after it.
    pub(super) fn entry_from(&self, step: usize) -> usize {
        self.entries.partition_point(|entry| entry.steps.end <= step)
    }

    pub(super) fn entry_of(&self, step: usize) -> Option<usize> {
        let entry = self.entry_from(step);
        self.entries.get(entry).filter(|it| it.steps.contains(&step)).map(|_| entry)
    }

    /// The step by which a call on a lock first touched that.
    pub(crate) fn lock_of(&self, entry: usize) -> Option<usize> {
        let is_on_lock = |step: &Step| step.address != 0 && step.action.synchronises();
        self.entries[self.entries[entry].first_part]
            .steps
            .clone()
            .find(|&at| is_on_lock(&self.steps[at]))
    }

    /// The task that a step allocated.
    pub(crate) fn task_spawned_by(&self, step: usize) -> Option<Actor> {
        self.spawned.get(&step).copied().filter(|it| matches!(it, Actor::Task(_)))
    }

    /// Whether a step is worth telling for itself, even from within a library.
    pub(crate) fn is_notable(&self, at: usize) -> bool {
        use StepKind::*;
        match self.steps[at].action {
            Io { carries_data, .. } => carries_data && !self.is_executors(at),
            Spawn { .. } | Join { .. } | Sleep { .. } | TimedOut => !self.is_executors(at),
            Event { .. } => true,
            Allocate => self.task_spawned_by(at).is_some(),
            _ => self.steps[at].missed.is_some(),
        }
    }

    /// Whether an executor took a step for its own ends, in a call that was made for others.
    fn is_executors(&self, at: usize) -> bool {
        let cut = self.scope.cut(self.steps[at].frame);
        cut.is_bookkeeping() && cut.callee.is_some_and(|it| self.scope.origin(it) != Origin::Std)
    }

    fn weight(&self, at: usize) -> (SharingLevel, bool, bool, bool) {
        let (step, is_wanted) =
            (&self.steps[at], !self.scope.cut(self.steps[at].frame).is_bookkeeping());
        let is_on_heap = matches!(step.action, StepKind::Allocate | StepKind::Free);
        (
            self.sharing.levels[at],
            is_wanted && step.action.synchronises(),
            is_on_heap,
            step.action.writes(),
        )
    }

    /// An executor's own work has no entry, and nor has what no code that is looked into has asked for.
    fn is_hidden(&self, at: usize) -> bool {
        let (step, cut) = (&self.steps[at], self.scope.cut(self.steps[at].frame));
        match step.action {
            StepKind::Begin | StepKind::Poll { .. } | StepKind::Event { .. } => false,
            _ if self.lookup.record.frames.is_empty() => false,
            _ if step.frame.is_none() => {
                !step.action.is_access() || self.lookup.call_of(step).is_none()
            }
            _ if cut.caller.is_none() => true,
            _ => {
                cut.callee.is_some_and(|callee| self.scope.origin(callee).is(Part::Executor))
                    && self.library_call(step).is_some_and(|call| !call.written.is_awaited)
                    && !self.is_notable(at)
            }
        }
    }

    fn split(&self) -> Vec<Entry> {
        let mut entries = Vec::<Entry>::new();
        // Of each actor, its last entry and its last call into a library that takes more than plain accesses.
        let (mut latest, mut latest_call) =
            (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
        // Of each thread, whose step it was preempted at.
        let mut preempted = BTreeMap::new();
        for (at, step) in self.steps.iter().enumerate() {
            if step.preempted {
                preempted.insert(step.thread, step.actor());
            }
            let (owner, is_poll) = (step.owner(), matches!(step.action, StepKind::Poll { .. }));
            let is_hidden = self.is_hidden(at);
            // An executor or a Lin call polls again only what was pending.
            if (is_poll || is_hidden && step.action == StepKind::Wait)
                && let Some(last) = latest_call.get(&owner).map(|&it| &mut entries[it])
            {
                let call = self.library_call(&self.steps[last.steps.start]);
                last.waits |= call.is_some_and(|call| call.written.is_awaited);
            }
            if is_hidden {
                continue;
            }
            let call = self.library_call(step).filter(|call| call.purpose != Purpose::Access);
            let pending = latest_call.get(&owner).filter(|&&it| entries[it].waits);
            let part_before =
                [latest.get(&owner), pending].into_iter().flatten().copied().find(|&it| {
                    let before = &self.steps[entries[it].steps.start];
                    call.is_some() && self.scope.call_of(before) == self.scope.call_of(step)
                });
            let is_adjacent = |&last: &usize| {
                entries[last].steps.end == at && !entries[last].waits && !self.is_notable(at - 1)
            };
            let index = part_before.filter(is_adjacent).unwrap_or(entries.len());
            if index == entries.len() {
                part_before.inspect(|&before| entries[before].goes_on = true);
                entries.push(Entry {
                    steps: at..at,
                    first_part: part_before.map_or(index, |last| entries[last].first_part),
                    preempted: preempted.remove(&step.thread) == Some(step.actor()),
                    ..Entry::default()
                });
            }
            let entry = &mut entries[index];
            entry.steps.end = at + 1;
            entry.waits = step.action == StepKind::Wait
                && !self.is_executors(at)
                && call.is_none_or(|call| call.purpose != Purpose::Release);
            entry.panics |= self.scope.cut(step.frame).is_panicking;
            if !is_poll {
                latest.insert(owner, index);
            }
            if call.is_some_and(|call| call.written.is_awaited || step.action.synchronises()) {
                latest_call.insert(owner, index);
            }
        }
        entries
    }

    /// Whether each step ran while another thread could, or is of the call that saw the damage, and is the
    /// program's concern.
    fn steps_that_count(&self) -> Vec<bool> {
        let (lookup, mut spawned) = (self.lookup, false);
        let counts = |(at, step): (usize, &Step)| {
            spawned |= step.preempted
                || step.actor() != self.steps[0].actor() && lookup.phase_of(step).is_none();
            spawned |= matches!(step.action, StepKind::Spawn { .. });
            let is_concurrent = match lookup.phase_of(step) {
                Some(Phase::Parallel) => true,
                Some(Phase::Teardown) => false,
                Some(_) => spawned || lookup.call_of(step).is_some_and(|call| lookup.blames(call)),
                None => spawned,
            };
            is_concurrent && !self.is_hidden(at) && !self.scope.cut(step.frame).is_bookkeeping()
        };
        self.steps.iter().enumerate().map(counts).collect()
    }
}

/// No hook sees a task being spawned, but a poll says where it lives.
fn spawns(steps: &[Step], blocks: &Blocks<'_>) -> BTreeMap<Actor, usize> {
    let mut spawns = BTreeMap::new();
    for (at, step) in steps.iter().enumerate() {
        match (&step.action, step.task) {
            (&StepKind::Spawn { child }, _) => _ = spawns.insert(Actor::Thread(child), at),
            (StepKind::Poll { .. }, Some(task)) => {
                spawns.extend(
                    blocks.locate(step.address, at).block.map(|it| (Actor::Task(task), it)),
                );
            }
            _ => {}
        }
    }
    spawns
}
