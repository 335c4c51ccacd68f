//! How to make, share, check and dispose of the structure under test.

use crate::erased::Structure;
use std::any::Any;
use std::sync::Arc;

/// One end of a pair, on its way to the thread that will own it.
pub(crate) type SentHandle = Box<dyn Any + Send>;

pub(super) type Construct = Box<dyn Fn(&mut Vec<SentHandle>) -> Structure + Send + Sync>;
type StructureHook = Box<dyn Fn(&dyn Any) + Send + Sync>;
type Invariant = Box<dyn Fn(&dyn Any) -> bool + Send + Sync>;
type Derive = Arc<dyn Fn(&dyn Any) -> Box<dyn Any> + Send + Sync>;

/// The user's code that runs on a scenario's threads, other than the operations.
pub struct Subject {
    /// Pushes the ends of a pair, if it makes one.
    pub(crate) construct: Construct,
    /// What must hold at the end of each execution, by name.
    pub invariants: Vec<(String, Invariant)>,
    /// It frees the threads that are still blocked at the end.
    pub unblock: Option<StructureHook>,
    /// It runs just before the structure is dropped.
    pub cleanup: Option<StructureHook>,
    /// Starts the async runtime of one execution, if the structure needs one.
    pub(crate) start_tasks: Option<fn() -> Arc<dyn TaskRuntime>>,
}

/// An async runtime, which runs the structure's tasks on a thread of its own.
pub(crate) trait TaskRuntime: Send + Sync {
    /// Runs `code` where it can spawn tasks and make timers.
    fn within(&self, code: &mut dyn FnMut());
    /// Waits until no task is ready to run.
    fn settle(&self);
    /// Drops the tasks, and joins the runtime's threads.
    fn shut_down(&self);
}

/// Where the threads of a role get their handles.
#[derive(Clone)]
pub enum HandleSource {
    /// They have none.
    Absent,
    /// Each thread makes its own from the structure.
    Derived(Derive),
    /// The role's end of the pair, cloned by this function for all threads but the last.
    End(Option<fn(&dyn Any) -> SentHandle>),
}
