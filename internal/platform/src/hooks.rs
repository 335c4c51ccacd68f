//! The calls that a port may catch, in words that are the same on every system.

use crate::{IoWait, KernelObjects, Word};
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// One visit of a thread to the runtime. While it lasts, that thread's calls are not caught.
///
/// The same type implements each of the traits below. In them, a `caller` is the return address of
/// the call that was caught.
pub trait Hooks: Sized {
    /// Begins a visit, if the current thread is a runtime's and is in user code.
    fn enter() -> Option<Self>;
    /// Whether the threads really run side by side, so that time and processors are real.
    fn is_parallel(&self) -> bool;
}

/// Allocations and frees.
pub trait HeapHooks: Hooks {
    /// Allocates, with `real` unless a freed block may be reused and one is.
    fn allocate(&self, size: usize, may_reuse: bool, real: impl FnOnce() -> *mut u8) -> *mut u8;
    /// Hears that the allocator has written to the block just allocated: zeros, or a copy of another.
    fn note_filled(&self, address: usize, size: usize, original: Option<usize>);
    /// Says whether a block that is freed while hooks do not act will be given to [`free`](Self::free) later.
    fn postpones_free(address: usize, size: impl FnOnce() -> usize) -> bool;
    /// Frees a block, now or later, with [`release_block`](crate::release_block). Only an
    /// instrumented build calls this.
    ///
    /// # Safety
    /// As for `free`, except that the block may have been given to this before. `size` must be all
    /// of the block that can be used.
    unsafe fn free(&self, address: usize, size: usize);
}

