//! The current path through the tree of schedules, and the branches that are left.
//!
//! Without a bound on preemptions this is source-set DPOR with sleep sets (Abdulla, Aronis, Jonsson
//! and Sagonas, POPL 2014): when two transitions of an execution conflict and nothing else orders
//! them, the node before the first gets a branch that leads to the opposite order.
//!
//! That would be unsound under a bound, since the one schedule that stands for a class may need
//! more preemptions than another. So a bounded search has no sleep sets, tries every thread where
//! a switch is free, and tries every preemption before a transition that races with a later one. To
//! preempt before any other transition gains nothing: the same preemption can come one transition later.

use super::footprint::{Footprint, Location};
use super::locations::LastHold;
use super::past::{Moment, Past};
use super::transition::Transition;
use crate::{ThreadId, ThreadSet};
use std::ops::Range;

/// The threads that can take the next transition.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Options {
    pub(super) enabled: ThreadSet,
    /// The thread that stopped here, if it could go on. To pick another is to preempt it.
    pub(super) current: Option<ThreadId>,
    /// The thread that would go on by timing out.
    pub(super) timer: Option<ThreadId>,
    pub(super) unnamed: Location,
    /// Tells where the last transition ended, in the same way in every execution.
    pub(super) signature: u64,
}

/// A thread need not run here, since its next transition has been tried, here or at an earlier node,
/// and nothing since then conflicts with it.
#[derive(Clone)]
struct Sleeper {
    thread: ThreadId,
    footprint: Footprint,
    /// That of the node at which it was tried.
    unnamed: Location,
}

#[derive(Default)]
struct TreeNode {
    options: Options,
    preemptions: u32,
    sleepers: Vec<Sleeper>,
    /// The threads that must be tried, have been, or are asleep.
    wanted: ThreadSet,
    /// The thread that is being tried, and the union of its footprints over the values tried so far.
    thread: ThreadId,
    all_footprints: Footprint,
    /// For each choice of its transition, the values that are left, the current one first.
    values: Vec<Range<u32>>,
    footprint: Footprint,
    has_unseen_writes: bool,
    past: Past,
}

impl TreeNode {
    fn asleep(&self) -> ThreadSet {
        self.sleepers.iter().map(|sleeper| sleeper.thread).collect()
    }

    /// Sees to it that these threads are tried. Under a bound, that is all or none.
    fn branch(&mut self, threads: ThreadSet, bound: Option<u32>) {
        match bound {
            None => self.wanted = &self.wanted | &threads,
            Some(bound) if self.options.current.is_some() && self.preemptions >= bound => {}
            Some(_) => self.wanted.clone_from(&self.options.enabled),
        }
    }

    /// Moves on to the next value or thread, and says whether there is one.
    fn next_branch(&mut self) -> bool {
        while self.values.pop_if(|left| left.len() == 1).is_some() {}
        if let Some(left) = self.values.last_mut() {
            left.start += 1;
            return true;
        }
        let (footprint, unnamed) = (std::mem::take(&mut self.all_footprints), self.options.unnamed);
        self.sleepers.push(Sleeper { thread: self.thread, footprint, unnamed });
        (&self.wanted - &self.asleep()).first().inspect(|&next| self.thread = next).is_some()
    }
}

#[derive(Default)]
pub(super) struct Tree {
    bound: Option<u32>,
    nodes: Vec<TreeNode>,
    /// How many have ended. The second is the first all over again: a tree with one leaf would
    /// otherwise replay nothing, and hidden state could not show.
    executions: u64,
    /// How many transitions the execution has begun.
    depth: usize,
    /// How many transitions, from the first, are as they were in the last execution.
    replayed: usize,
    /// How many values the current transition has chosen.
    chosen: usize,
    has_diverged: bool,
}

impl Tree {
    pub(super) fn new(bound: Option<u32>) -> Self {
        Self { bound, ..Self::default() }
    }

    fn operation_of(&self, transition: usize) -> Moment {
        Moment { thread: self.nodes[transition].thread, transition, is_end: false }
    }

    /// The operation of the current transition.
    pub(super) fn now(&self) -> Moment {
        self.operation_of(self.depth - 1)
    }

    /// Whether an execution that ends here has replayed all that it should have.
    pub(super) fn has_kept_to_path(&self) -> bool {
        !self.has_diverged && self.depth == self.nodes.len()
    }

    /// Begins the next transition, and says whose it is. There is none if the execution has diverged,
    /// or if whatever follows is equivalent to an earlier one.
    pub(super) fn descend(&mut self, options: Options) -> Option<ThreadId> {
        if self.depth == self.nodes.len() && self.executions != 1 {
            self.grow(&options)?;
        }
        let node = self.nodes.get(self.depth).filter(|node| node.options == options);
        self.has_diverged |= node.is_none();
        (self.depth, self.chosen) = (self.depth + 1, 0);
        node.map(|node| node.thread)
    }

