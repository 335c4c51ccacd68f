//! What a workload tells the search of itself and of its cases. It is all plain data.

use crate::settings::Settings;
use threadcheck_runtime::RandomStrategy;
use threadcheck_trace::Record;

/// One thing to run under many schedules, such as a scenario.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    /// What it is. Only its workload can read these, and they mean the same in every process.
    pub numbers: Vec<u64>,
    /// How many calls it has.
    pub calls: usize,
    /// How many pieces of it may run side by side. It is zero if nothing can race.
    pub width: usize,
    /// Whether it is made as large as can be judged, to be run with a switch at every other point.
    pub is_large: bool,
}

impl Case {
    /// An execution under stress costs ten scheduled ones, and most of its bugs need few calls.
    pub(crate) fn is_narrow(&self) -> bool {
        self.width <= 4
    }

    /// A large case is there for bugs that need many preemptions, which the mix seldom makes.
    pub(crate) fn scheduler(&self, settings: &Settings) -> RandomStrategy {
        match settings.scheduler {
            RandomStrategy::Mix if self.is_large => RandomStrategy::RandomWalk { switch_rate: 0.5 },
            chosen => chosen,
        }
    }
}

/// A case in words.
pub struct Description {
    /// The threads that it starts with, and its calls, with no outcomes or times.
    pub record: Record,
    /// A hash of what its numbers stand for, by which a token notices that this has changed.
    pub checksum: u64,
}

/// What holds for all the cases of a workload.
pub struct Outline {
    /// Where it was written.
    pub origin: Origin,
    /// Differs between workloads that read a case differently.
    pub identity: u64,
    /// Its case, if it has only one.
    pub only_case: Option<Case>,
    /// The name of each operation, and whether generated cases should call it.
    pub operations: Vec<(String, bool)>,
    /// Whether generated cases should have calls that overlap.
    pub expects_overlap: bool,
    /// Whether a verdict may depend on the order of calls in real time.
    pub judges_by_time: bool,
    /// The limits on a case's size, in words. A regression file keeps them.
    pub limits: String,
}

/// What is known of the crate and the function that a test is written in.
#[derive(Clone, Copy)]
pub struct Origin {
    /// See [`capabilities`](threadcheck_runtime::capabilities). It is compiled in that crate.
    pub(crate) probe: fn() -> bool,
    /// The name of a closure's type, which has the function's path in it.
    pub(crate) place: &'static str,
}

impl Origin {
    /// The origin of a test that has a closure or function of type `F`.
    pub fn of<F>(_: &F) -> Self {
        let place = std::any::type_name::<F>();
        // Unlike the function itself, a closure is compiled along with `F`.
        Self { probe: || std::thread::panicking(), place }
    }
}
