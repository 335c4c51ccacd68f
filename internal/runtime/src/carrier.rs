//! Moves execution from one thread to another.
//!
//! With the *baton*, each OS thread sleeps until it is handed the turn, which takes a trip through the
//! kernel. Where the platform allows, a thread instead *lends* its stack and thread-locals the first
//! time that it must wait: its OS thread goes to sleep for good, and a *carrier* runs it from then on.
//! A switch between two lent threads swaps a few registers, as between coroutines, but each keeps its
//! own thread-locals and identity. The two kinds can hand the turn to each other. If the carrier gets
//! stuck in user code, another is started, and a thread can be *recalled* to its own OS thread whenever
//! it is suspended.

use crate::lock::{Locked, SpinLock};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::JoinHandle;
use threadcheck_platform::{self as platform, OsThread, Parker, ResumedBy};
use threadcheck_scheduler::{PerThread, ThreadId};

pub(crate) fn spawn_thread(name: &str, body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let spawned = std::thread::Builder::new().name(name.to_owned()).spawn(body);
    spawned.unwrap_or_else(|error| panic!("threadcheck could not start a thread: {error}"))
}

/// What `THREADCHECK_CARRIER` says, if anything.
pub(crate) fn variable() -> Option<String> {
    let name = std::env::var_os("THREADCHECK_CARRIER")?.to_string_lossy().trim().to_lowercase();
    (!name.is_empty()).then_some(name)
}

/// The stack pointer of a suspended thread, or zero while it has yet to stop.
#[derive(Default)]
struct SavedStack(AtomicUsize);

impl SavedStack {
    /// A thread is marked as suspended just before it stops, so this may have to wait.
    #[inline(always)]
    fn take(&self) -> usize {
        loop {
            let pointer = self.0.load(Ordering::Acquire);
            if pointer != 0 {
                self.0.store(0, Ordering::Relaxed);
                return pointer;
            }
            platform::yield_now();
        }
    }
}

/// The means to stop and resume one thread: a stack and its thread-locals, whoever runs them.
#[derive(Default)]
pub(crate) struct Fiber {
    pub(crate) parker: Parker,
    /// Set once the thread is no longer its runtime's.
    pub(crate) has_left: OnceLock<Departure>,
    /// Whether it may be lent.
    is_willing: AtomicBool,
    /// One more than the id that the thread has in the next execution, until it has heard of that.
    next_id: AtomicUsize,
    owner: OnceLock<OsThread>,
    saved: SavedStack,
    recalled: AtomicU32,
    is_lent: Cell<bool>,
    /// Who runs the thread now, if it is lent and not suspended.
    carrier: Cell<Option<Arc<CarrierThread>>>,
    /// What the owner blocked before the loan.
    signal_mask: Cell<u64>,
}

// SAFETY: a fiber belongs to one `Carriers`. `is_lent` and `carrier` are only used by functions that
// have exclusive access to that, and `signal_mask` only by the thread itself.
unsafe impl Sync for Fiber {}

/// How a thread has left its runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    /// It goes on as an ordinary thread.
    Released,
    /// The same, but it most likely serves nobody, and so its sleeps are made long.
    Unwanted,
    /// It gets some steps to let go of its locks, and is then stopped for good.
    Abandoned,
}

impl Fiber {
    /// To be called by the thread itself, before it first waits.
    pub(crate) fn note_owner(&self) {
        self.owner.get_or_init(OsThread::current);
    }

    pub(crate) fn owner(&self) -> OsThread {
        self.owner.get().copied().unwrap_or_default()
    }

    pub(crate) fn is_willing(&self) -> bool {
        self.is_willing.load(Ordering::Relaxed)
    }

    /// Rules out another loan. It is for the thread itself to say so.
    pub(crate) fn refuse_loans(&self) {
        self.is_willing.store(false, Ordering::Relaxed);
    }

    /// Leaves word for the thread that it will next run in another execution, under this id.
    pub(crate) fn carry_over(&self, id: ThreadId) {
        self.next_id.store(id.index() + 1, Ordering::Relaxed);
    }

    #[inline(always)]
    pub(crate) fn is_carried_over(&self) -> bool {
        self.next_id.load(Ordering::Relaxed) != 0
    }

    pub(crate) fn take_next_id(&self) -> Option<ThreadId> {
        self.next_id.swap(0, Ordering::Relaxed).checked_sub(1).map(ThreadId::new)
    }

    fn end_loan(&self) {
        self.is_lent.set(false);
        self.recalled.store(1, Ordering::Release);
        platform::wake_word(&self.recalled);
    }
}