    fn grow(&mut self, options: &Options) -> Option<()> {
        let mut node = TreeNode { options: options.clone(), ..TreeNode::default() };
        if let Some(last) = self.nodes.last_mut() {
            let preempted = last.options.current.is_some_and(|current| current != last.thread);
            node.preemptions = last.preemptions + u32::from(preempted);
            let sleeps_on = |it: &&Sleeper| {
                options.enabled.contains(it.thread)
                    && !it.footprint.may_conflict_with(&last.footprint, it.unnamed)
            };
            if self.bound.is_none() {
                node.sleepers = last.sleepers.iter().filter(sleeps_on).cloned().collect();
            }
            // A transition that was possible, and is not now, will show up in no race.
            let lost = (&last.options.enabled - &options.enabled).without(last.thread);
            if !lost.is_empty() {
                last.branch(lost, self.bound);
            }
        }
        let awake = &options.enabled - &node.asleep();
        node.thread = (options.current.filter(|&current| awake.contains(current)))
            .or(awake.iter().find(|&thread| Some(thread) != options.timer))
            .or(awake.first())?;
        node.wanted = node.asleep().with(node.thread);
        if self.bound.is_some() && options.current.is_none() {
            node.wanted.clone_from(&options.enabled);
        } else if let Some(timer) = options.timer {
            // A wake-up replaces the timeout with another transition, so no race would ask for it.
            node.branch(ThreadSet::only(timer), self.bound);
        }
        self.nodes.push(node);
        Some(())
    }

    /// A number below `options` for the current transition, unless the execution has diverged.
    pub(super) fn choose(&mut self, options: u32) -> Option<u32> {
        let values = &mut self.nodes[self.depth - 1].values;
        if self.chosen == values.len() && self.depth > self.replayed {
            values.push(0..options);
        }
        let left = values.get(self.chosen).filter(|left| left.end == options);
        self.has_diverged |= left.is_none();
        self.chosen += 1;
        left.map(|left| left.start)
    }

    /// Whether precompiled code may have changed a futex in the current transition. It has not if the
    /// transition has run before without.
    pub(super) fn may_have_unseen_writes(&self) -> bool {
        self.depth > self.replayed || self.nodes[self.depth - 1].has_unseen_writes
    }

    /// Ends the current transition. `past` covers what had to come before it could begin, and gains
    /// all that it conflicts with. If it locks a mutex, `hold` is the last holder's.
    pub(super) fn end_transition(&mut self, ended: &Transition, past: &mut Past, hold: LastHold) {
        let now = self.now();
        if now.transition < self.replayed {
            return past.clone_from(&self.nodes[now.transition].past);
        }
        let can_overtake = |&it: &usize| !past.covers(self.operation_of(it));
        let (locker, mut rivals) = (hold.taken_in.filter(can_overtake), Vec::new());
        for index in (0..now.transition).rev() {
            let earlier = &self.nodes[index];
            if !past.covers(self.operation_of(index))
                && earlier.footprint.conflicts_with(&ended.footprint)
            {
                rivals.push(index);
                past.join(&earlier.past);
            }
        }
        // It can come before the unlock only by coming before the lock. Under a bound, stopping at
        // a mutex that is taken still saves a preemption.
        if let Some(unlock) = rivals.iter().position(|&rival| Some(rival) == hold.freed_in) {
            if self.bound.is_none() {
                rivals.remove(unlock);
            }
            rivals.extend(locker);
        }
        past.advance(now);
        let node = &mut self.nodes[now.transition];
        node.past.clone_from(past);
        node.all_footprints.include(&ended.footprint);
        node.footprint.clone_from(&ended.footprint);
        node.has_unseen_writes = ended.has_unseen_writes;
        rivals.into_iter().for_each(|rival| self.reverse(rival));
    }

    /// Sees to it that the current transition comes before `rival` in some execution.
    fn reverse(&mut self, rival: usize) {
        let enabled = self.nodes[rival].options.enabled.clone();
        if self.bound.is_some() {
            return self.nodes[rival].branch(enabled, self.bound);
        }
        // Of the transitions that can move ahead of the rival, the first of each thread.
        let (mut firsts, mut leaders) = (Vec::<Moment>::new(), ThreadSet::EMPTY);
        for (index, node) in self.nodes.iter().enumerate().skip(rival + 1) {
            let can_move = !node.past.covers(self.operation_of(rival)) || index == self.depth - 1;
            if can_move && firsts.iter().all(|first| first.thread != node.thread) {
                if !firsts.iter().any(|&first| node.past.covers(first)) {
                    leaders.insert(node.thread);
                }
                firsts.push(self.operation_of(index));
            }
        }
        let leaders = &leaders & &enabled;
        let racer = Some(self.now().thread).filter(|&racer| leaders.contains(racer));
        if (&leaders & &self.nodes[rival].wanted).is_empty()
            && let Some(leader) = racer.or(leaders.first())
        {
            self.nodes[rival].wanted.insert(leader);
        }
    }

    /// Makes the next execution take the deepest branch that is left, and says whether one is.
    pub(super) fn advance(&mut self) -> bool {
        (self.depth, self.executions) = (0, self.executions + 1);
        if self.executions == 1 {
            self.replayed = self.nodes.len();
            return true;
        }
        while self.nodes.pop_if(|node| !node.next_branch()).is_some() {}
        self.replayed = self.nodes.len().saturating_sub(1);
        !self.nodes.is_empty()
    }
}
