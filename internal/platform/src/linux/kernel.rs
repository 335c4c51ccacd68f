//! Calls that go straight to the kernel: libc's are shadowed, and set `errno`.

use crate::{SystemClock, ThreadActivity};
use std::arch::asm;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Makes a system call, and gives a failure as the negated error number.
///
/// # Safety
/// As for the system call.
pub(super) unsafe fn raw_syscall(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let [rdi, rsi, rdx, r10, r8, r9] = arguments;
    let result;
    // SAFETY: the kernel's calling convention; the caller answers for the call itself.
    unsafe {
        asm!("syscall", inlateout("rax") number as isize => result, in("rdi") rdi, in("rsi") rsi,
            in("rdx") rdx, in("r10") r10, in("r8") r8, in("r9") r9, lateout("rcx") _,
            lateout("r11") _, options(nostack));
    }
    result
}

/// Makes a system call with another time in argument `at`.
///
/// # Safety
/// As for the system call.
pub(super) unsafe fn call_with_time(
    number: libc::c_long,
    mut arguments: [usize; 6],
    at: usize,
    time: &libc::timespec,
) -> isize {
    arguments[at] = std::ptr::from_ref(time) as usize;
    // SAFETY: the caller's promise.
    unsafe { raw_syscall(number, arguments) }
}

/// Ends the process as a failing test does, without a lock or an allocation. The message goes where
/// the test harness reports failures.
pub fn exit_with_message(message: &str) -> ! {
    const TESTS_FAILED: libc::c_int = 101;
    let text = [libc::STDOUT_FILENO as usize, message.as_ptr() as usize, message.len(), 0, 0, 0];
    // SAFETY: the kernel reads only the message.
    unsafe {
        raw_syscall(libc::SYS_write, text);
        libc::_exit(TESTS_FAILED)
    }
}

pub(super) fn errno() -> libc::c_int {
    // SAFETY: it is the current thread's, and a stack always runs with its own thread-locals.
    unsafe { *libc::__errno_location() }
}

pub(super) fn set_errno(number: libc::c_int) {
    // SAFETY: as for `errno`.
    unsafe { *libc::__errno_location() = number };
}

/// Does work that may call libc, in a hook between a call of the user's and its look at `errno`.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let (saved, result) = (errno(), work());
    set_errno(saved);
    result
}

pub(super) const FUTEX_WAIT_PRIVATE: usize = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG) as usize;
const FUTEX_WAKE_PRIVATE: usize = (libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG) as usize;

pub(super) fn to_timespec(duration: Duration) -> libc::timespec {
    let tv_sec = duration.as_secs().try_into().unwrap_or(i64::MAX);
    libc::timespec { tv_sec, tv_nsec: duration.subsec_nanos().into() }
}

/// `None` for a time that the kernel would refuse.
pub(super) fn from_timespec(time: &libc::timespec) -> Option<Duration> {
    let nanoseconds = u32::try_from(time.tv_nsec).ok().filter(|&it| it < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanoseconds))
}

/// Whether an address is that of a static of the program's.
pub fn is_static(address: usize) -> bool {
    unsafe extern "C" {
        // The linker defines these at either end of the program's image.
        safe static __ehdr_start: u8;
        safe static _end: u8;
    }
    (&raw const __ehdr_start as usize..&raw const _end as usize).contains(&address)
}

/// Sleeps while the word at `address` holds `value`, and says whether somebody woke us.
pub fn wait_on_word(address: usize, value: u32, limit: Option<Duration>) -> bool {
    let limit = limit.map(to_timespec);
    let limit = limit.as_ref().map_or(0, |limit| &raw const *limit as usize);
    let arguments = [address, FUTEX_WAIT_PRIVATE, value as usize, limit, 0, 0];
    // SAFETY: the kernel only reads, and checks both addresses.
    unsafe { raw_syscall(libc::SYS_futex, arguments) == 0 }
}

/// Wakes a thread that sleeps on the word.
pub fn wake_word(word: *const AtomicU32) {
    // SAFETY: a wake-up touches no memory, so the word may even be gone.
    unsafe { raw_syscall(libc::SYS_futex, [word as usize, FUTEX_WAKE_PRIVATE, 1, 0, 0, 0]) };
}

/// Whether this OS thread has a stack for signal handlers.
pub(super) fn has_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: with no new stack, the call only fills in `stack`.
    unsafe { raw_syscall(libc::SYS_sigaltstack, [0, &raw mut stack as usize, 0, 0, 0, 0]) };
    stack.ss_flags & libc::SS_DISABLE == 0
}