#[derive(Default)]
struct CarrierThread {
    id: OnceLock<OsThread>,
    parker: Parker,
    home: SavedStack,
    next: Mutex<Option<Arc<Fiber>>>,
    is_dismissed: AtomicBool,
}

impl CarrierThread {
    fn start() -> Arc<Self> {
        let carrier = Arc::new(Self::default());
        let own = Arc::clone(&carrier);
        spawn_thread(platform::THREAD_NAME, move || own.serve());
        carrier
    }

    fn serve(&self) {
        self.id.get_or_init(OsThread::current);
        // Only lenders block signals, but whoever started this thread may have blocked some.
        platform::replace_signal_mask(0);
        loop {
            let next = self.next.lock().expect("nothing panics under this lock").take();
            if let Some(target) = next.map(|fiber| fiber.saved.take()) {
                // SAFETY: `hand_over` gave this suspended thread to this carrier alone.
                unsafe { platform::switch_stack(&self.home.0, target, ResumedBy::Carrier) };
            } else if self.is_dismissed.load(Ordering::Acquire) {
                return;
            } else {
                self.parker.park(None);
            }
        }
    }

    fn dismiss(&self) {
        self.is_dismissed.store(true, Ordering::Release);
        self.parker.unpark();
    }
}

/// The fibers of one runtime, and its carriers that have nothing to run.
#[derive(Default)]
pub(crate) struct Carriers {
    fibers: PerThread<Option<Arc<Fiber>>>,
    idle: Vec<Arc<CarrierThread>>,
    are_dismissed: bool,
    /// Whether threads lend their stacks at all.
    pub(crate) are_borrowing: bool,
}

impl Carriers {
    /// Makes the fiber of a new thread, which may be willing to be lent.
    pub(crate) fn add(&mut self, thread: ThreadId, is_willing: bool) -> Arc<Fiber> {
        Arc::clone(
            self.fibers[thread]
                .insert(Arc::new(Fiber { is_willing: is_willing.into(), ..Fiber::default() })),
        )
    }

    /// Gives a new thread the fiber of one that has ended.
    pub(crate) fn insert(&mut self, thread: ThreadId, fiber: &Arc<Fiber>) {
        self.fibers[thread] = Some(Arc::clone(fiber));
    }

    pub(crate) fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        self.fibers.transfer(from, to);
    }

    #[inline(always)]
    pub(crate) fn fiber(&self, thread: ThreadId) -> &Arc<Fiber> {
        match &self.fibers[thread] {
            Some(fiber) => fiber,
            None => unreachable!("only threads that exist are scheduled"),
        }
    }

    /// The OS thread that runs a thread now.
    pub(crate) fn host(&mut self, thread: ThreadId) -> OsThread {
        let fiber = self.fiber(thread);
        let carrier = fiber.carrier.take();
        let id = carrier.as_ref().map_or(&fiber.owner, |carrier| &carrier.id).get().copied();
        fiber.carrier.set(carrier);
        id.unwrap_or_default()
    }

    /// Wakes a thread on its own OS thread. One that a carrier is running is left alone.
    pub(crate) fn recall(&mut self, thread: ThreadId) {
        let fiber = Arc::clone(self.fiber(thread));
        self.recall_fiber(&fiber);
    }

    /// Takes one of these carriers' fibers out for good, and wakes its thread to find that out.
    pub(crate) fn send_off(&mut self, fiber: &Fiber, departure: Departure) {
        _ = fiber.has_left.set(departure);
        self.recall_fiber(fiber);
    }

    fn recall_fiber(&mut self, fiber: &Fiber) {
        match fiber.carrier.take() {
            Some(carrier) => fiber.carrier.set(Some(carrier)),
            None if fiber.is_lent.get() => fiber.end_loan(),
            None => fiber.parker.unpark(),
        }
    }

    /// Starts a carrier now, unless one is idle. Otherwise chance decides when it is needed, and with that where later
    /// stacks are mapped.
    pub(crate) fn start_first(&mut self) {
        if self.idle.is_empty() {
            let carrier = CarrierThread::start();
            carrier.id.wait();
            self.idle.push(carrier);
        }
    }

    /// Ends the idle carriers now, and the others when they become idle.
    pub(crate) fn dismiss(&mut self) {
        self.are_dismissed = true;
        self.idle.drain(..).for_each(|carrier| carrier.dismiss());
    }

    /// Gives the stack on which the carrier waits for work, which the caller must resume.
    fn put_back(&mut self, carrier: Arc<CarrierThread>) -> usize {
        let home = carrier.home.take();
        if self.are_dismissed {
            carrier.dismiss()
        } else {
            self.idle.push(carrier)
        }
        home
    }
}

