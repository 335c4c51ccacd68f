//! Counts distinct schedules in bounded memory.
//!
//! This is adaptive sampling (Flajolet, Computing 1990). Whenever the set is full, it keeps only the
//! hashes that end in one more zero, and each then stands for twice as many. The count is exact up to
//! the capacity, and then has a standard error of about 0.5%.

use threadcheck_runtime::Table;

const CAPACITY: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct DistinctCounter {
    sample: Table<u64, ()>,
    zeros: u32,
}

impl DistinctCounter {
    /// Notes a hash, and says by how much that raises the count.
    pub(crate) fn add(&mut self, hash: u64) -> u64 {
        let is_new = hash.trailing_zeros() >= self.zeros && self.sample.insert(hash, ()).is_none();
        let weight = u64::from(is_new) << self.zeros;
        if self.sample.len() > CAPACITY {
            self.zeros += 1;
            self.sample.retain(|hash, ()| hash.trailing_zeros() >= self.zeros);
        }
        weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_are_counted_exactly_and_many_closely() {
        for (distinct, error) in [(CAPACITY as u64, 0), (1_000_000, 20_000)] {
            let mut counter = DistinctCounter::default();
            let hashes = (0..2 * distinct).map(|it| crate::hash::mix(0, it % distinct));
            assert!(hashes.map(|it| counter.add(it)).sum::<u64>().abs_diff(distinct) <= error);
            assert!(counter.sample.len() <= CAPACITY);
        }
    }
}
