//! The port for any platform that has std. It catches nothing, so std's own locks are safe to wait on.
//!
//! Each item stands for the one of the same name in the port for Linux, which says what it does.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the line above says it for all")]

use crate::{HookWords, Neighbours, ResumedBy, SystemClock, ThreadActivity, Word};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

#[cfg(not(shadowing))]
pub use std::thread::yield_now;

#[cfg(not(shadowing))]
pub const PORT: crate::Port = crate::Port {
    standing: concat!("No calls are caught, because ", env!("WHY_PORTABLE")),
    needs_self_test: false,
    futex_sizes: &[size_of::<u32>()],
    models_memory: false,
    catches_io: false,
    limits: &[],
};

#[cfg(not(shadowing))]
#[macro_export]
macro_rules! install_hooks {
    ($hooks:ty) => {
        pub(crate) fn link_hooks() {}
    };
}

#[inline(always)]
pub unsafe fn hook_words<'a>() -> &'a HookWords {
    thread_local!(static WORDS: HookWords = const { HookWords::NONE });
    // SAFETY: the value has no destructor, so it lasts as long as the thread, and `&HookWords` cannot
    // leave the thread.
    unsafe { &*WORDS.with(std::ptr::from_ref) }
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub fn read_clock(_clock: SystemClock) -> Duration {
    Duration::ZERO
}

pub fn set_clock_lead(_lead: Duration) {}

pub fn is_static(_address: usize) -> bool {
    false
}

pub fn are_descriptors_scarce() -> bool {
    false
}

/// No call on them is caught here, so nothing is known of them and no thread waits for them.
#[derive(Default)]
pub struct KernelObjects(());

impl KernelObjects {
    pub fn begin_search(&mut self) {}

    pub fn end_search(&mut self) {}

    pub fn end_execution(&mut self) {}

    pub fn has_met_peer(&mut self) -> bool {
        false
    }

    pub fn has_live_peer(&mut self) -> bool {
        false
    }

    pub fn is_data_in_flight(&mut self) -> bool {
        false
    }

    pub fn release_timers(&mut self, _now: Duration) {}
}

/// It tries the call for its thread, and says whether that has had a result.
pub struct IoWait<'a>(pub(crate) &'a dyn Fn() -> bool);

pub struct IoWatch(());

impl IoWatch {
    pub fn of<'a>(_waits: impl Iterator<Item = &'a IoWait<'a>>) -> Self {
        Self(())
    }

    pub fn wait(&mut self, time: Duration) {
        std::thread::sleep(time);
    }

    pub fn results<'a>(
        &self,
        waits: impl Iterator<Item = &'a IoWait<'a>>,
    ) -> impl Iterator<Item = bool> {
        waits.map(|wait| wait.0())
    }
}

pub fn wakes_at(_address: usize) -> u32 {
    0
}

pub fn redirect_captured_output(_buffer: &crate::OutputBuffer) {}

pub fn exit_with_message(message: &str) -> ! {
    crate::process::write_raw(message.as_bytes());
    std::process::abort()
}

pub fn wake_word(_word: *const AtomicU32) {}

/// Sleeps for `limit`: there is no way to wait on a word, so the caller polls.
pub fn wait_on_word(_word: Word<'_>, _value: u64, limit: Option<Duration>) -> bool {
    std::thread::sleep(limit.unwrap_or_default());
    false
}

/// There is no way to tell, so they may be busy.
pub fn neighbours() -> Neighbours {
    Neighbours::Busy
}

pub fn peek(_address: usize, _size: usize) -> Option<u64> {
    None
}

pub fn peek_futex(_address: usize, _size: usize, _likely: u64) -> Option<u64> {
    None
}

/// A call stack that can be recognised. None can be, here.
pub enum ReturnAddresses {}

impl ReturnAddresses {
    pub fn above(_floor: usize) -> Option<Self> {
        None
    }

    pub fn to_vec(&self) -> Vec<usize> {
        match *self {}
    }

    pub unsafe fn are_current(&self) -> bool {
        match *self {}
    }
}

pub fn describe_return_address(_address: usize) -> String {
    unreachable!("none is known")
}

pub fn hash_call_stack() -> Option<u64> {
    None
}

/// An address in the caller's frame.
#[inline(always)]
pub fn stack_position() -> usize {
    let marker = 0u8;
    &raw const marker as usize
}

pub fn as_outermost_frame(body: &mut dyn FnMut()) {
    body();
}

/// Lets one thread sleep until another says so. A wake-up that comes first is kept.
#[derive(Debug, Default)]
pub struct Parker {
    notified: Mutex<bool>,
    changed: Condvar,
}

impl Parker {
    /// May return for no reason.
    pub fn park(&self, limit: Option<Duration>) {
        let notified = self.notified.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = limit.unwrap_or(Duration::MAX);
        let waited = self.changed.wait_timeout_while(notified, limit, |notified| !*notified);
        *waited.unwrap_or_else(PoisonError::into_inner).0 = false;
    }

    pub fn unpark(&self) {
        *self.notified.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.changed.notify_one();
    }
}

/// A thread as the system knows it, which here is not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OsThread(());

impl OsThread {
    pub fn current() -> Self {
        Self(())
    }

    pub fn activity(self) -> Option<ThreadActivity> {
        None
    }

    pub fn lower_priority(self) {}
}

pub unsafe fn release_block(_address: usize) {
    unreachable!("no free is caught")
}

pub fn can_switch_stacks() -> bool {
    false
}

pub unsafe fn switch_stack(_save: &AtomicUsize, _target: usize, _by: ResumedBy) -> ResumedBy {
    unreachable!("stacks cannot be switched")
}

pub unsafe fn lend_stack(_save: &AtomicUsize, _recalled: &AtomicU32) -> ResumedBy {
    unreachable!("stacks cannot be switched")
}

pub fn replace_signal_mask(mask: u64) -> u64 {
    mask
}

pub fn mask_of_lender() -> u64 {
    u64::MAX
}

pub fn can_trap() -> bool {
    false
}

pub fn can_step() -> bool {
    false
}

pub unsafe fn start_stepping() {}

pub fn study_code() {}

pub fn may_hide_fences() -> bool {
    true
}

pub fn stack_floor() -> Option<usize> {
    None
}

pub unsafe fn hash_callers(_stack_base: usize) -> u64 {
    0
}

#[derive(Clone, Copy)]
pub enum WeakExchange {}

impl WeakExchange {
    pub fn after(_caller: usize) -> Option<Self> {
        None
    }

    pub unsafe fn fail(self) {}
}

pub fn fix_heap() {}

/// No program is started in a way that would need it.
#[macro_export]
macro_rules! before_main {
    ($function:path) => {
        const _: fn() = $function;
    };
}

pub fn linked_probe() -> bool {
    false
}

/// Never made here.
pub struct TestThread(());

impl TestThread {
    pub fn stack_size(&self) -> usize {
        0
    }

    pub fn run(self) {}
}

pub fn intercept_next_thread(_handler: fn(TestThread) -> Option<TestThread>) {}

pub fn spawn_bare_thread(_stack_size: usize, _body: Box<dyn FnOnce() + Send>) {
    unreachable!("no thread is intercepted")
}

pub fn await_exit(_resume: impl FnOnce()) -> i32 {
    unreachable!("no thread is intercepted")
}