/// Stops the current thread, and starts `next`, if any. May return for no reason.
///
/// # Safety
/// `me` must be the fiber of the current thread, and come from these carriers. `next` must be suspended.
#[inline(always)]
pub(crate) unsafe fn suspend<'a, T: AsMut<Carriers>>(
    me: &Fiber,
    mut state: Locked<'a, T>,
    next: Option<ThreadId>,
) -> Locked<'a, T> {
    if let Some(next) = next
        && me.is_lent.get()
        && let next = state.as_mut().fiber(next)
        && next.is_lent.get()
    {
        next.carrier.set(me.carrier.take());
        let (target, lock) = (next.saved.take(), state.leave_locked());
        // SAFETY: `next` is suspended, and nobody else can resume it while the lock is held.
        let by = unsafe { platform::switch_stack(&me.saved.0, target, ResumedBy::Switch) };
        return relock(me, lock, by);
    }
    // SAFETY: the caller's promise.
    unsafe { suspend_through_kernel(me, state, next) }
}

/// # Safety
/// As for [`suspend`].
#[cold]
unsafe fn suspend_through_kernel<'a, T: AsMut<Carriers>>(
    me: &Fiber,
    mut state: Locked<'a, T>,
    next: Option<ThreadId>,
) -> Locked<'a, T> {
    let home = me.carrier.take().map(|carrier| state.as_mut().put_back(carrier));
    let lends = home.is_none() && me.is_willing();
    me.is_lent.set(home.is_some() || lends);
    // SAFETY: the caller's promise.
    let lock = unsafe { hand_over(state, next) };
    let by = if let Some(home) = home {
        // SAFETY: `home` is the stack that this very OS thread left.
        unsafe { platform::switch_stack(&me.saved.0, home, ResumedBy::Carrier) }
    } else if lends {
        me.signal_mask.set(platform::replace_signal_mask(platform::mask_of_lender()));
        // SAFETY: signals are blocked, and `end_loan` clears `is_lent`, which stops other takers.
        unsafe { platform::lend_stack(&me.saved.0, &me.recalled) }
    } else {
        me.parker.park(None);
        return lock.lock();
    };
    relock(me, lock, by)
}

#[inline(always)]
fn relock<'a, T>(me: &Fiber, lock: &'a SpinLock<T>, by: ResumedBy) -> Locked<'a, T> {
    match by {
        // SAFETY: the thread that switched to this one left the lock locked.
        ResumedBy::Switch => return unsafe { Locked::inherit(lock) },
        ResumedBy::Carrier => {}
        ResumedBy::Owner => _ = platform::replace_signal_mask(me.signal_mask.get()),
    }
    lock.lock()
}

/// Unlocks, and has some other OS thread resume `next`.
///
/// # Safety
/// `next` must be suspended.
pub(crate) unsafe fn hand_over<T: AsMut<Carriers>>(
    mut state: Locked<'_, T>,
    next: Option<ThreadId>,
) -> &SpinLock<T> {
    let carriers = state.as_mut();
    let Some(next) = next.map(|next| Arc::clone(carriers.fiber(next))) else {
        return state.unlock();
    };
    let carrier =
        next.is_lent.get().then(|| carriers.idle.pop().unwrap_or_else(CarrierThread::start));
    next.carrier.set(carrier.clone());
    let lock = state.unlock();
    match carrier {
        Some(carrier) => {
            *carrier.next.lock().expect("nothing panics under this lock") = Some(next);
            carrier.parker.unpark();
        }
        None => next.parker.unpark(),
    }
    lock
}

/// Moves the current thread back to its own OS thread, which it must do before it ends.
///
/// # Safety
/// `me` must be the fiber of the current thread, and come from these carriers.
pub(crate) unsafe fn return_to_owner<T: AsMut<Carriers>>(me: &Fiber, mut state: Locked<'_, T>) {
    if let Some(carrier) = me.carrier.take() {
        let home = state.as_mut().put_back(carrier);
        me.end_loan();
        let lock = state.unlock();
        // SAFETY: `home` is the stack that this very OS thread left.
        let by = unsafe { platform::switch_stack(&me.saved.0, home, ResumedBy::Carrier) };
        drop(relock(me, lock, by));
    }
}
