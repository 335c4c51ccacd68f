//! Moving data through sockets and pipes, and making connections.
//!
//! A descriptor's own mode is not changed while it may be shared, since another process would see that.

use super::call::{Call, Trying};
use super::table::OutputForm;
use crate::IoHooks;
use crate::kernel::raw_syscall;
use crate::linux::objects::{Descriptor, DescriptorKind, IoWait};
use libc::{EAGAIN, POLLIN, POLLOUT, c_int, c_short, iovec, msghdr};
use std::cell::Cell;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

const WOULD_BLOCK: isize = -EAGAIN as isize;

/// Calls `attempt` until it gives a result, and between two calls waits for the events, for as long
/// as the descriptor's mode and timeout allow.
fn when_ready<H: IoHooks>(
    call: &Call<'_, H>,
    descriptor: Descriptor,
    (events, may_block): (c_short, bool),
    mut attempt: impl FnMut() -> Option<isize>,
) -> Trying<isize> {
    let wait = IoWait { requests: &[descriptor.request(events)], probe: None };
    match call.keep_trying(&wait, Some(Duration::ZERO), &mut attempt) {
        Trying::TimedOut if may_block && descriptor.blocks_for(events) => {}
        Trying::TimedOut => return Trying::Left,
        ending => return ending,
    }
    let option = if events == POLLIN { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    // SAFETY: it is made of integers.
    let time = unsafe { descriptor.option::<libc::timeval>(libc::SOL_SOCKET, option) };
    let time = time.map(|it| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000));
    call.with_objects(|objects, _| objects.peers.note_use(descriptor));
    call.keep_trying(&wait, time.filter(|it| !it.is_zero()), attempt)
}

fn note_use<H: IoHooks>(call: &Call<'_, H>, descriptor: Descriptor) {
    if descriptor.kind == DescriptorKind::Socket {
        call.with_objects(|objects, _| objects.streams.note_use(descriptor));
    }
}

pub(super) fn receive<H: IoHooks>(
    call: &Call<'_, H>,
    descriptor: Descriptor,
    flags: Option<usize>,
) -> Option<isize> {
    const NEVER_WAIT: c_int = libc::MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE;
    let [_, buffer, length, ..] = call.arguments();
    let may_block = flags.map_or(length > 0, |at| call.arguments()[at] as c_int & NEVER_WAIT == 0);
    if descriptor.kind == DescriptorKind::File {
        return None;
    }
    note_use(call, descriptor);
    let attempt = || descriptor.is_ready_for(POLLIN).then(|| call.make());
    let result =
        when_ready(call, descriptor, (POLLIN, may_block), attempt).or_on_timeout(WOULD_BLOCK)?;
    if descriptor.kind == DescriptorKind::Anonymous && result > 0 && length >= size_of::<u64>() {
        let expiries = call.with_objects(|it, now| it.timers.take_expiries(descriptor.number, now));
        // SAFETY: the kernel has just written a count there.
        expiries.flatten().inspect(|&count| unsafe { (buffer as *mut u64).write_unaligned(count) });
    }
    Some(result)
}

pub(super) fn accept<H: IoHooks>(call: &Call<'_, H>, listener: Descriptor) -> Option<isize> {
    let attempt = || listener.is_ready_for(POLLIN).then(|| call.make());
    let result = when_ready(call, listener, (POLLIN, true), attempt).or_on_timeout(WOULD_BLOCK)?;
    Descriptor::of(result as c_int).inspect(|&connection| note_use(call, connection));
    Some(result)
}

