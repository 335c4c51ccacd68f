//! The keeper: a process between us and a program that we start, which ends the program's tree.
//!
//! It holds one end of a socket, on which it sends the program's id and, later, its status. When our end
//! closes, on purpose or because we were killed, it kills the tree. It blocks every signal.
//!
//! On Linux the keeper is a subreaper (see prctl(2)): it inherits the program's orphans, so even a daemon
//! in a session of its own stays below it. It kills its children until it has none, and exits once it is
//! childless. Elsewhere it can only kill the program, and the group of one in the background. It joins that
//! group, so that the id cannot pass to another.
//!
//! The keeper is a fork of a threaded process and never calls `exec`, so all of this must be
//! async-signal-safe: no allocation, no locks, no panics.

use super::syscall::{checked, group_of, kill};
use super::{signal, system};
use crate::process::Placement;
use libc::{SIGKILL, c_int, pid_t};
use std::{io, mem, ptr};

/// The keeper's one descriptor, once it has closed the rest.
const SOCKET: c_int = 0;

/// Forks. The caller becomes the keeper, and only the new process returns, to run the program. On
/// Linux, it dies if the keeper does.
///
/// # Safety
/// Call it only in a freshly forked child, which it takes over, closing all its descriptors. The
/// standard streams must be open, and `socket` none of them.
pub(super) unsafe fn fork_program(socket: c_int, placement: Placement) -> io::Result<()> {
    // SAFETY: these calls take numbers, a handler that does nothing, or signal sets on this stack.
    // The child has one thread, so nothing else can be using what they change. `fork` also takes
    // libc's own locks and runs the `pthread_atfork` handlers, but the fork that made this child has
    // just left all those locks free.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &signals, ptr::null_mut());
        signal::set_action(libc::SIGCHLD, end_the_wait as extern "C" fn(_) as usize, 0);
        let (adopts, keeper) = (system::adopt_orphans(), libc::getpid());
        let program = checked(libc::fork())?;
        // Both make the group, since either may be the first to need it.
        let is_leader = placement == Placement::Background && libc::setpgid(program, program) == 0;
        if program != 0 {
            system::rename_as_keeper();
            close_all_but(socket);
            let has_joined =
                !adopts && placement == Placement::Background && libc::setpgid(0, program) == 0;
            keep(program, adopts, has_joined);
        } else if placement == Placement::Background && !is_leader {
            return Err(io::Error::last_os_error());
        }
        system::die_with_parent();
        if libc::getppid() != keeper {
            libc::_exit(1);
        }
        libc::sigemptyset(&mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &signals, ptr::null_mut());
    }
    Ok(())
}

extern "C" fn end_the_wait(_signal: c_int) {}

/// # Safety
/// Nothing may use the other descriptors again.
unsafe fn close_all_but(socket: c_int) {
    // SAFETY: the caller's promise.
    unsafe {
        libc::dup2(socket, SOCKET);
        if !system::close_from(SOCKET + 1) {
            (SOCKET + 1..libc::getdtablesize().min(1 << 20)).for_each(|it| _ = libc::close(it));
        }
    }
}

fn keep(program: pid_t, adopts: bool, has_joined: bool) -> ! {
    send(program);
    while let reaped @ 0.. = reap(program, libc::WNOHANG) {
        if reaped == 0 && wait_for_event() {
            // A process hands its children to us before we can reap it, so the next round has them.
            let has_killed = if adopts { kill_children(program) } else { kill(program, SIGKILL) };
            if !has_killed {
                break;
            }
            reap(program, 0);
        }
    }
    if has_joined {
        while !wait_for_event() {}
        kill(0, SIGKILL);
    }
    // SAFETY: ends the process without running anything of its parent's.
    unsafe { libc::_exit(0) }
}

/// Collects one dead child, and gives its id: 0 if all are alive, or -1 if there are none.
fn reap(program: pid_t, options: c_int) -> pid_t {
    let mut status = 0;
    // SAFETY: writes one integer. All signals are blocked, so it is not interrupted.
    let child = unsafe { libc::waitpid(-1, &mut status, options) };
    if child == program {
        send(status);
    }
    child
}

/// Waits until the socket closes or a child may have died, and says whether the socket is closed.
fn wait_for_event() -> bool {
    // SAFETY: the sets live on this stack. The signal is blocked except during the wait, so none is missed.
    unsafe {
        let (mut readable, mut blocked) = mem::zeroed();
        libc::FD_SET(SOCKET, &mut readable);
        libc::sigfillset(&mut blocked);
        libc::sigdelset(&mut blocked, libc::SIGCHLD);
        libc::pselect(
            SOCKET + 1,
            &mut readable,
            ptr::null_mut(),
            ptr::null_mut(),
            ptr::null(),
            &blocked,
        ) > 0
    }
}

/// Says whether any was killed.
fn kill_children(program: pid_t) -> bool {
    let (mut has_killed, mut has_killed_group) = (false, false);
    system::for_each_process(|process| {
        // Until we reap a child, neither its id nor its group's can pass to another process.
        if is_child(process) {
            // One signal to the group also stops processes that fork faster than we find them.
            if !has_killed_group && group_of(process) == program {
                has_killed_group = kill(-program, SIGKILL);
            }
            has_killed |= kill(process, SIGKILL);
        }
    });
    has_killed
}

fn is_child(process: pid_t) -> bool {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: zero is a valid `siginfo_t`, which is all that the call writes. It reaps nothing.
    unsafe { libc::waitid(libc::P_PID, process as libc::id_t, &mut mem::zeroed(), options) == 0 }
}

fn send(number: i32) {
    // SAFETY: reads the four bytes of the number.
    unsafe { libc::write(SOCKET, (&raw const number).cast(), size_of::<i32>()) };
}