/// Waiting, waking and time.
pub trait WaitHooks: Hooks {
    /// The point before a use of the futex at `address`. If it gives false, the thread has left
    /// the runtime, and must do the real thing.
    fn reach_futex(&self, address: usize, writes: bool) -> bool;
    /// Waits for a wake-up if the word holds its value, and otherwise gives `None`. It may end for no reason.
    fn wait(&self, wait: FutexWait<'_>, limit: Option<TimeLimit>) -> Option<Wakeup>;
    /// Wakes up to `most` waiters. `rest` is told how many before any can run, and wakes those that
    /// are not the runtime's. Gives the sum.
    fn wake(&self, address: usize, most: usize, rest: impl FnOnce(usize) -> usize) -> usize {
        self.wake_matching(address, u32::MAX, most, rest)
    }
    /// The same for the waiters whose mask shares a bit with this one.
    fn wake_matching(
        &self,
        address: usize,
        mask: u32,
        most: usize,
        rest: impl FnOnce(usize) -> usize,
    ) -> usize;
    /// Wakes up to `woken` waiters, and moves up to `moved` others to another word, with no point first.
    /// Gives the sum.
    fn requeue(&self, from: usize, woken: usize, to: usize, moved: usize) -> usize;
    /// Lets another thread run.
    fn yield_now(&self);
    /// Sleeps, unless it gives false.
    fn sleep(&self, limit: TimeLimit) -> bool;
    /// Reads a clock, unless that is left to the system. A thread that polls it may be switched out first.
    fn now(&self, clock: SystemClock, may_switch: bool) -> Option<Duration>;
    /// Hears that a real wait has lasted until this reading of the monotonic clock.
    fn advance_clock_to(&self, time: Duration);
}

/// Calls on descriptors, paths and processes. Times are readings of the monotonic clock.
pub trait IoHooks: WaitHooks {
    /// The point before a call. If it gives false, the thread is not scheduled.
    fn reach_io(&self, call: &IoCall<'_>) -> bool;
    /// Waits until the call is worth trying again. It may end for no reason.
    fn await_io(&self, call: &IoCall<'_>, wait: &IoWait<'_>, deadline: Option<Duration>);
    /// The call has been made. `describe` gives words to follow its name.
    fn finish_io(&self, call: &IoCall<'_>, outcome: IoOutcome, describe: &dyn Fn() -> String);
    /// When a wait would end, if ever.
    fn deadline(&self, limit: TimeLimit) -> Option<Duration>;
    /// Gives `work` the runtime's objects and the time, unless the thread has left the runtime.
    fn with_objects<T>(&self, work: impl FnOnce(&mut KernelObjects, Duration) -> T) -> Option<T>;
}

/// Starting and ending threads, and what the system tells a thread.
pub trait ThreadHooks: WaitHooks {
    /// What an OS thread needs to join the schedule.
    type Child: Send;

    /// Spawns a thread, and gives its handle. Unless an OS thread is used again, `create` starts one,
    /// as a child if it is given one.
    fn spawn(
        &self,
        request: ThreadRequest,
        create: impl FnOnce(Option<Self::Child>) -> Option<usize>,
    ) -> Option<usize>;
    /// The first thing that a thread does.
    ///
    /// # Safety
    /// `child` must stay where it is until the thread has called [`finish`](Self::finish).
    unsafe fn start(child: &Self::Child);
    /// Switches hooks on for a thread that has started.
    fn enter_user_code();
    /// The last thing that a thread does, after the destructors of its thread-locals.
    ///
    /// # Safety
    /// It must be called once after each [`start`](Self::start), by the same thread, and in no visit.
    unsafe fn finish(child: &Self::Child) -> Afterlife;
    /// Waits for the thread with this handle. `join` does the system's part, unless its OS thread
    /// will be used again.
    fn join<T>(&self, handle: usize, join: impl FnOnce() -> T) -> Option<T>;
    /// Hears that nobody will join a thread, and says whether the system need not.
    fn detach(&self, handle: usize) -> bool;

    /// Hears the name that the current thread gives itself.
    fn note_name(name: &std::ffi::CStr);
    /// Whether the current thread runs on an OS thread that is not its own.
    fn is_carried() -> bool;
    /// Has the current thread run on its own OS thread from now on.
    fn stay_on_own_thread();
    /// The OS thread whose stack and thread-locals these are.
    fn owner(&self) -> crate::OsThread;
    /// The processor that the thread should seem to be on.
    fn processor(&self) -> usize;
    /// Fills a buffer with random bytes, unless it gives false.
    fn fill_randomly(&self, buffer: &mut [MaybeUninit<u8>]) -> bool;
}

/// The tasks of async runtimes, each known by an address. Only an instrumented build calls these.
pub trait TaskHooks: Hooks {
    /// A task is about to be polled. If this gives true, it is put off instead, and comes again.
    fn begin_poll(&self, task: usize, name: &'static str, kind: TaskKind) -> bool;
    /// It has been polled.
    fn end_poll(&self, task: usize, is_over: bool);
    /// It will not be polled again.
    fn drop_task(&self, task: usize);
    /// A seed for a runtime's random choices.
    fn seed(&self) -> Option<u64>;
    /// Hears, as the program starts, of a runtime that will not call these.
    fn note_unhooked(name: &'static str);
}

/// Atomic operations and fences.
pub trait AtomicHooks: Hooks {
    /// Whether an atomic operation at this address needs no visit.
    fn skips_atomic(address: usize) -> bool;
    /// Calls `operate` exactly once, to do an atomic operation: on memory, or on the stale value
    /// that it is given.
    ///
    /// # Safety
    /// The operation's memory must be valid and aligned.
    unsafe fn atomic(&self, atomic: &AtomicAccess, caller: usize, operate: Operate<'_>);
    /// A fence is about to run.
    fn fence(&self, ordering: Ordering, caller: usize);
    /// `membarrier` is about to make every thread run a full fence.
    fn fence_everywhere(&self);
    /// A compiler fence is about to run.
    fn compiler_fence(&self, ordering: Ordering);
    /// A fence in inline assembly is about to run. This is called in a signal handler, and so must
    /// not switch threads.
    fn assembly_fence(&self);
}

/// Accesses that are not atomic.
pub trait AccessHooks: Hooks {
    /// A plain access is about to happen. This is so frequent that no visit is begun for it.
    fn plain(address: usize, size: usize, writes: bool, caller: usize);
    /// A volatile access is about to happen.
    ///
    /// # Safety
    /// Its first byte must be readable.
    unsafe fn volatile(&self, address: usize, size: usize, writes: bool, caller: usize);
}

/// Single steps.
pub trait StepHooks {
    /// A thread that called [`start_stepping`](crate::start_stepping) has run an instruction. Says
    /// whether it should go on stepping, or `None` if the thread is not known to be.
    fn on_step(is_at_system_call: bool) -> Option<bool>;
}

/// See [`AtomicHooks::atomic`].
pub type Operate<'a> = &'a mut dyn FnMut(Option<u64>) -> AtomicEffect;

/// An atomic operation, as the code asked for it. Values keep their low 64 bits.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct AtomicAccess {
    pub address: usize,
    pub size: usize,
    pub kind: AtomicKind,
    pub ordering: Ordering,
}

/// What an atomic operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum AtomicKind {
    Load,
    Store,
    /// Named as in std.
    Update(&'static str),
    Exchange {
        expected: u64,
        on_failure: Ordering,
    },
}

/// What an atomic operation did.
#[derive(Clone, Copy, Debug)]
pub struct AtomicEffect {
    /// What it found.
    pub old: u64,
    /// What it left, if it wrote.
    pub new: Option<u64>,
}

impl AtomicAccess {
    /// Whether it writes, if it finds `value`.
    pub fn writes_over(&self, value: u64) -> bool {
        match self.kind {
            AtomicKind::Load => false,
            AtomicKind::Store | AtomicKind::Update(_) => true,
            AtomicKind::Exchange { expected, .. } => value == expected,
        }
    }

    /// The ordering that applies.
    #[inline(always)]
    pub fn ordering_if(&self, writes: bool) -> Ordering {
        match self.kind {
            AtomicKind::Exchange { on_failure, .. } if !writes => on_failure,
            _ => self.ordering,
        }
    }
}

/// A thread that user code asks for.
#[derive(Clone, Copy, Debug)]
pub struct ThreadRequest {
    /// The address of the function that it runs.
    pub routine: usize,
    /// What that is given.
    pub argument: usize,
    /// The size of its stack, if it may run on an OS thread that others have had or will have.
    pub reusable_stack: Option<usize>,
    /// It inherits how floating-point numbers are rounded.
    pub float_mode: u64,
    /// And the signals that are blocked, unless user code has never cared for those.
    pub signal_mask: Option<u64>,
}

impl ThreadRequest {
    /// One that has an OS thread to itself, which inherits the rest from the system.
    pub fn once(routine: usize, argument: usize) -> Self {
        Self { routine, argument, reusable_stack: None, float_mode: 0, signal_mask: None }
    }
}

/// What becomes of an OS thread whose thread has finished.
pub enum Afterlife {
    /// It runs another.
    Run(ThreadRequest),
    /// It ends.
    End {
        /// Whether user code has still to join or detach it.
        is_joinable: bool,
    },
}

/// A call on a descriptor, a path or a process.
pub struct IoCall<'a> {
    /// As the system has it.
    pub name: &'static str,
    /// What it acts on.
    pub subject: IoSubject<'a>,
    /// Whether it may change that.
    pub writes: bool,
    /// Its return address, or zero.
    pub caller: usize,
}

/// What a call acts on.
#[derive(Clone, Copy)]
pub enum IoSubject<'a> {
    /// A file or a folder, by its path or through a descriptor.
    Path(&'a Path),
    /// The socket or pipe with this descriptor.
    Channel(i32),
    /// A means to wait for events or to signal them.
    Events,
    /// A child process.
    Process,
}

/// What a call has done.
#[derive(Clone, Copy, PartialEq)]
pub enum IoOutcome {
    /// It failed, or found nothing.
    Nothing,
    /// What it was asked to.
    Done,
    /// It has set a timer, which may end other threads' waits.
    TimerSet,
}

/// Where a task runs.
#[derive(Clone, Copy, PartialEq)]
pub enum TaskKind {
    /// On an executor that may have only one thread.
    OnOneThread,
    /// On one whose threads steal tasks from each other.
    OnManyThreads,
    /// It is what `block_on` waits for, on a thread that runs tasks too.
    RootAmongTasks,
    /// The same, on a thread that runs none.
    RootAlone,
}

/// The clocks that follow virtual time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum SystemClock {
    Monotonic,
    Wall,
    SinceBoot,
}

/// A wait on a word.
#[derive(Clone, Copy)]
pub struct FutexWait<'a> {
    /// What wake-ups name. It is the word's own address, unless the word stands in for a lock.
    pub address: usize,
    /// The word.
    pub word: Word<'a>,
    /// What it must hold for the wait to begin.
    pub value: u64,
    /// The wake-ups that it answers to.
    pub mask: u32,
    /// What [`wakes_at`](crate::wakes_at) gave beforehand, if that counts every wake-up from outside.
    pub wakes: Option<u32>,
}

impl<'a> FutexWait<'a> {
    /// One that any wake-up ends, and any change of the word from outside.
    pub fn on(word: &'a AtomicU32, value: u32) -> Self {
        let (address, value) = (word.as_ptr() as usize, value.into());
        Self { address, word: word.into(), value, mask: u32::MAX, wakes: None }
    }
}

/// When a wait ends by itself.
#[derive(Clone, Copy, Debug)]
pub enum TimeLimit {
    /// After so long.
    After(Duration),
    /// When a clock reads this.
    At(SystemClock, Duration),
}

/// Why a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Wakeup {
    Woken,
    TimedOut,
}
