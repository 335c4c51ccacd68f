//! The structures that are measured, written once. Whoever includes this supplies `super::sync`,
//! with the atomics, `Mutex`, `spawn`, `yield_now` and `thread_local` of std or of a peer.
#![allow(dead_code, reason = "each program uses its own part")]

pub mod hard;
pub mod rate;
pub mod shapes;
pub mod spawning;
