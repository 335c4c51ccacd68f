//! Registers and single instructions, one sub-module a processor.
//!
//! For Unix, each also defines `jump_with_caller!`: assembly that makes a function's return address one
//! more argument, and jumps to `{}`. It is told how many integer arguments there are, or `float` to use
//! the first floating-point register, or `_` to pass nothing.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;
