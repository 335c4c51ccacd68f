//! What stays the same throughout one search.

use crate::case::Outline;
use crate::settings::Settings;
use crate::workload::{Goal, Workload};
use threadcheck_runtime::Capabilities;

pub(crate) struct SearchContext<'a> {
    pub workload: &'a dyn Workload,
    pub outline: Outline,
    pub goal: Goal,
    /// With the environment applied, and a seed.
    pub settings: &'a Settings,
    pub capabilities: Capabilities,
}

impl SearchContext<'_> {
    /// Whether this build could have weak memory, and the test has not said whether it should.
    pub(crate) fn has_unset_memory(&self) -> bool {
        self.settings.memory.is_none() && self.capabilities.atomics && self.capabilities.allocations
    }

    /// Whether some executions may try it. That takes a look at the program's code, the first time.
    pub(crate) fn may_try_weak_memory(&self) -> bool {
        self.has_unset_memory() && !threadcheck_runtime::may_hide_fences()
    }
}
