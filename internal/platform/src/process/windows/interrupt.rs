//! Catching Ctrl+C, and Ctrl+Break, which is all that can be sent to one group of processes.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Once, OnceLock};
use windows_sys::Win32::Foundation::{FALSE, STATUS_CONTROL_C_EXIT, TRUE};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

static CAUGHT: AtomicUsize = AtomicUsize::new(0);
static NOTIFY: OnceLock<fn()> = OnceLock::new();
static WANTS_ALL: AtomicBool = AtomicBool::new(false);
static WANTS_ONE: AtomicBool = AtomicBool::new(false);

pub fn interrupts() -> usize {
    CAUGHT.load(SeqCst)
}

pub fn catch_every_interrupt() {
    WANTS_ALL.store(true, SeqCst);
    install_handler();
}

pub fn catch_one_interrupt(notify: fn()) {
    NOTIFY.get_or_init(|| notify);
    WANTS_ONE.store(true, SeqCst);
    install_handler();
}

pub fn release_interrupt() {
    WANTS_ONE.store(false, SeqCst);
    if interrupts() > 0 {
        std::process::exit(STATUS_CONTROL_C_EXIT);
    }
}

fn install_handler() {
    static INSTALLED: Once = Once::new();
    // SAFETY: the handler has the right signature, and lives as long as the process.
    INSTALLED.call_once(|| _ = unsafe { SetConsoleCtrlHandler(Some(on_event), TRUE) });
}

/// It runs on a thread of its own, and says whether the process may live on.
extern "system" fn on_event(event: u32) -> BOOL {
    let is_interrupt = [CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event);
    if !is_interrupt || !(WANTS_ALL.load(SeqCst) || WANTS_ONE.swap(false, SeqCst)) {
        return FALSE;
    }
    CAUGHT.fetch_add(1, SeqCst);
    NOTIFY.get().inspect(|notify| notify());
    TRUE
}
