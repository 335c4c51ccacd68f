//! Calls on descriptors, paths and processes.
//!
//! The kernel stays real. Each such call is a point, and is then tried in a way that cannot block. If
//! it would have, the thread waits in the runtime for what the call needs, and tries again. The
//! standard streams are left alone, since their locks are shared with every other test.

mod call;
mod processes;
mod readiness;
mod subject;
#[doc(hidden)]
pub mod table;
mod transfer;

use crate::kernel::{errno, raw_syscall};
use crate::unix::{enter_from, real, time};
use crate::{IoCall, IoHooks, keeping_errno};
use call::{Arguments, Call};
use libc::{c_int, c_long};
use std::sync::atomic::{AtomicUsize, Ordering};
use table::{CallKind, KNOWN_CALLS, KnownCall};

/// The next definition of each known call, or zero until it has been looked up.
static ADDRESSES: [AtomicUsize; KNOWN_CALLS.len()] =
    [const { AtomicUsize::new(0) }; KNOWN_CALLS.len()];
/// Stands for the address of a function that this libc lacks.
const MISSING: usize = 1;

/// Defines the symbols. Six arguments leave only a floating-point register for the return address.
#[doc(hidden)]
#[macro_export]
macro_rules! shadow_known_calls {
    ([$hooks:ty] $($name:literal $($number:ident $(on $processor:literal)?)? => $kind:expr;)*) => {
        $crate::entry_points! { "threadcheck_io_shadows", weak:
            $([$name] float => io::function::<$hooks, { io::table::index_of(concat!($name, "\0")) }>;)*
        }
    };
}

/// Signal handlers and forked children make these calls, and must not be the first to look them up.
pub extern "C" fn look_up_all() {
    (0..KNOWN_CALLS.len()).for_each(|index| _ = address_of(index));
}

fn address_of(index: usize) -> usize {
    if ADDRESSES[index].load(Ordering::Relaxed) == 0 {
        let address = keeping_errno(|| real::find(KNOWN_CALLS[index].name, None));
        ADDRESSES[index].store(address.max(MISSING), Ordering::Relaxed);
    }
    ADDRESSES[index].load(Ordering::Relaxed)
}

pub unsafe extern "C-unwind" fn function<H: IoHooks, const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    caller: f64,
) -> isize {
    // SAFETY: the caller's promise is passed on.
    unsafe { call_function::<H>(INDEX, [a, b, c, d, e, f], caller.to_bits() as usize) }
}

/// # Safety
/// As for the function with this index.
#[inline(never)]
unsafe fn call_function<H: IoHooks>(index: usize, arguments: Arguments, caller: usize) -> isize {
    type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> isize;
    let (known, address) = (&KNOWN_CALLS[index], address_of(index));
    // SAFETY: the caller's promise. A function ignores the registers that it has no use for.
    let real = |arguments @ [a, b, c, d, e, f]: Arguments| unsafe {
        match (address, known.number) {
            (MISSING, Some(number)) => raw_syscall(number, arguments),
            (MISSING, None) => -libc::ENOSYS as isize,
            _ => match std::mem::transmute::<usize, Function>(address)(a, b, c, d, e, f) {
                // An `int` leaves the upper half of its register undefined. An offset does not.
                -1 => -errno() as isize,
                result if result as c_int == -1 && known.number != Some(libc::SYS_lseek) => {
                    -errno() as isize
                }
                result => result,
            },
        }
    };
    // SAFETY: the caller's promise.
    super::with_errno(unsafe { perform(enter_from::<H>(caller), known, arguments, &real, caller) })
}

/// Makes a system call by its number, and gives a failure as the negated error number.
///
/// # Safety
/// As for the system call.
pub(super) unsafe fn system_call<H: IoHooks>(number: c_long, arguments: Arguments) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        let real = |arguments| raw_syscall(number, arguments);
        match KNOWN_CALLS.iter().find(|known| known.number == Some(number)) {
            Some(known) => perform(H::enter(), known, arguments, &real, 0),
            None => real(arguments),
        }
    }
}

/// # Safety
/// The arguments must be fit for the call, which `real` makes.
unsafe fn perform<H: IoHooks>(
    hooks: Option<H>,
    &KnownCall { name, kind, .. }: &KnownCall,
    arguments: Arguments,
    real: &dyn Fn(Arguments) -> isize,
    caller: usize,
) -> isize {
    // SAFETY: the caller's promise, here and below.
    let find = |hooks| Some((hooks, unsafe { subject::of(kind, arguments)? }));
    let Some((hooks, subject)) =
        keeping_errno(|| hooks.filter(|it| !it.is_parallel()).and_then(find))
    else {
        // SAFETY: see above.
        return unsafe { readiness::leave_to_kernel::<H>(kind, arguments, real) };
    };
    let name = name.trim_end_matches(['\0', '6', '4']);
    let io = IoCall { name, subject: subject.for_hooks(), writes: subject.writes, caller };
    if !hooks.reach_io(&io) {
        drop(hooks);
        // SAFETY: see above.
        return unsafe { readiness::leave_to_kernel::<H>(kind, arguments, real) };
    }
    // SAFETY: see above.
    let call = unsafe { Call::new(&hooks, &io, arguments, real) };
    let modelled = match (kind, subject.descriptor) {
        (CallKind::Input(flags), Some(it)) => transfer::receive(&call, it, flags),
        (CallKind::Accept, Some(it)) => transfer::accept(&call, it),
        (CallKind::Output(form), Some(it)) => transfer::send(&call, it, form),
        (CallKind::Copy { from, length, .. }, Some(it)) => transfer::copy(&call, from, it, length),
        (CallKind::Connect, Some(it)) => transfer::connect(&call, it),
        (CallKind::Bind, Some(it)) => Some(transfer::bind(&call, it)),
        (CallKind::Close, Some(it)) => {
            call.with_objects(|objects, _| objects.close(it.number)).and(None)
        }
        (CallKind::Poll(time), _) => readiness::poll(&call, time),
        (CallKind::Select(time), _) => readiness::select(&call, time),
        (CallKind::Epoll(time), _) => readiness::epoll(&call, time),
        (CallKind::SetTimer, _) => readiness::set_timer(&call),
        (CallKind::GetTimer, _) => readiness::get_timer(&call),
        (CallKind::Flock | CallKind::Fcntl, _) => processes::lock_file(&call, kind),
        (CallKind::Spawn | CallKind::Fork, _) => Some(processes::start(&call, kind)),
        (CallKind::WaitPid | CallKind::WaitId, _) => processes::wait(&call, kind),
        _ => None,
    };
    let result = modelled.unwrap_or_else(|| real(arguments));
    if (kind, result as c_int) == (CallKind::Fork, 0) {
        return result;
    }
    keeping_errno(|| {
        hooks.finish_io(&io, subject::outcome(kind, result as c_int), &|| {
            subject.describe(result as c_int)
        })
    });
    result
}
