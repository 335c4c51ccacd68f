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
