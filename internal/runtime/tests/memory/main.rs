//! The memory model, against the axioms of C++20, against loom, and on std's precompiled code.
#![cfg(threadcheck)]

#[cfg(target_arch = "x86_64")]
mod assembly;
mod axioms;
mod litmus;
mod peer;
mod precompiled;
mod program;
mod races;
mod rig;
