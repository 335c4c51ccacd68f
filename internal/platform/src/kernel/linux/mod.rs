//! Calls that go straight to the kernel: libc's are shadowed, and set `errno`.

mod local;

pub use local::hook_words;

use super::unix::to_timespec;
use crate::{SystemClock, ThreadActivity, Word};
use std::arch::asm;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Makes a system call, and gives a failure as the negated error number.
///
/// # Safety
/// As for the system call.
pub(crate) unsafe fn raw_syscall(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // SAFETY: the kernel's calling convention; the caller answers for the call itself.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("syscall", inlateout("rax") number as isize => result, in("rdi") a, in("rsi") b,
            in("rdx") c, in("r10") d, in("r8") e, in("r9") f, lateout("rcx") _,
            lateout("r11") _, options(nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("svc 0", in("x8") number, inlateout("x0") a as isize => result, in("x1") b, in("x2") c,
            in("x3") d, in("x4") e, in("x5") f, options(nostack));
    }
    result
}

/// Makes a system call with another time in argument `at`.
///
/// # Safety
/// As for the system call.
pub(crate) unsafe fn call_with_time(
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

pub(crate) const FUTEX_WAIT_PRIVATE: usize = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG) as usize;
const FUTEX_WAKE_PRIVATE: usize = (libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG) as usize;

/// Whether an address is that of a static of the program's.
pub fn is_static(address: usize) -> bool {
    unsafe extern "C" {
        // The linker defines these at either end of the program's image.
        safe static __ehdr_start: u8;
        safe static _end: u8;
    }
    (&raw const __ehdr_start as usize..&raw const _end as usize).contains(&address)
}

/// Whether a return address is in the program itself, and not in a shared library.
#[inline(always)]
pub(crate) fn is_in_program(caller: usize) -> bool {
    unsafe extern "C" {
        // The linker defines these at either end of the program's code.
        safe static __ehdr_start: u8;
        safe static etext: u8;
    }
    &raw const __ehdr_start as usize <= caller && caller < &raw const etext as usize
}

/// The lowest address of the current thread's stack.
pub fn stack_floor() -> Option<usize> {
    let (mut attributes, mut floor, mut size) =
        (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been made.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0)
            .then_some(())?;
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut floor, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (status == 0).then_some(floor as usize)
    }
}

/// Sleeps while a word holds `value`, and says whether somebody woke us.
pub fn wait_on_word(word: Word<'_>, value: u64, limit: Option<Duration>) -> bool {
    let limit = limit.map(to_timespec);
    let limit = limit.as_ref().map_or(0, |limit| &raw const *limit as usize);
    let arguments = [word.address(), FUTEX_WAIT_PRIVATE, value as usize, limit, 0, 0];
    // SAFETY: the kernel only reads, and checks both addresses.
    unsafe { raw_syscall(libc::SYS_futex, arguments) == 0 }
}

/// Wakes a thread that sleeps on the word.
pub fn wake_word(word: *const AtomicU32) {
    // SAFETY: a wake-up touches no memory, so the word may even be gone.
    unsafe { raw_syscall(libc::SYS_futex, [word as usize, FUTEX_WAKE_PRIVATE, 1, 0, 0, 0]) };
}

/// Whether this OS thread has a stack for signal handlers.
pub(crate) fn has_signal_stack() -> bool {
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

/// The clock that an id stands for, if that follows virtual time.
pub(crate) fn system_clock(clock: libc::clockid_t) -> Option<SystemClock> {
    match clock {
        libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_COARSE | libc::CLOCK_MONOTONIC_RAW => {
            Some(SystemClock::Monotonic)
        }
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => Some(SystemClock::Wall),
        libc::CLOCK_BOOTTIME => Some(SystemClock::SinceBoot),
        _ => None,
    }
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
    // qemu lacks the call, and a container may forbid it.
    if [libc::ENOSYS, libc::EPERM].contains(&(-read as libc::c_int)) {
        return peek_by_futex(address, size);
    }
    (read == size as isize).then_some(value)
}

/// Gives zero if a 32-bit word holds `value`, and otherwise a negated error number.
fn compare_futex(address: usize, value: u32) -> isize {
    let compare = (libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG) as usize;
    // SAFETY: told to wake nobody and to move nobody, the kernel only checks the word and compares.
    unsafe { raw_syscall(libc::SYS_futex, [address, compare, 0, 0, address, value as usize]) }
}

/// It asks the kernel whether the memory is there, and then reads that.
fn peek_by_futex(address: usize, size: usize) -> Option<u64> {
    let is_mapped =
        |byte: usize| [0, -libc::EAGAIN as isize].contains(&compare_futex(byte & !3, 0));
    let is_readable = (1..=size_of::<u64>()).contains(&size)
        && is_mapped(address)
        && is_mapped(address + size - 1);
    // SAFETY: its pages were mapped a moment ago. Only a thread outside the schedule could have
    // unmapped one since.
    let byte = |index| unsafe { ((address + index) as *const u8).read_volatile() };
    is_readable.then(|| (0..size).rfold(0, |value, index| value << 8 | u64::from(byte(index))))
}

/// Reads a futex word that may no longer be mapped. It is several times as fast if `likely` is right.
pub fn peek_futex(address: usize, size: usize, likely: u64) -> Option<u64> {
    let is_right = u32::try_from(likely).is_ok_and(|it| compare_futex(address, it) == 0);
    if is_right { Some(likely) } else { peek(address, size) }
}

/// Puts code where it can be run, for good. Gives `None` for no code, since `mmap` refuses an empty mapping.
pub(crate) fn make_executable(code: &[u8]) -> Option<usize> {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and as long as `code`. The kernel makes the instruction cache agree
    // with a page as that becomes executable.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), code.len(), access, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return None;
        }
        start.cast::<u8>().copy_from(code.as_ptr(), code.len());
        let is_done = libc::mprotect(start, code.len(), libc::PROT_READ | libc::PROT_EXEC) == 0;
        is_done.then_some(start as usize)
    }
}

/// Calls `patch` while the instruction at an address can be written to, if the system allows that.
///
/// # Safety
/// The address must be in the program's code.
pub(crate) unsafe fn with_writable_code(address: usize, patch: impl FnOnce()) {
    let usual = libc::PROT_READ | libc::PROT_EXEC;
    // SAFETY: the page stays executable.
    unsafe {
        let size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let page = (address & !(size - 1)) as *mut _;
        if libc::mprotect(page, size, usual | libc::PROT_WRITE) == 0 {
            patch();
            libc::mprotect(page, size, usual);
        }
    }
}

/// A thread as the kernel knows it, whoever's stack it runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OsThread(pub(crate) i32);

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_to_peek_read_what_is_mapped_and_nothing_else() {
        let bytes = [1u8, 2, 3, 4, 5, 6, 7, 8, 9];
        for peek in [peek, peek_by_futex] {
            assert_eq!(peek(bytes.as_ptr() as usize + 1, 8), Some(0x0908_0706_0504_0302));
            assert_eq!(peek(bytes.as_ptr() as usize + 3, 1), Some(4));
            assert_eq!(peek(64, 4), None);
        }
    }
}
