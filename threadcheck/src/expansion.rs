//! What `#[threadcheck::test]` expands to. It judges each execution as Rust's test harness judges a test.

use std::panic::catch_unwind;
use std::process::{ExitCode, Termination};

pub use threadcheck_macros::wrap;

/// Runs a test that must return a success.
#[track_caller]
pub fn expect_success<T: Termination>(test: fn() -> T) {
    assert!(test().report() == ExitCode::SUCCESS, "the test returned an error");
}

/// Runs a test that must panic, with a message that contains the text if there is one.
#[track_caller]
pub fn expect_panic<T>(test: fn() -> T, expected: Option<&str>) {
    let Err(payload) = catch_unwind(test) else { panic!("the test did not panic, but should") };
    let Some(expected) = expected else { return };
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    match formatted.or(payload.downcast_ref::<&str>().copied()) {
        Some(message) if message.contains(expected) => {}
        Some(message) => panic!("the test should panic with {expected:?}, not with {message:?}"),
        None => panic!("the test should panic with {expected:?}, but its panic has no message"),
    }
}
