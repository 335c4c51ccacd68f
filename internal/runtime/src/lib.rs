//! Runs real code on threads, turns its steps into events, and obeys the scheduler.
//!
//! This crate is internal to threadcheck and has no stable API: depend on `threadcheck-lin` or
//! `threadcheck-stm`.
//!
//! A [`Runtime`] owns a pool of threads. While one of them is inside [`UserCode`], the platform
//! catches its allocations, its blocking, its input and output, its readings of the clock and, in an
//! instrumented build, its memory accesses and the polls of its tasks. For each it calls a *hook*.
//! A hook asks the scheduler who runs next, has a *carrier* make the switch, and reports what the
//! thread then does as an event. One thread has the *turn* at a time. The thread that owns the
//! runtime, the *controller*, gets the turn whenever no other can use it.

mod capabilities;
mod carrier;
mod clock;
mod context;
mod control;
mod dead_frames;
mod exemptions;
mod experience;
mod frame;
mod futexes;
mod handles;
mod hooks;
mod hurry;
mod io_waits;
mod livelock;
mod lock;
mod memory;
mod outcome;
mod outside_help;
mod panics;
mod plan;
mod quarantine;
mod recorder;
mod self_test;
mod source;
mod state;
mod switched_off;
mod tasks;
mod thread_table;

pub use capabilities::{Capabilities, capabilities};
pub use clock::ClockOrigin;
pub use control::Runtime;
pub use exemptions::Exemption;
pub use experience::Experience;
pub use frame::{Frame, is_downloaded};
pub use hooks::{
    Allocator, OwnCode, Signal, UserCode, begin_call, catch_up, choose, end_call, note, yield_point,
};
pub use outcome::{
    DataRace, Finding, HeapMisuse, Outcome, Panic, Participants, PointCounts, Premises,
    RacingAccess, Recorded, RecordedStep, WaitingTask,
};
pub use outside_help::OutsideHelp;
pub use panics::{Catcher, catch_panic};
pub use plan::{
    Carrier, Job, MAX_POOLED, Memory, Patience, Plan, Policy, Timeouts, Wait, is_spawned,
};
pub use self_test::{Diagnosis, FailedCheck, diagnose, mechanisms};
pub use source::StackId;
pub use tasks::unhooked_runtimes;
pub use threadcheck_platform::{
    CATCHES_CALLS, CROSS_TARGET, PORT, TestThread, are_descriptors_scarce, await_exit, before_main,
    fix_heap, intercept_next_thread, linked_probe, may_hide_fences,
};
pub use threadcheck_scheduler::{
    Action, AtomicOperation, ByteRange, Caveats, Completeness, Ending, Goal, Lessons, MAX_THREADS,
    Pick, Place, ProgramConflicts, Quotas, RandomStrategy, Reach, Resource, Rng, Schedule,
    ScheduleDecision, Site, Table, ThreadId, ThreadSet, Variation, blend,
};
