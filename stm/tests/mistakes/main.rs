//! What the compiler says about the usual mistakes in a test, for both Lin and STM.
//!
//! After a change to the advice, or to `COMPILER`, run this with `TRYBUILD=overwrite` and read the
//! difference. No case may make the compiler quote std, whose source need not be installed.
#![cfg(not(threadcheck))]

use std::process::Command;

/// The version that CI uses. Others word their messages differently.
const COMPILER: &str = "rustc 1.95.";

#[test]
fn the_compiler_says_what_to_write_instead() {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let version = Command::new(rustc).arg("--version").output().unwrap().stdout;
    if !version.starts_with(COMPILER.as_bytes()) {
        return eprintln!("skipped: the expected messages are those of {COMPILER}x");
    }
    trybuild::TestCases::new().compile_fail("tests/mistakes/cases/*.rs");
}
