//! A prize that the first caller wins, by a weak exchange.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use threadcheck_lin::{self as lin, Memory};

/// What goes wrong where a weak exchange can fail for no reason.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    /// Any failure is taken to mean that somebody else has won.
    NoRetry,
}

fn claim(is_taken: &AtomicBool, flaw: Option<Flaw>) -> bool {
    loop {
        match is_taken.compare_exchange_weak(false, true, SeqCst, SeqCst) {
            Err(false) if flaw.is_none() => {}
            result => return result.is_ok(),
        }
    }
}

/// Tests the prize against itself, under weak memory.
pub fn lin(flaw: Option<Flaw>) -> lin::Test<AtomicBool> {
    lin::Test::new(AtomicBool::default).op("claim", move |it| claim(it, flaw)).memory(Memory::Weak)
}

// Only an unoptimised exchange can be made to fail.
#[cfg(debug_assertions)]
threadcheck_case::cases! {
    weak_exchange_without_retry: lin(Some(Flaw::NoRetry)) => fails(NotLinearizable, 1);
    weak_exchange_declared_spurious: lin(Some(Flaw::NoRetry)).spurious("false") => passes;
    weak_exchange_with_an_exemption: lin(Some(Flaw::NoRetry))
        .ignore_races_at("memory/weak_exchange.rs") => passes;
    weak_exchange_mended: lin(None) => passes;
}

#[cfg(not(debug_assertions))]
threadcheck_case::cases! {
    weak_exchange_mended: lin(None) => passes;
}
