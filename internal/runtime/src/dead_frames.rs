//! The parts of stacks whose frames have returned, so that a use of one by another thread is seen.
//!
//! All below the stack pointer of a thread that waits for its turn is dead. A frame that has returned,
//! and whose place a newer one has taken, is missed in that execution.

use std::ops::Range;

#[derive(Default)]
pub(crate) struct DeadFrames {
    /// One for each stack, in order of their starts. That of a thread which runs is empty.
    ranges: Vec<Range<usize>>,
}

impl DeadFrames {
    /// Says that a stack which starts at `floor` is unused up to `end`.
    #[inline]
    pub(crate) fn set(&mut self, floor: usize, end: usize) {
        match self.ranges.binary_search_by_key(&floor, |range| range.start) {
            Ok(index) => self.ranges[index].end = end,
            Err(index) => self.ranges.insert(index, floor..end),
        }
    }

    #[inline(always)]
    pub(crate) fn contains(&self, address: usize) -> bool {
        let above = self.ranges.partition_point(|range| range.start <= address);
        above > 0 && address < self.ranges[above - 1].end
    }

    /// Forgets the stacks of threads that have left. They ran to find that out.
    pub(crate) fn tidy(&mut self) {
        self.ranges.retain(|range| !range.is_empty());
    }
}
