//! Telling when a case has nothing more to show.

use threadcheck_runtime::Table;

pub(crate) struct Novelty {
    seen: Table<u64, ()>,
    stale_after: Option<u64>,
    observed: u64,
    last_novel: u64,
}

impl Novelty {
    pub(crate) fn new(stale_after: Option<u64>) -> Self {
        let seen = Table::with_capacity_and_hasher(48, Default::default());
        Self { seen, stale_after, observed: 0, last_novel: 0 }
    }

    /// Notes an execution by a hash of its behaviour, and says whether to leave the
    /// case. The longer that it kept showing new behaviour, the longer the next is waited for.
    pub(crate) fn is_exhausted_by(&mut self, behaviour: u64) -> bool {
        let Some(stale_after) = self.stale_after else { return false };
        self.observed += 1;
        if self.seen.insert(behaviour, ()).is_none() {
            self.last_novel = self.observed;
        }
        self.observed - self.last_novel >= stale_after.max(self.last_novel)
    }
}
