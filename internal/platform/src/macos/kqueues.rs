//! kqueues, in which tokio waits.

use super::real;
use crate::IoHooks;
use crate::clock::spend_real_time;
use crate::event_queues::{call, note_queue};
use crate::kernel::{errno, from_timespec, set_errno, to_timespec};
use libc::{c_int, timespec};
use std::cell::Cell;
use std::time::Duration;

pub extern "C" fn kqueue<H: IoHooks>() -> c_int {
    // SAFETY: it has no preconditions.
    let queue = unsafe { real::kqueue() };
    note_queue::<H>(queue as usize, false);
    queue
}

/// Whether a change has the queue watch something that is not the doing of this process's threads. tokio
/// always watches a pair of sockets of its own, for signals.
fn leads_outside(change: &libc::kevent) -> bool {
    let (mut peer, mut size) = (0, size_of::<libc::pid_t>() as libc::socklen_t);
    let (socket, place) = (change.ident as c_int, (&raw mut peer).cast());
    // SAFETY: it writes at most so many bytes. It fails for anything but a connected local socket.
    let mut find_peer = || unsafe {
        libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, place, &mut size)
    };
    match change.filter {
        _ if change.flags & libc::EV_ADD == 0 => false,
        libc::EVFILT_USER => false,
        libc::EVFILT_READ | libc::EVFILT_WRITE => {
            find_peer() != 0 || peer as u32 != std::process::id()
        }
        _ => true,
    }
}

pub unsafe extern "C-unwind" fn kevent<H: IoHooks>(
    queue: c_int,
    changes: *const libc::kevent,
    change_count: c_int,
    events: *mut libc::kevent,
    most_events: c_int,
    timeout: *const timespec,
) -> c_int {
    // SAFETY: the caller gave so many changes, and a time or null.
    let (is_outside, time) = unsafe {
        let is_outside =
            (0..change_count).any(|it| leads_outside(&changes.add(it as usize).read_unaligned()));
        (is_outside, timeout.as_ref().map(from_timespec))
    };
    is_outside.then(|| note_queue::<H>(queue as usize, true));
    // Only the first try makes the changes.
    let change_count = Cell::new(change_count);
    // SAFETY: the caller's promise is passed on. Its buffers are ours until we return.
    let wait = |timeout: *const timespec| unsafe {
        (real::kevent(queue, changes, change_count.take(), events, most_events, timeout), errno())
    };
    let attempt =
        || Some(wait(&to_timespec(Duration::ZERO))).filter(|it| it.0 != 0 || most_events == 0);
    // It is for the kernel to refuse a time.
    let modelled = (time != Some(None))
        .then(|| call::<H, _>(("kevent", queue as usize), time.flatten(), attempt));
    let (result, error) = match modelled.flatten() {
        Some(result) => result.unwrap_or((0, errno())),
        None => spend_real_time::<H, _>(|| wait(timeout)),
    };
    set_errno(error);
    result
}