/// The data of a call, as a message, and its flags.
fn message_of<H: IoHooks>(call: &Call<'_, H>, form: OutputForm) -> (msghdr, Vec<iovec>, c_int) {
    let [_, data, length, flags, address, address_length] = call.arguments();
    // SAFETY: zero is a valid `msghdr`. See `Call::new` for the pointers.
    unsafe {
        let mut message: msghdr = std::mem::zeroed();
        let vectors =
            |start: *const iovec, count: usize| Vec::from_iter((0..count).map(|it| *start.add(it)));
        let buffer = || vec![iovec { iov_base: data as *mut _, iov_len: length }];
        match form {
            OutputForm::Write => (message, buffer(), 0),
            OutputForm::Vectors => {
                (message, vectors(data as *const _, (length as c_int).max(0) as usize), 0)
            }
            OutputForm::Send => (message, buffer(), flags as c_int),
            OutputForm::SendTo => {
                (message.msg_name, message.msg_namelen) = (address as *mut _, address_length as _);
                (message, buffer(), flags as c_int)
            }
            OutputForm::Message => {
                let message = *(data as *const msghdr);
                (message, vectors(message.msg_iov, message.msg_iovlen), length as c_int)
            }
        }
    }
}

/// Drops so many bytes from the front of the vectors, and any that are then empty.
fn advance(vectors: &mut Vec<iovec>, mut bytes: usize) {
    vectors.retain_mut(|vector| {
        let taken = bytes.min(vector.iov_len);
        bytes -= taken;
        *vector = iovec {
            iov_base: vector.iov_base.wrapping_byte_add(taken),
            iov_len: vector.iov_len - taken,
        };
        vector.iov_len > 0
    });
}

