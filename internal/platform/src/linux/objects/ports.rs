//! Gives back the ports of an execution's TCP connections.
//!
//! The end of a connection that closes first keeps its port for a minute, in the state TIME-WAIT. A
//! search would use up the machine's 28,000 ports in seconds. So we end that state early, by the
//! exchange that RFC 1337 describes: a new request from the other end gets a stale acknowledgement,
//! and answers it with a reset. Both addresses are held meanwhile, so the request reaches nobody else.

use super::descriptor::Descriptor;
use crate::kernel::errno;
use libc::{c_int, socklen_t};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// The addresses of the two ends of each connection between threads of the execution.
#[derive(Default)]
pub(in crate::linux) struct Ports(Vec<[Vec<u8>; 2]>);

/// A socket with this address, unless a listener has that.
fn hold(address: &[u8]) -> Option<OwnedFd> {
    let family = c_int::from(u16::from_ne_bytes(*address.first_chunk()?));
    let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: a new descriptor has no other owner, and the kernel reads no more than the address.
    unsafe {
        let descriptor = Descriptor::of(libc::socket(family, kind, 0))?;
        let socket = OwnedFd::from_raw_fd(descriptor.number);
        descriptor.switch_on(libc::SOL_SOCKET, libc::SO_REUSEADDR);
        let length = address.len() as socklen_t;
        (libc::bind(descriptor.number, address.as_ptr().cast(), length) == 0).then_some(socket)
    }
}

/// Says whether it went out, which it cannot while the socket's own end of the old connection is there.
fn request(socket: &OwnedFd, address: &[u8]) -> bool {
    let length = address.len() as socklen_t;
    // SAFETY: the kernel reads no more than the address.
    unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), length) };
    errno() == libc::EINPROGRESS
}

impl Ports {
    /// A thread has connected to another.
    pub(in crate::linux) fn note_connection(&mut self, client: Descriptor, server: &[u8]) {
        if let Some(address) = client.tcp_info().and_then(|_| client.address()) {
            client.switch_on(libc::SOL_SOCKET, libc::SO_REUSEADDR);
            self.0.push([address, server.to_vec()]);
        }
    }

    pub(super) fn give_back(&mut self) {
        for [client, server] in self.0.drain(..) {
            if let Some((at_server, at_client)) = hold(&server).zip(hold(&client)) {
                _ = request(&at_client, &server) || request(&at_server, &client);
            }
        }
    }
}
