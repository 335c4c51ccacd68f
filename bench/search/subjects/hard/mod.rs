//! Bugs that need several preemptions, four threads or a long prefix, of the kinds that SCTBench
//! and Lincheck describe. Each has a mended twin.

mod double_collect;
mod elimination;
mod node_pool;
mod philosophers;
mod reader_overflow;
mod resize;
mod retry_limit;
mod safe_stack;
mod stale_buffer;
mod thirty_third;
mod version_wrap;
mod wrap_around;

use super::super::sync::{self, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Twin {
    Broken,
    Mended,
}

/// A structure whose operations take and give small numbers.
pub trait Subject: Send + Sync {
    fn call(&self, operation: &str, argument: usize) -> Option<usize>;
}

/// An operation and its argument.
pub type Call = (&'static str, usize);

pub struct Scenario {
    pub prefix: Vec<Call>,
    pub threads: Vec<Vec<Call>>,
    pub postfix: Vec<Call>,
}

pub struct Bug {
    pub name: &'static str,
    pub make: fn(Twin) -> Box<dyn Subject>,
    /// Each operation, and how many values its argument has. This is all that our search is told.
    pub operations: &'static [(&'static str, usize)],
    /// A scenario that can fail, for the peers.
    pub scenario: fn() -> Scenario,
}

pub const BUGS: [Bug; 12] = [
    node_pool::BUG,
    safe_stack::BUG,
    wrap_around::BUG,
    thirty_third::BUG,
    stale_buffer::BUG,
    double_collect::BUG,
    reader_overflow::BUG,
    elimination::BUG,
    resize::BUG,
    philosophers::BUG,
    retry_limit::BUG,
    version_wrap::BUG,
];

fn zeroed<const N: usize>() -> [AtomicUsize; N] {
    std::array::from_fn(|_| AtomicUsize::new(0))
}

fn swapped(word: &AtomicUsize, old: usize, new: usize) -> bool {
    word.compare_exchange(old, new, sync::Ordering::SeqCst, sync::Ordering::SeqCst).is_ok()
}
