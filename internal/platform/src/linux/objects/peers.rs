//! Child processes, and sockets and pipes whose other end is not one of the runtime's threads.

use super::descriptor::{Descriptor, DescriptorKind};
use libc::{c_int, pid_t};
use std::collections::BTreeSet;

/// `tcp_info`'s state of a socket that has no connection.
const TCP_CLOSE: u8 = 7;

#[derive(Default)]
pub(in crate::linux) struct Peers {
    /// The inodes of the sockets and pipes that were opened outside any search of the runtime's.
    foreign: BTreeSet<u64>,
    /// Those of all that were open when its last search ended.
    known: BTreeSet<u64>,
    /// The ports and paths to which its threads have bound sockets.
    names: BTreeSet<Vec<u8>>,
    /// The descriptors through which they have dealt with somebody outside.
    outside: Vec<Descriptor>,
    children: Vec<pid_t>,
    pub(super) is_news: bool,
}

/// A socket's address, less the host's if that may be this one.
fn name_of(address: &[u8]) -> Option<Vec<u8>> {
    let (family, rest) = address.split_first_chunk()?;
    let is_local =
        |host: std::net::IpAddr| host.is_unspecified() || host.to_canonical().is_loopback();
    let name = match c_int::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET if is_local((*rest.get(2..)?.first_chunk::<4>()?).into()) => &rest[..2],
        libc::AF_INET6 if is_local((*rest.get(6..)?.first_chunk::<16>()?).into()) => &rest[..2],
        // A path may be followed by anything, once it has ended.
        libc::AF_UNIX if rest.first() != Some(&0) => rest.split(|&byte| byte == 0).next()?,
        _ => address,
    };
    Some(name.to_vec())
}

/// Whether a child is dead, if it has not been reaped.
fn is_dead(child: pid_t) -> Option<bool> {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: zero is a valid `siginfo_t`, which is all that the call writes. It reaps nothing.
    unsafe {
        let mut details: libc::siginfo_t = std::mem::zeroed();
        let result = libc::waitid(libc::P_PID, child as libc::id_t, &mut details, options);
        (result == 0).then(|| details.si_pid() != 0)
    }
}

impl Peers {
    pub(super) fn take_stock(&mut self, are_new_ones_foreign: bool) {
        let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let open = entries.filter_map(|it| Descriptor::of(it.file_name().to_str()?.parse().ok()?));
        let open =
            open.filter(|it| matches!(it.kind, DescriptorKind::Socket | DescriptorKind::Pipe));
        let open = BTreeSet::from_iter(open.map(|it| it.inode));
        if are_new_ones_foreign {
            self.foreign.extend(&open - &self.known);
        }
        self.known = open;
    }

    /// A thread has bound a socket, or had the kernel do so.
    pub(in crate::linux) fn note_bound(&mut self, socket: Descriptor) {
        self.names.extend(socket.address().and_then(|address| name_of(&address)));
    }

    /// A thread has connected or sent to an address. Says whether that is outside.
    pub(in crate::linux) fn note_contact(&mut self, socket: Descriptor, address: &[u8]) -> bool {
        let is_outside = name_of(address).is_some_and(|name| !self.names.contains(&name));
        if is_outside {
            self.add(socket);
        }
        is_outside
    }

    /// A thread has written to a descriptor, or is about to wait for it.
    pub(in crate::linux) fn note_use(&mut self, descriptor: Descriptor) {
        let has_ends = matches!(descriptor.kind, DescriptorKind::Socket | DescriptorKind::Pipe);
        if has_ends && self.foreign.contains(&descriptor.inode)
            || self.outside.contains(&descriptor)
        {
            self.add(descriptor);
        }
    }

    fn add(&mut self, descriptor: Descriptor) {
        self.outside.retain(|it| it.number != descriptor.number);
        self.outside.push(descriptor);
        self.is_news = true;
    }

    pub(in crate::linux) fn note_child(&mut self, child: pid_t) {
        self.children.push(child);
        self.is_news = true;
    }

    /// A child that is dead counts until it is reaped, since the signal of that may be on its way.
    pub(super) fn are_alive(&mut self) -> bool {
        self.children.retain(|&child| is_dead(child).is_some());
        self.outside.retain(|&it| {
            Descriptor::of(it.number) == Some(it)
                && it.tcp_info().is_none_or(|it| it.tcpi_state != TCP_CLOSE)
        });
        !self.children.is_empty() || !self.outside.is_empty()
    }

    pub(super) fn forget_dead_children(&mut self) {
        self.children.retain(|&child| is_dead(child) == Some(false));
    }
}
