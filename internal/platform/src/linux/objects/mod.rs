//! What a runtime knows of the kernel's objects that its threads use.
//!
//! Sockets, pipes and files are real. What must be known is whether the kernel or somebody outside can
//! still act when every thread waits, since the clock must not jump then.

mod descriptor;
mod peers;
mod ports;
mod streams;
mod timers;
mod waits;

pub use descriptor::are_descriptors_scarce;
pub(super) use descriptor::{Descriptor, DescriptorKind};
pub use waits::{IoWait, IoWatch};

use std::time::Duration;

/// The kernel's objects, as one runtime sees them.
#[derive(Default)]
pub struct KernelObjects {
    pub(super) peers: peers::Peers,
    pub(super) ports: ports::Ports,
    pub(super) streams: streams::Streams,
    pub(super) timers: timers::Timers,
}

impl KernelObjects {
    /// A search begins. Sockets and pipes that have been opened since the last lead outside.
    pub fn begin_search(&mut self) {
        self.peers.take_stock(true);
    }

    /// A search ends, and another may follow.
    pub fn end_search(&mut self) {
        self.peers.take_stock(false);
    }

    /// An execution has ended.
    pub fn end_execution(&mut self) {
        self.peers.forget_dead_children();
        self.streams.end_execution();
        self.ports.give_back();
    }

    /// Whether a thread has dealt with a process or a peer outside, since this was last asked.
    pub fn has_met_peer(&mut self) -> bool {
        std::mem::take(&mut self.peers.is_news)
    }

    /// Whether a child process or a peer outside may still act.
    pub fn has_live_peer(&mut self) -> bool {
        self.peers.are_alive()
    }

    /// Has the kernel deliver what it holds back, and says whether more is on its way.
    pub fn is_data_in_flight(&mut self) -> bool {
        self.streams.are_in_flight()
    }

    /// Leaves the timers to the kernel, as the threads go back to real time.
    pub fn release_timers(&mut self, now: Duration) {
        self.timers.release(now);
    }

    /// A descriptor is about to be closed.
    pub(super) fn close(&mut self, number: libc::c_int) {
        self.streams.close(number);
        self.timers.remove(number);
    }
}
