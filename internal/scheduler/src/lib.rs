//! Given what each thread is about to do, says which goes next.
//!
//! This crate is internal to threadcheck and has no stable API: depend on `threadcheck-lin` or
//! `threadcheck-stm`.
//!
//! It runs nothing itself. Whoever does tells the [`Scheduler`] of two things. A thread that comes
//! to a [`Point`] says what it is about to do, and is told who runs. Once it has done that, it
//! reports an [`Event`]. Every pick is made by a [`Strategy`], which hears all the events, and is
//! written down in a [`Schedule`] that can be replayed.
#![forbid(unsafe_code)]

mod conflicts;
mod event;
mod exhaustive;
mod fingerprint;
mod hash;
mod lessons;
mod progress;
mod replay;
mod sampler;
mod schedule;
mod scheduler;
mod strategy;
mod thread_id;
mod thread_set;
mod threads;

pub use conflicts::{Conflicts, Goal, ProgramConflicts, Quotas};
pub use event::{Action, AtomicOperation, ByteRange, Event, Point, PointKind, Resource, Site};
pub use exhaustive::{Caveats, Completeness, Exhaustive, Probes, Reach};
pub use hash::{Table, blend};
pub use lessons::Lessons;
pub use progress::{ProgressCounts, ThreadProgress};
pub use sampler::{RandomStrategy, Sampling};
pub use schedule::{Pick, Place, Schedule, ScheduleDecision, Variation};
pub use scheduler::{ScheduleWatcher, Scheduler};
pub use strategy::{Choice, Ending, Hints, Interests, MIX, State, Strategy};
pub use thread_id::{MAX_THREADS, PerThread, ThreadId};
pub use thread_set::{LowThreads, ThreadSet};
pub use threads::Threads;

/// A generator whose stream rand promises to keep from version to version.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
