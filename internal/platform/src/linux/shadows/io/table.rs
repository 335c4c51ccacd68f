//! The calls on descriptors, paths and processes that are points, and what each is like.

use libc::c_long;

/// Numbers are those of arguments, from zero. A descriptor is the first unless one is given.
#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    /// Waits for input, unless the flags in this argument say otherwise.
    Input(Option<usize>),
    /// The same, for a connection.
    Accept,
    /// Waits until all of its data is out.
    Output(OutputForm),
    /// Moves data between descriptors, and may move less than the length.
    Copy {
        from: usize,
        to: usize,
        length: usize,
    },
    Connect,
    Bind,
    Close,
    /// Changes what a descriptor stands for, and never waits.
    Change,
    /// Only looks at it.
    Inspect,
    Poll(TimeForm),
    Select(TimeForm),
    Epoll(TimeForm),
    Flock,
    Fcntl,
    SetTimer,
    GetTimer,
    /// Opens the path in this argument, with the flags in the next. One past the first is relative
    /// to the folder before it.
    Open(usize),
    /// Looks at the path in this argument, likewise.
    LookUp(usize),
    /// Changes it.
    Alter(usize),
    /// Changes the path in the second argument, which is relative to no folder.
    Link,
    Spawn,
    Fork,
    /// Waits for the child process that the first argument names.
    WaitPid,
    WaitId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OutputForm {
    Write,
    Vectors,
    Send,
    SendTo,
    Message,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TimeForm {
    Milliseconds,
    Timespec,
    Timeval,
}

pub struct KnownCall {
    /// It ends with a zero.
    pub name: &'static str,
    /// The system call that takes the same arguments, if any.
    pub number: Option<c_long>,
    pub kind: CallKind,
}

/// Calls the macro in the first brackets with the second brackets and the list. Newer processors lack
/// some of the system calls.
#[doc(hidden)]
#[macro_export]
macro_rules! with_known_calls {
    ([$($then:tt)*] [$($first:tt)*]) => {
        $($then)*! { [$($first)*]
            "read" SYS_read => Input(None);
            "readv" SYS_readv => Input(None);
            "recv" => Input(Some(3));
            "recvfrom" SYS_recvfrom => Input(Some(3));
            "recvmsg" SYS_recvmsg => Input(Some(2));
            "accept" SYS_accept => Accept;
            "accept4" SYS_accept4 => Accept;
            "write" SYS_write => Output(Write);
            "writev" SYS_writev => Output(Vectors);
            "send" => Output(Send);
            "sendto" SYS_sendto => Output(SendTo);
            "sendmsg" SYS_sendmsg => Output(Message);
            "eventfd_write" => Change;
            "sendmmsg" SYS_sendmmsg => Change;
            "sendfile" SYS_sendfile => Copy { from: 1, to: 0, length: 3 };
            "sendfile64" SYS_sendfile => Copy { from: 1, to: 0, length: 3 };
            "splice" SYS_splice => Copy { from: 0, to: 2, length: 4 };
            "copy_file_range" SYS_copy_file_range => Copy { from: 0, to: 2, length: 4 };
            "connect" SYS_connect => Connect;
            "bind" SYS_bind => Bind;
            "listen" SYS_listen => Change;
            "shutdown" SYS_shutdown => Change;
            "close" SYS_close => Close;
            "pread" SYS_pread64 => Inspect;
            "pread64" SYS_pread64 => Inspect;
            "pwrite" SYS_pwrite64 => Change;
            "pwrite64" SYS_pwrite64 => Change;
            "ftruncate" SYS_ftruncate => Change;
            "ftruncate64" SYS_ftruncate => Change;
            "lseek" SYS_lseek => Inspect;
            "lseek64" SYS_lseek => Inspect;
            "flock" SYS_flock => Flock;
            "fcntl" SYS_fcntl => Fcntl;
            "fcntl64" SYS_fcntl => Fcntl;
            "poll" SYS_poll on "x86_64" => Poll(Milliseconds);
            "ppoll" SYS_ppoll => Poll(Timespec);
            "select" SYS_select on "x86_64" => Select(Timeval);
            "pselect" => Select(Timespec);
            "epoll_ctl" SYS_epoll_ctl => Change;
            "epoll_wait" SYS_epoll_wait on "x86_64" => Epoll(Milliseconds);
            "epoll_pwait" SYS_epoll_pwait => Epoll(Milliseconds);
            "epoll_pwait2" SYS_epoll_pwait2 => Epoll(Timespec);
            "timerfd_settime" SYS_timerfd_settime => SetTimer;
            "timerfd_gettime" SYS_timerfd_gettime => GetTimer;
            "open" SYS_open on "x86_64" => Open(0);
            "open64" SYS_open on "x86_64" => Open(0);
            "openat" SYS_openat => Open(1);
            "openat64" SYS_openat => Open(1);
            "stat" SYS_stat on "x86_64" => LookUp(0);
            "stat64" SYS_stat on "x86_64" => LookUp(0);
            "lstat" SYS_lstat on "x86_64" => LookUp(0);
            "lstat64" SYS_lstat on "x86_64" => LookUp(0);
            "fstatat" SYS_newfstatat => LookUp(1);
            "fstatat64" SYS_newfstatat => LookUp(1);
            "statx" SYS_statx => LookUp(1);
            "access" SYS_access on "x86_64" => LookUp(0);
            "readlink" SYS_readlink on "x86_64" => LookUp(0);
            "realpath" => LookUp(0);
            "opendir" => LookUp(0);
            "mkdir" SYS_mkdir on "x86_64" => Alter(0);
            "mkdirat" SYS_mkdirat => Alter(1);
            "rmdir" SYS_rmdir on "x86_64" => Alter(0);
            "unlink" SYS_unlink on "x86_64" => Alter(0);
            "unlinkat" SYS_unlinkat => Alter(1);
            "chmod" SYS_chmod on "x86_64" => Alter(0);
            "truncate" SYS_truncate => Alter(0);
            "rename" SYS_rename on "x86_64" => Link;
            "renameat" SYS_renameat => Alter(3);
            "renameat2" SYS_renameat2 => Alter(3);
            "link" SYS_link on "x86_64" => Link;
            "linkat" SYS_linkat => Alter(3);
            "symlink" SYS_symlink on "x86_64" => Link;
            "posix_spawn" => Spawn;
            "posix_spawnp" => Spawn;
            "fork" => Fork;
            "waitpid" => WaitPid;
            "wait4" SYS_wait4 => WaitPid;
            "waitid" SYS_waitid => WaitId;
        }
    };
}

macro_rules! list {
    ([] $($name:literal $($number:ident $(on $processor:literal)?)? => $kind:expr;)*) => {{
        use {CallKind::*, OutputForm::*, TimeForm::*};
        &[$(KnownCall {
            name: concat!($name, "\0"),
            number: [$($(#[cfg(target_arch = $processor)])? Some(libc::$number),)? None][0],
            kind: $kind,
        }),*]
    }};
}

pub const KNOWN_CALLS: &[KnownCall] = with_known_calls!([list] []);

/// The place in the list of the call with this name, which ends with a zero.
pub const fn index_of(name: &str) -> usize {
    let (name, mut index, mut at) = (name.as_bytes(), 0, 0);
    while at < name.len() {
        (index, at) = if KNOWN_CALLS[index].name.as_bytes()[at] == name[at] {
            (index, at + 1)
        } else {
            (index + 1, 0)
        };
    }
    index
}
