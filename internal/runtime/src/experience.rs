//! What a runtime has learnt of a program, as plain data that one in another process can take over.

use crate::outside_help::OutsideHelp;
use crate::state::RunState;
use threadcheck_scheduler::{Lessons, Site};

/// See [`Runtime::experience`](crate::Runtime::experience).
#[derive(Clone, Debug)]
pub struct Experience {
    /// What steers random executions.
    pub lessons: Lessons,
    /// Whom to wait for when every thread is blocked.
    pub outside_help: OutsideHelp,
    /// The sites of races that may be exempt.
    pub suspects: Vec<u64>,
}

impl Experience {
    pub(crate) fn of(state: &RunState) -> Self {
        Self {
            lessons: state.scheduler.lessons(),
            outside_help: state.outside_help.clone(),
            suspects: state.exemptions.suspects.iter().map(|site| site.0).collect(),
        }
    }

    pub(crate) fn give_to(&self, state: &mut RunState) {
        state.scheduler.take_over(&self.lessons);
        state.outside_help = self.outside_help.clone();
        state.exemptions.suspects = self.suspects.iter().copied().map(Site).collect();
    }
}
