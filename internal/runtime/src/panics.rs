//! Catching panics with their place, and without printing them.

use crate::hooks::{OwnCode, Visit};
use crate::outcome::{Finding, Panic};
use crate::plan::is_spawned;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST: RefCell<Option<Panic>> = const { RefCell::new(None) };
    /// In a double panic, the first one.
    static BEFORE_LAST: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// How std words the panics that abort the process. Stable Rust has no better way to tell.
const FATAL: [&str; 6] = [
    "panic in a destructor during cleanup",
    "panic in a function that cannot unwind",
    "unsafe precondition(s) violated",
    "misaligned pointer dereference",
    "null pointer dereference occurred",
    "trying to construct an enum from an invalid value",
];

/// Of the panics of one execution.
const MOST_REMEMBERED: usize = 64;

/// Runs `body`, and gives back its panic, if any, unprinted.
#[inline(never)]
pub fn catch_panic(body: &mut dyn FnMut()) -> Result<(), Panic> {
    Catcher::new().run(body).map_err(|panic| *panic)
}

/// While this lives, the current thread's panics are kept quiet, for [`Catcher::run`] to give back.
pub struct Catcher {
    was_catching: bool,
}

impl Catcher {
    /// Starts to keep panics.
    #[inline(never)]
    #[allow(clippy::new_without_default, reason = "it has an effect")]
    pub fn new() -> Self {
        install_hook();
        Self { was_catching: CATCHING.replace(true) }
    }

    /// Like [`catch_panic`], at no cost unless `body` panics.
    #[inline(always)]
    pub fn run(&self, body: impl FnOnce()) -> Result<(), Box<Panic>> {
        panic::catch_unwind(AssertUnwindSafe(body)).map_err(describe)
    }
}

impl Drop for Catcher {
    #[inline(never)]
    fn drop(&mut self) {
        CATCHING.set(self.was_catching);
    }
}

#[cold]
fn describe(payload: Box<dyn Any + Send>) -> Box<Panic> {
    let _outside = OwnCode::enter();
    let message = message_of(&*payload);
    BEFORE_LAST.take();
    // `resume_unwind` skips the hook, so the last panic that it saw may be another.
    let seen = LAST.take().filter(|last| last.message == message);
    Box::new(seen.unwrap_or(Panic { message, location: None }))
}

pub(crate) fn message_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic whose payload is not text").to_owned()
}

/// Adds a hook that keeps our panics quiet, and passes all others on to the one before it.
#[inline(always)]
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // The hook cannot be changed during a panic, as in a search that a destructor runs.
    if !INSTALLED.is_completed() && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !keep(info) {
                    let _outside = OwnCode::enter();
                    previous(info);
                }
            }));
        });
    }
}

/// Says whether the panic is ours to report.
fn keep(info: &PanicHookInfo<'_>) -> bool {
    let visit = Visit::from_anywhere();
    let spawned = visit.as_ref().filter(|visit| is_spawned(visit.me().id()));
    if cfg!(panic = "abort") || !(CATCHING.get() || spawned.is_some()) {
        return false;
    }
    let location = info.location().map(ToString::to_string);
    let panic = Panic { message: message_of(info.payload()), location };
    if FATAL.iter().any(|start| panic.message.starts_with(start)) {
        let earlier = [&BEFORE_LAST, &LAST].map(|kept| kept.try_with(RefCell::take).ok().flatten());
        announce(earlier.into_iter().flatten().chain([panic]));
        return true;
    }
    let mut turn = visit.as_ref().and_then(Visit::scheduled_turn);
    if let Some(turn) = turn.as_mut().filter(|turn| turn.state.panics.len() < MOST_REMEMBERED) {
        turn.state.panics.push((turn.me.id(), panic.clone()));
    }
    if !CATCHING.get() {
        let Some(mut turn) = turn else { return false };
        if !turn.state.plan.allows_caught_panics {
            turn.state.finding.get_or_insert(Finding::SpawnedThreadPanicked(panic));
        }
        return true;
    }
    drop(turn);
    let last = LAST.try_with(|last| last.replace(Some(panic)));
    last.and_then(|last| BEFORE_LAST.try_with(|before| before.replace(last))).is_ok()
}

/// Prints the panics that lead to an abort. Captured output would be lost with the process.
fn announce(panics: impl Iterator<Item = Panic>) {
    for Panic { message, location } in panics {
        let location = location.unwrap_or_default();
        _ = writeln!(std::io::stderr(), "panicked at {location}:\n{message}");
    }
}
