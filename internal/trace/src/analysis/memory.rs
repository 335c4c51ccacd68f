//! Works out which block each address belongs to, and which steps touch shared memory.

use crate::record::{Actor, Step, StepKind};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// An address, told apart from later uses of the same address by its allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockAddress {
    /// The index of the step that allocated the block, if that was seen.
    pub(crate) block: Option<usize>,
    pub(crate) address: u64,
}

/// How a step relates to those of other threads, from least to most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SharingLevel {
    /// No other thread touches the memory, or none writes it.
    Private,
    /// Another thread touches it at some time, and one of the two writes.
    Shared,
    /// The write just before or after this access is another thread's, or another thread is the
    /// next to see what this one wrote.
    Conflicting,
}

/// Every block that was ever allocated, by its first address, oldest first.
pub(crate) struct Blocks<'a> {
    steps: &'a [Step],
    by_address: BTreeMap<u64, Vec<usize>>,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(steps: &'a [Step]) -> Self {
        let mut by_address = BTreeMap::<u64, Vec<usize>>::new();
        for (index, step) in steps.iter().enumerate() {
            if step.action == StepKind::Allocate && step.address != 0 {
                by_address.entry(step.address).or_default().push(index);
            }
        }
        Blocks { steps, by_address }
    }

    /// What `address` meant at the step `now`: the newest block around it, even if freed.
    pub(crate) fn locate(&self, address: u64, now: usize) -> BlockAddress {
        /// Dead blocks that began inside a larger, newer one hide it only if they are this many.
        const NEIGHBOURS: usize = 16;
        let around = |(start, allocations): (&u64, &Vec<usize>)| {
            let newest = *allocations[..allocations.partition_point(|&at| at <= now)].last()?;
            (address - start < self.steps[newest].size.max(1)).then_some(newest)
        };
        let below = self.by_address.range(..=address).rev().take(NEIGHBOURS);
        BlockAddress { block: below.filter_map(around).max(), address }
    }
}

/// Both are by step.
#[derive(Default)]
pub(super) struct Sharing {
    pub(super) levels: Vec<SharingLevel>,
    /// A number for the memory, or 0 if it is private. All input and output count as one variable.
    pub(super) variables: Vec<u32>,
}

impl Sharing {
    /// Only the steps that `count` can share anything.
    pub(super) fn new(steps: &[Step], blocks: &Blocks<'_>, count: &[bool]) -> Self {
        // Waiting on a futex reads it.
        let touches = |step: &Step| {
            step.action.is_access()
                || step.action.moves_data()
                || (matches!(step.action, StepKind::Wait | StepKind::Wake) && step.address != 0)
        };
        let accesses = (0..steps.len()).filter(|&at| count[at] && touches(&steps[at]));
        let mut accesses =
            Vec::from_iter(accesses.map(|at| (blocks.locate(steps[at].address, at), at)));
        accesses.sort_unstable();

        let (levels, variables) = (vec![SharingLevel::Private; steps.len()], vec![0; steps.len()]);
        let mut sharing = Self { levels, variables };
        let mut users = HashMap::<usize, BTreeSet<Actor>>::new();
        // Accesses of different sizes that overlap count as accesses of one variable.
        let mut variable: Vec<usize> = Vec::new();
        let mut end = BlockAddress { block: None, address: 0 };
        for (location, at) in accesses {
            if location.block != end.block || location.address >= end.address {
                sharing.add_variable(steps, &mut variable);
                end = location;
            }
            // A copy of a whole structure would make one variable of all its fields.
            let size = steps[at].size.clamp(1, 8);
            end.address = end.address.max(location.address.saturating_add(size));
            variable.push(at);
            if let Some(block) = location.block {
                users.entry(block).or_default().insert(steps[at].actor());
            }
        }
        sharing.add_variable(steps, &mut variable);

        for (at, step) in steps.iter().enumerate().filter(|it| it.1.action == StepKind::Free) {
            let users = blocks.locate(step.address, at).block.and_then(|block| users.get(&block));
            if count[at] && users.is_some_and(|users| users.iter().any(|&it| it != step.actor())) {
                sharing.levels[at] = SharingLevel::Shared;
            }
        }
        sharing
    }

    /// Whether a step is a plain write, and the first access to its variable.
    pub(super) fn is_initialisation(&self, steps: &[Step], at: usize) -> bool {
        self.variables[at] as usize == at + 1 && matches!(steps[at].action, StepKind::Write { .. })
    }

    /// Takes all the accesses of one variable.
    fn add_variable(&mut self, steps: &[Step], accesses: &mut Vec<usize>) {
        mark_conflicts(steps, accesses, &mut self.levels);
        let number = accesses.first().map_or(0, |&first| first as u32 + 1);
        for at in accesses.drain(..).filter(|&at| self.levels[at] > SharingLevel::Private) {
            self.variables[at] = number;
        }
    }
}

/// Sets the sharing of all the accesses of one variable.
fn mark_conflicts(steps: &[Step], accesses: &mut [usize], sharing: &mut [SharingLevel]) {
    let several = accesses.windows(2).any(|pair| steps[pair[0]].actor() != steps[pair[1]].actor());
    if !several || !accesses.iter().any(|&at| steps[at].action.disturbs()) {
        return;
    }
    accesses.sort_unstable();
    let mut last_write = None;
    // Since the last write: the latest read of each thread.
    let mut reads = BTreeMap::<Actor, usize>::new();
    for &at in accesses.iter() {
        sharing[at] = SharingLevel::Shared;
        let step = &steps[at];
        let mut conflicts: Vec<usize> = last_write.into_iter().collect();
        if step.action.disturbs() {
            conflicts.extend(std::mem::take(&mut reads).into_values());
            last_write = Some(at);
        } else if reads.insert(step.actor(), at).is_some() {
            continue;
        }
        for other in conflicts.into_iter().filter(|&other| steps[other].actor() != step.actor()) {
            sharing[other] = SharingLevel::Conflicting;
            sharing[at] = SharingLevel::Conflicting;
        }
    }
}
