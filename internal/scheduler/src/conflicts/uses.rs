//! Which sites have used each location in one execution.

use crate::hash::{WordTable, blend};
use crate::{Point, Site, ThreadId};

/// Past so many, a location gets no more sites, and an execution no more steps.
const MOST_SITES: u32 = 24;
const MOST_STEPS: usize = 1 << 18;

/// A set of threads in one word has this bit for a thread. It only steers, so some may share one.
pub(crate) fn bit_of(thread: ThreadId) -> u64 {
    1 << (thread.index() % 64)
}

/// The steps of one site on one location.
#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    pub(super) site: Site,
    pub(super) writes: bool,
    pub(super) is_in_task: bool,
    /// Whether they add to a number or take from it.
    pub(super) counts: bool,
    pub(super) threads: u64,
    /// The fewest and the most times that a thread had passed the site before, at any location.
    pub(super) passes: (u32, u32),
    /// The write that the first step saw.
    pub(super) first_saw: Site,
    /// The use of this location that began before it, and how many did.
    earlier: Option<usize>,
    rank: u32,
}

#[derive(Clone, Default)]
struct Location {
    last_write: Site,
    last_use: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Uses {
    phase: u64,
    locations: WordTable<Location>,
    all: Vec<Use>,
    /// By location and site.
    indices: WordTable<Option<usize>>,
    /// That of the last step.
    current: Option<usize>,
    /// By site and thread.
    arrivals: WordTable<u32>,
    steps: Vec<(Site, ThreadId)>,
}

impl Uses {
    pub(super) fn clear(&mut self) {
        self.locations.clear();
        self.all.clear();
        self.indices.clear();
        self.arrivals.clear();
        self.steps.clear();
        self.current = None;
    }

    /// Steps of different phases are in a fixed order, so each phase has locations of its own.
    pub(crate) fn begin_phase(&mut self) {
        self.phase += 1;
    }

    /// Gives the site of the write that the step sees, if it is on a location.
    pub(super) fn add(&mut self, point: &Point, is_in_task: bool) -> Option<Site> {
        let key =
            blend(point.resource.key().filter(|_| self.steps.len() < MOST_STEPS)?, self.phase);
        let (Point { site, writes, .. }, thread) = (*point, point.place.thread);
        self.steps.push((site, thread));
        let arrivals = self.arrivals.at(blend(site.0, thread.index() as u64));
        let passes = std::mem::replace(arrivals, *arrivals + 1);
        let Location { last_write, last_use } = self.locations.at(key);
        let (first_saw, earlier) = (*last_write, *last_use);
        if writes {
            *last_write = site;
        }
        let index = self.indices.at(blend(key, site.0));
        let rank = earlier.map_or(0, |it| self.all[it].rank + 1);
        if index.is_none() && rank < MOST_SITES {
            (*index, *last_use) = (Some(self.all.len()), Some(self.all.len()));
            let new = Use { site, writes, is_in_task, first_saw, earlier, rank, ..Use::default() };
            self.all.push(Use { passes: (passes, passes), ..new });
        }
        self.current = *index;
        if let Some(it) = self.current.map(|index| &mut self.all[index]) {
            it.threads |= bit_of(thread);
            it.passes = (it.passes.0.min(passes), it.passes.1.max(passes));
        }
        Some(first_saw)
    }

    /// Notes that the last step, if it was at this site, has added to a number or taken from it.
    pub(crate) fn note_counting(&mut self, site: Site) {
        if let Some(it) = self.current.map(|index| &mut self.all[index]) {
            it.counts |= it.site == site;
        }
    }

    /// This use, and those of its location that began before it.
    pub(super) fn up_to<'a>(&'a self, last: &'a Use) -> impl Iterator<Item = &'a Use> {
        std::iter::successors(Some(last), |it| it.earlier.map(|index| &self.all[index]))
    }

    /// Each pair that conflicts, the earlier first. A use may conflict with itself.
    pub(super) fn conflicts(&self) -> impl Iterator<Item = (&Use, &Use)> {
        let pairs = self.all.iter().flat_map(|later| self.up_to(later).map(move |it| (it, later)));
        pairs.filter(|(a, b)| (a.writes || b.writes) && (a.threads | b.threads).count_ones() > 1)
    }

    /// How many steps each thread has taken at these sites.
    pub(super) fn steps_at(&self, sites: &[Site]) -> Vec<(ThreadId, u32)> {
        let steps = self.steps.iter().filter(|step| sites.contains(&step.0));
        let mut threads = Vec::from_iter(steps.map(|step| step.1));
        threads.sort_unstable();
        threads.chunk_by(|a, b| a == b).map(|it| (it[0], it.len() as u32)).collect()
    }
}
