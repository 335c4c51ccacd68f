//! Which sites of a program conflict, and which orders of them have yet to be tried.
//!
//! Two steps conflict if different threads take them on one resource, and one may change it. That
//! covers atomics, locks, waits and wake-ups, files, and plain accesses that race. Addresses differ from
//! one execution to the next, so all that is kept is in terms of sites. A hundred threads that run the
//! same code are then no harder than two, and a step that a loop takes a million times counts once.

mod goals;
mod uses;

pub use goals::Goal;
pub(crate) use uses::bit_of;

use crate::hash::{WordTable, blend};
use crate::{Point, Rng, Site, ThreadId};
use goals::Goals;
use rand::seq::IndexedRandom;
use uses::Uses;

/// A program's first executions are all studied, and later ones at this period.
const FIRST_STUDIED: u64 = 64;
const STUDY_PERIOD: u64 = 8;

/// The sites of one location, and how many steps each thread took at them.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the line above says it all")]
pub struct Quotas {
    pub sites: Vec<Site>,
    pub steps: Vec<(ThreadId, u32)>,
}

/// What is known of the current program, as plain data.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct ProgramConflicts {
    pub program: u64,
    pub executions: u64,
    pub goals: Vec<Goal>,
    pub quotas: Quotas,
}

/// Studies executions, for the strategies that aim at conflicts.
#[derive(Default)]
pub struct Conflicts {
    program: u64,
    executions: u64,
    pub(crate) goals: Goals,
    /// Those of a contended location in the last execution that was studied.
    pub(crate) quotas: Quotas,
    /// Whether this execution is studied.
    pub(crate) is_on: bool,
    pub(crate) uses: Uses,
    /// The pairs of a write and a step that has seen it, in any program.
    seen: WordTable<bool>,
}

impl Conflicts {
    pub(crate) fn begin(&mut self, program: u64) {
        if self.program != program {
            self.take_over(&ProgramConflicts { program, ..ProgramConflicts::default() });
        }
        self.is_on =
            self.executions < FIRST_STUDIED || self.executions.is_multiple_of(STUDY_PERIOD);
        self.executions += 1;
        self.uses.clear();
    }

    pub(crate) fn is_first_execution(&self) -> bool {
        self.executions == 1
    }

    pub(crate) fn known(&self) -> ProgramConflicts {
        let Self { program, executions, .. } = *self;
        let (goals, quotas) = (self.goals.all().to_vec(), self.quotas.clone());
        ProgramConflicts { program, executions, goals, quotas }
    }

    pub(crate) fn take_over(&mut self, known: &ProgramConflicts) {
        (self.program, self.executions) = (known.program, known.executions);
        self.goals.replace(&known.goals);
        self.quotas.clone_from(&known.quotas);
    }

    /// Notes that the step after this point is about to be taken.
    pub(crate) fn note_step(&mut self, point: &Point, is_in_task: bool) {
        if let Some(write) = self.uses.add(point, is_in_task) {
            *self.seen.at(blend(write.0, point.site.0)) = true;
        }
    }

    /// Learns from the execution that has ended.
    pub(crate) fn end(&mut self, rng: &mut Rng) {
        if !std::mem::take(&mut self.is_on) {
            return;
        }
        let mut contended = Vec::new();
        for (earlier, later) in self.uses.conflicts() {
            self.goals.add(Goal::between(earlier, later));
            self.goals.add(Goal::between(later, earlier));
            contended.push(later);
        }
        self.goals.note_seen(|pair| *self.seen.at(pair));
        if let Some(last) = contended.choose(rng) {
            let sites = Vec::from_iter(self.uses.up_to(last).map(|it| it.site));
            self.quotas = Quotas { steps: self.uses.steps_at(&sites), sites };
        }
    }
}