/// Writes what fits into a pipe or the like, and leaves whole what the kernel would.
fn write_some(descriptor: Descriptor, vectors: &[iovec]) -> isize {
    const NO_OFFSET: usize = usize::MAX;
    // A pipe that is not ready may still have room in its last page, which only a write can tell.
    let (number, flags) = (descriptor.number as usize, libc::RWF_NOWAIT as usize);
    let arguments = [number, vectors.as_ptr() as usize, vectors.len(), NO_OFFSET, 0, flags];
    // SAFETY: the kernel only reads, and checks the addresses.
    let result = unsafe { raw_syscall(libc::SYS_pwritev2, arguments) };
    // Named pipes, event descriptors and older kernels refuse the flag.
    if ![libc::EOPNOTSUPP, libc::ENOSYS].contains(&(-result as c_int)) {
        return result;
    }
    if !descriptor.is_ready_for(POLLOUT) {
        // A pipe that is opened again has flags of its own.
        let open = || {
            File::options()
                .write(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(descriptor.path_in_proc())
                .ok()
        };
        let again = (descriptor.kind == DescriptorKind::Pipe).then(open).flatten();
        return again.map_or(WOULD_BLOCK, |it| write_vectors(it.as_raw_fd(), vectors));
    }
    let mut room = libc::PIPE_BUF;
    let part = Vec::from_iter(vectors.iter().map(|&vector| {
        let iov_len = vector.iov_len.min(room);
        room -= iov_len;
        iovec { iov_len, ..vector }
    }));
    write_vectors(descriptor.number, &part)
}

fn write_vectors(number: c_int, vectors: &[iovec]) -> isize {
    let arguments = [number as usize, vectors.as_ptr() as usize, vectors.len(), 0, 0, 0];
    // SAFETY: the kernel only reads, and checks the addresses.
    unsafe { raw_syscall(libc::SYS_writev, arguments) }
}

pub(super) fn send<H: IoHooks>(
    call: &Call<'_, H>,
    descriptor: Descriptor,
    form: OutputForm,
) -> Option<isize> {
    let is_socket = descriptor.kind == DescriptorKind::Socket;
    let is_write = matches!(form, OutputForm::Write | OutputForm::Vectors);
    call.with_objects(|objects, _| objects.peers.note_use(descriptor));
    let may_block = || descriptor.kind != DescriptorKind::File && descriptor.blocks_for(POLLOUT);
    if !(is_socket || is_write && may_block()) {
        return None;
    }
    note_use(call, descriptor);
    let (mut message, mut vectors, flags) = message_of(call, form);
    if !message.msg_name.is_null() {
        // SAFETY: see `Call::new`.
        let address = unsafe {
            std::slice::from_raw_parts(message.msg_name.cast(), message.msg_namelen as usize)
        };
        call.with_objects(|objects, _| objects.peers.note_contact(descriptor, address));
    }
    let mut sent = 0;
    let attempt = || loop {
        (message.msg_iov, message.msg_iovlen) = (vectors.as_mut_ptr(), vectors.len());
        let arguments = [
            descriptor.number as usize,
            &raw const message as usize,
            (flags | libc::MSG_DONTWAIT) as usize,
            0,
            0,
            0,
        ];
        let result = match is_socket {
            // SAFETY: the kernel only reads, and checks the addresses.
            true => unsafe { raw_syscall(libc::SYS_sendmsg, arguments) },
            false => write_some(descriptor, &vectors),
        };
        if result < 0 {
            return (result != WOULD_BLOCK).then_some(result);
        }
        advance(&mut vectors, result as usize);
        (sent, message.msg_controllen) = (sent + result, 0);
        if vectors.is_empty() {
            return Some(sent);
        }
    };
    let ending = when_ready(call, descriptor, (POLLOUT, flags & libc::MSG_DONTWAIT == 0), attempt);
    if sent > 0 { Some(sent) } else { ending.or_on_timeout(WOULD_BLOCK) }
}

pub(super) fn copy<H: IoHooks>(
    call: &Call<'_, H>,
    from: usize,
    target: Descriptor,
    length: usize,
) -> Option<isize> {
    let source = Descriptor::of(call.arguments()[from] as c_int)?;
    if [source.kind, target.kind] == [DescriptorKind::File; 2] {
        return None;
    }
    for (descriptor, events) in [(source, POLLIN), (target, POLLOUT)] {
        note_use(call, descriptor);
        let attempt = || descriptor.is_ready_for(events).then_some(0);
        if when_ready(call, descriptor, (events, true), attempt).or_on_timeout(WOULD_BLOCK)? < 0 {
            return Some(WOULD_BLOCK);
        }
    }
    // So much fits wherever there is room at all.
    Some(call.make_with(length, call.arguments()[length].min(libc::PIPE_BUF)))
}

pub(super) fn bind<H: IoHooks>(call: &Call<'_, H>, socket: Descriptor) -> isize {
    let result = call.make();
    call.with_objects(|objects, _| objects.peers.note_bound(socket));
    result
}

pub(super) fn connect<H: IoHooks>(call: &Call<'_, H>, socket: Descriptor) -> Option<isize> {
    let (flags, [_, address, length, ..]) = (socket.flags(), call.arguments());
    // A socket that has no connection yet is hardly shared.
    // SAFETY: touches no memory.
    let set_flags = |flags: c_int| unsafe { libc::fcntl(socket.number, libc::F_SETFL, flags) };
    let result = Cell::new(WOULD_BLOCK);
    let probe = || {
        if result.get() == WOULD_BLOCK {
            set_flags(flags | libc::O_NONBLOCK);
            result.set(call.make());
            set_flags(flags);
        }
        result.get() != WOULD_BLOCK || flags & libc::O_NONBLOCK != 0
    };
    // A Unix socket whose listener has a full backlog cannot be polled for room.
    let wait = IoWait { requests: &[], probe: Some(&probe) };
    call.keep_trying(&wait, None, || probe().then_some(0));
    let is_under_way = result.get() == -libc::EINPROGRESS as isize;
    if result.get() == 0 || is_under_way {
        // SAFETY: the kernel has just read the address.
        let address =
            unsafe { std::slice::from_raw_parts(address as *const u8, length as u32 as usize) };
        call.with_objects(|objects, _| {
            if !objects.peers.note_contact(socket, address) {
                objects.ports.note_connection(socket, address);
            }
        });
        note_use(call, socket);
    }
    if flags & libc::O_NONBLOCK != 0 || !(is_under_way || result.get() == WOULD_BLOCK) {
        return Some(result.get());
    }
    // To connect again gives the result of the first try.
    let attempt = || socket.is_ready_for(POLLOUT).then(|| call.make());
    when_ready(call, socket, (POLLOUT, true), attempt).or_on_timeout(result.get())
}
