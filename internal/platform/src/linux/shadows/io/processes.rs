//! Starting other processes, waiting for them, and the locks on files that they may hold.

use super::call::Call;
use super::table::CallKind;
use crate::IoHooks;
use crate::linux::objects::IoWait;
use libc::{c_int, id_t, idtype_t, pid_t};

pub(super) fn start<H: IoHooks>(call: &Call<'_, H>, kind: CallKind) -> isize {
    let (mut child, place): (pid_t, _) = (0, call.arguments()[0] as *mut pid_t);
    // `fork` ignores the argument.
    let result = call.make_with(0, &raw mut child as usize);
    if kind == CallKind::Fork {
        child = result as pid_t;
    } else if result == 0 && !place.is_null() {
        // SAFETY: see `Call::new`.
        unsafe { place.write(child) };
    }
    if child > 0 {
        call.with_objects(|objects, _| objects.peers.note_child(child));
    }
    result
}

pub(super) fn wait<H: IoHooks>(call: &Call<'_, H>, kind: CallKind) -> Option<isize> {
    let [first, second, third, fourth, ..] = call.arguments().map(|it| it as c_int);
    let (which, id, options): (idtype_t, c_int, c_int) = match (kind, first) {
        (CallKind::WaitId, _) => (first as idtype_t, second, fourth),
        (_, -1) => (libc::P_ALL, 0, third | libc::WEXITED),
        (_, 1..) => (libc::P_PID, first, third | libc::WEXITED),
        _ => (libc::P_PGID, first.wrapping_neg(), third | libc::WEXITED),
    };
    if options & libc::WNOHANG != 0 {
        return None;
    }
    // SAFETY: zero is a valid `siginfo_t`, which is all that the call writes. It reaps nothing.
    let probe = || unsafe {
        let mut details: libc::siginfo_t = std::mem::zeroed();
        let result =
            libc::waitid(which, id as id_t, &mut details, options | libc::WNOHANG | libc::WNOWAIT);
        result != 0 || details.si_pid() != 0
    };
    if which == libc::P_PID {
        call.with_objects(|objects, _| objects.peers.note_child(id));
    }
    call.keep_trying(&IoWait { requests: &[], probe: Some(&probe) }, None, || {
        probe().then_some(())
    });
    None
}

pub(super) fn lock_file<H: IoHooks>(call: &Call<'_, H>, kind: CallKind) -> Option<isize> {
    let command = call.arguments()[1] as c_int;
    let without_waiting = match (kind, command) {
        (CallKind::Flock, _) if command & libc::LOCK_NB == 0 => command | libc::LOCK_NB,
        (CallKind::Fcntl, libc::F_SETLKW) => libc::F_SETLK,
        (CallKind::Fcntl, libc::F_OFD_SETLKW) => libc::F_OFD_SETLK,
        _ => return None,
    };
    // It does no harm to take a lock twice, so whoever looks on the waiter's behalf takes it too.
    let is_busy = |result: &isize| [libc::EAGAIN, libc::EACCES].contains(&(-result as c_int));
    let attempt = || Some(call.make_with(1, without_waiting as usize)).filter(|it| !is_busy(it));
    let probe = || attempt().is_some();
    let wait = IoWait { requests: &[], probe: Some(&probe) };
    call.keep_trying(&wait, None, attempt).or_on_timeout(0)
}
