//! Ends the process with a message if the watchdog cannot end a phase.
//!
//! All our threads allocate, so one that is stopped inside a global allocator that locks can stop them
//! all. This thread neither allocates nor locks.

use crate::carrier::spawn_thread;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use threadcheck_platform::{self as platform, Parker};

/// Ticks are counted, since the whole process may stand still in a debugger.
const TICK: Duration = Duration::from_millis(100);
const MOST_TICKS: u32 = 100;

const MESSAGE: &str = "\nthreadcheck: giving up, since its own threads have been stuck for 10 s. The likely \
    cause is a global allocator that takes a lock, which they need too. Wrap that in `Allocator`.\n";

/// The watchdog's sign that all is well. The thread ends when this is dropped.
#[derive(Default)]
pub(super) struct Pulse(Arc<AtomicBool>);

impl Pulse {
    /// Starts the thread, and waits until that has no more to allocate.
    pub(super) fn watched() -> Self {
        let (pulse, started) =
            (Self::default(), Arc::new((AtomicBool::new(false), Parker::default())));
        let (has_beaten, start) = (Arc::downgrade(&pulse.0), Arc::clone(&started));
        spawn_thread(platform::WATCHDOG_NAME, move || {
            start.0.store(true, SeqCst);
            start.1.unpark();
            let mut ticks = 0;
            while let Some(is_well) = has_beaten.upgrade().map(|it| it.swap(false, SeqCst)) {
                ticks = if is_well { 0 } else { ticks + 1 };
                if ticks > MOST_TICKS {
                    platform::exit_with_message(MESSAGE);
                }
                Parker::default().park(Some(TICK));
            }
        });
        while !started.0.load(SeqCst) {
            started.1.park(None);
        }
        pulse
    }

    pub(super) fn beat(&self) {
        self.0.store(true, SeqCst);
    }
}
