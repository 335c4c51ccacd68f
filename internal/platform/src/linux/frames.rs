//! Recognising a call stack without unwinding it again, and ending one early.

use libc::{c_int, c_void};
use std::arch::{asm, naked_asm};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The return addresses on a stack, innermost first, each with the place that holds it.
pub struct ReturnAddresses(Vec<(usize, usize)>);

impl ReturnAddresses {
    /// Those of the function that called the caller, and outwards. `floor` is the caller's
    /// [`stack_position`].
    #[inline(never)]
    pub fn above(floor: usize) -> Option<Self> {
        type Visitor = extern "C" fn(*mut c_void, &mut ReturnAddresses) -> c_int;
        #[allow(improper_ctypes, reason = "C only passes the reference on")]
        unsafe extern "C" {
            safe fn _Unwind_Backtrace(visit: Visitor, frames: &mut ReturnAddresses) -> c_int;
            fn _Unwind_GetIP(frame: *mut c_void) -> usize;
            fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
        }
        extern "C" fn visit(frame: *mut c_void, frames: &mut ReturnAddresses) -> c_int {
            // SAFETY: the unwinder passed this frame.
            let (top, address) = unsafe { (_Unwind_GetCFA(frame), _Unwind_GetIP(frame)) };
            frames.0.push((top.wrapping_sub(size_of::<usize>()), address));
            0
        }
        let mut frames = Self(Vec::new());
        _Unwind_Backtrace(visit, &mut frames);
        let below = frames.0.iter().take_while(|&&(place, _)| place < floor).count();
        frames.0.drain(..below);
        frames.0.retain(|&(_, address)| address != 0);
        (!frames.0.is_empty()).then_some(frames)
    }

    /// The addresses themselves.
    pub fn to_vec(&self) -> Vec<usize> {
        self.0.iter().map(|&(_, address)| address).collect()
    }

    /// Whether the current stack is this one. A signal's frame keeps its address elsewhere, so a stack
    /// that has one is never recognised.
    ///
    /// # Safety
    /// The caller must be the one that made it, at the same floor.
    pub unsafe fn are_current(&self) -> bool {
        self.0.iter().all(|&(place, address)| {
            let found: usize;
            // SAFETY: the floor and every return address so far are the same, so the next frame is
            // that of the same function, and reaches this place. Assembly may read it even if it is
            // not initialised.
            unsafe {
                asm!("mov {}, [{}]", out(reg) found, in(reg) place, options(readonly, nostack))
            };
            found == address
        })
    }
}

/// A hash of the return addresses on the current stack.
pub fn hash_call_stack() -> Option<u64> {
    let addresses = ReturnAddresses::above(stack_position())?.to_vec();
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(addresses))
}

/// An address in the caller's frame.
#[inline(always)]
pub fn stack_position() -> usize {
    let pointer: usize;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// A hash of the innermost return addresses, which is the same in every process. It follows frame
/// pointers, which `cargo threadcheck` keeps, and stops at code that is not the program's own.
///
/// # Safety
/// All from the caller's frame up to `stack_base` must be its stack.
#[inline(always)]
pub unsafe fn hash_callers(stack_base: usize) -> u64 {
    /// Enough to get out of a hook, and out of the unoptimised functions of std's `Mutex`.
    const FRAMES: usize = 8;
    let (mut frame, mut hash, mut floor): (usize, u64, _) = (0, 0, stack_position());
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rbp", inout(reg) frame, options(nomem, nostack, preserves_flags)) };
    for _ in 0..FRAMES {
        if !(floor..stack_base.saturating_sub(2 * size_of::<usize>())).contains(&frame) {
            break;
        }
        let (outer, address): (usize, usize);
        // SAFETY: both words are on the stack. Assembly may read them even if they are not initialised.
        unsafe {
            asm!("mov {}, [{2}]", "mov {}, [{2} + 8]", out(reg) outer, out(reg) address, in(reg) frame,
                options(readonly, nostack, preserves_flags));
        }
        if !super::kernel::is_static(address) {
            break;
        }
        let offset = address.wrapping_sub(hash_call_stack as fn() -> _ as usize);
        (hash, floor, frame) = (hash.rotate_left(23) ^ offset as u64, frame + 1, outer);
    }
    hash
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

/// Runs `body` as the outermost frame that a backtrace shows. The debug information of those
/// beyond, in std and libc, can take longer to read than all the rest. A panic aborts.
pub fn as_outermost_frame(mut body: &mut dyn FnMut()) {
    type Body<'a> = &'a mut dyn FnMut();

    extern "C" fn run(body: &mut Body<'_>) {
        body();
    }

    #[unsafe(naked)]
    extern "C" fn root(body: &mut Body<'_>) {
        naked_asm!(
            ".cfi_startproc; .cfi_undefined rip",
            "push rax; .cfi_adjust_cfa_offset 8",
            "call {}",
            "pop rax; .cfi_adjust_cfa_offset -8",
            "ret; .cfi_endproc",
            sym run,
        )
    }

    root(&mut body);
}
