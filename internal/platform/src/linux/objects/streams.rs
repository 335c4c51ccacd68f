//! TCP connections, in which the kernel acts by timers of its own.
//!
//! Loopback delivers a segment at once. But a receiver may put off its acknowledgement for 40 ms, and
//! the sender holds data back until then. If every thread waits, we ask for those acknowledgements.

use super::descriptor::Descriptor;
use libc::c_int;

#[derive(Default)]
pub(in crate::linux) struct Streams {
    /// The open sockets that this execution has used.
    sockets: Vec<Descriptor>,
    /// Whether any has been used since nothing was in flight.
    may_be_in_flight: bool,
}

impl Streams {
    pub(in crate::linux) fn note_use(&mut self, socket: Descriptor) {
        if !self.sockets.contains(&socket) {
            self.sockets.push(socket);
        }
        self.may_be_in_flight = true;
    }

    pub(super) fn close(&mut self, number: c_int) {
        self.sockets.retain(|it| it.number != number);
    }

    pub(super) fn are_in_flight(&mut self) -> bool {
        if self.may_be_in_flight {
            self.sockets.retain(|&it| Descriptor::of(it.number) == Some(it));
            self.sockets.iter().for_each(|it| it.switch_on(libc::IPPROTO_TCP, libc::TCP_QUICKACK));
            // A request to connect counts too, if a full backlog has dropped it.
            let mut states = self.sockets.iter().filter_map(|it| it.tcp_info());
            self.may_be_in_flight = states.any(|it| it.tcpi_unacked > 0);
        }
        self.may_be_in_flight
    }

    pub(super) fn end_execution(&mut self) {
        self.sockets.clear();
    }
}
