//! Where user code enters the runtime. A hook turns a call into a point and an event, and leaves every
//! choice to the scheduler.
//!
//! A hook acts only while a managed thread is inside user code, and switches itself off while it
//! does. Every other thread pays one thread-local read.

mod access;
mod atomics;
mod explicit;
mod heap;
mod io;
mod pausing;
mod races;
mod tasks;
mod threads;
mod visit;
mod waiting;

pub use explicit::{Signal, begin_call, catch_up, choose, end_call, note, yield_point};
pub use heap::Allocator;
pub use visit::{OwnCode, UserCode};
pub(crate) use visit::{Visit, join, leave, managed};

mod entry_points {
    threadcheck_platform::install_hooks!(super::Visit);
}
pub(crate) use entry_points::link_hooks;
