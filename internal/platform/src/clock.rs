//! The time that a thread is told.
//!
//! A scheduled thread goes by virtual time. A thread that runs freely goes by real time, plus the lead
//! that its test's clock had gained when it began to.

use crate::kernel::{hook_words, keeping_errno, read_clock};
use crate::{SystemClock, WaitHooks};
use std::time::Duration;

pub(crate) fn lead() -> Duration {
    // SAFETY: no pointer is used.
    unsafe { hook_words() }.lead.get()
}

/// Puts the clocks of the current thread, and of those that it spawns, so far ahead of real time
/// wherever they are not virtual.
pub fn set_clock_lead(lead: Duration) {
    // SAFETY: no pointer is used.
    unsafe { hook_words() }.lead.set(lead);
}

/// What a clock reads for the current thread, unless that is the real time.
pub(crate) fn reading<H: WaitHooks>(clock: SystemClock, may_switch: bool) -> Option<Duration> {
    let virtual_time = H::enter().and_then(|hooks| hooks.now(clock, may_switch));
    virtual_time.or_else(|| (!lead().is_zero()).then(|| read_clock(clock) + lead()))
}

/// Leaves a wait to the system, and moves virtual time on by as long as it takes.
pub(crate) fn spend_real_time<H: WaitHooks, T>(wait: impl FnOnce() -> T) -> T {
    let began = H::enter().and_then(|hooks| hooks.now(SystemClock::Monotonic, false));
    let began = began.map(|time| (time, read_clock(SystemClock::Monotonic)));
    let result = wait();
    if let Some(((virtual_time, real_time), hooks)) = began.zip(H::enter()) {
        let length = read_clock(SystemClock::Monotonic) - real_time;
        keeping_errno(|| hooks.advance_clock_to(virtual_time + length));
    }
    result
}