/// Lets the kernel run another thread.
pub fn yield_now() {
    // SAFETY: takes no arguments.
    unsafe { raw_syscall(libc::SYS_sched_yield, [0; 6]) };
}

/// The real reading of a clock.
pub fn read_clock(clock: SystemClock) -> Duration {
    let ids = [libc::CLOCK_MONOTONIC, libc::CLOCK_REALTIME, libc::CLOCK_BOOTTIME];
    read_clock_by_id(ids[clock as usize]).unwrap_or_default()
}

fn read_clock_by_id(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = to_timespec(Duration::ZERO);
    let arguments = [clock as usize, &raw mut time as usize, 0, 0, 0, 0];
    // SAFETY: the kernel writes one `timespec`.
    let result = unsafe { raw_syscall(libc::SYS_clock_gettime, arguments) };
    (result == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Reads up to a word from memory that may no longer be mapped.
pub fn peek(address: usize, size: usize) -> Option<u64> {
    let mut value = 0u64;
    let local = [&raw mut value as usize, size.min(size_of::<u64>())];
    let remote = [address, local[1]];
    let process = std::process::id() as usize;
    let arguments = [process, local.as_ptr() as usize, 1, remote.as_ptr() as usize, 1, 0];
    // SAFETY: each array is an `iovec`. The kernel checks the source, and fills at most `value`.
    let read = unsafe { raw_syscall(libc::SYS_process_vm_readv, arguments) };
    (read == size as isize).then_some(value)
}

/// Reads a futex word that may no longer be mapped. It is several times as fast if `likely` is right.
pub fn peek_futex(address: usize, likely: u64) -> Option<u64> {
    let compare = (libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG) as usize;
    let arguments = [address, compare, 0, 0, address, likely as usize];
    // SAFETY: told to wake nobody and to move nobody, the kernel only checks the word and compares.
    let is_right =
        likely >> u32::BITS == 0 && unsafe { raw_syscall(libc::SYS_futex, arguments) } == 0;
    if is_right { Some(likely) } else { peek(address, size_of::<u32>()) }
}

/// Lets one thread sleep until another says so. A wake-up that comes first is kept.
#[derive(Debug, Default)]
pub struct Parker(AtomicU32);

impl Parker {
    const EMPTY: u32 = 0;
    const NOTIFIED: u32 = 1;
    const PARKED: u32 = u32::MAX;

    /// May return for no reason.
    pub fn park(&self, limit: Option<Duration>) {
        if self.0.fetch_sub(1, Ordering::Acquire) == Self::EMPTY {
            wait_on_word(self.0.as_ptr() as usize, Self::PARKED, limit);
            self.0.swap(Self::EMPTY, Ordering::Acquire);
        }
    }

    /// Ends the current sleep, or else the next.
    pub fn unpark(&self) {
        if self.0.swap(Self::NOTIFIED, Ordering::Release) == Self::PARKED {
            wake_word(&self.0);
        }
    }
}

/// A thread as the kernel knows it, whoever's stack it runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OsThread(pub(super) i32);

impl OsThread {
    /// The one that runs this.
    pub fn current() -> Self {
        // SAFETY: takes no arguments.
        Self(unsafe { raw_syscall(libc::SYS_gettid, [0; 6]) } as i32)
    }

    /// What it is doing, if that can be told.
    pub fn activity(self) -> Option<ThreadActivity> {
        let stat = std::fs::read(format!("/proc/self/task/{}/stat", self.0)).ok()?;
        // The state follows the name, which is in brackets and may hold any byte.
        let state = stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2)?;
        // The kernel's MAKE_THREAD_CPUCLOCK(tid, CPUCLOCK_SCHED).
        let cpu_time = read_clock_by_id(!self.0 << 3 | 6)?;
        Some(ThreadActivity { cpu_time, asleep: *state == b'S' })
    }

    /// Leaves the thread only the processor time that nobody else wants.
    pub fn lower_priority(self) {
        let priority: libc::c_int = 0;
        let policy = libc::SCHED_IDLE as usize;
        let arguments = [self.0 as usize, policy, &raw const priority as usize, 0, 0, 0];
        // Zero, for a thread that has not started, would name the caller.
        if self.0 != 0 {
            // SAFETY: the kernel reads one `sched_param`, which is one `int`.
            unsafe { raw_syscall(libc::SYS_sched_setscheduler, arguments) };
        }
    }
}
