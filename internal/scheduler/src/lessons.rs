//! What random executions have taught a scheduler, as plain data that another one can take over.

use crate::ProgramConflicts;

/// It is needed where each execution has a process, and so a scheduler, of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lessons {
    /// For each arm of the mix, the share of its recent executions that were new.
    pub new_shares: Vec<f32>,
    /// The arm of the last execution.
    pub last_arm: usize,
    /// Whether that execution was new, if it was a random one. Only whoever has seen them all can tell.
    pub was_new: Option<bool>,
    /// The usual number of picks in each kind of execution.
    pub usual_picks: Vec<u32>,
    /// Whether any execution has polled a task.
    pub has_tasks: bool,
    /// The sites of plain accesses that race.
    pub racy_sites: Vec<u64>,
    /// The sites that take locks.
    pub lock_sites: Vec<u64>,
    /// The conflicts that strategies aim at.
    pub conflicts: ProgramConflicts,
    /// How many random executions there have been.
    pub executions: u64,
    /// The most repeats that were not a loop without end.
    pub most_repeats: u64,
}
