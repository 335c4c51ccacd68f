//! The one handler of exceptions, for breakpoints, single steps and reads of ours.

use crate::kernel::{read_byte, unreadable};
use crate::{AtomicHooks, StepHooks, code};
use windows_sys::Win32::Foundation::{
    EXCEPTION_ACCESS_VIOLATION, EXCEPTION_BREAKPOINT, EXCEPTION_SINGLE_STEP,
};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_POINTERS, IsDebuggerPresent,
};

pub(super) fn handle_exceptions<H: AtomicHooks + StepHooks>() {
    // SAFETY: the handler leaves alone what is not ours.
    unsafe { AddVectoredExceptionHandler(1, Some(on_exception::<H>)) };
}

/// Whether this thread's traps reach us. A debugger would get them first.
pub fn can_trap() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { IsDebuggerPresent() == 0 }
}

unsafe extern "system" fn on_exception<H: AtomicHooks + StepHooks>(
    exception: *mut EXCEPTION_POINTERS,
) -> i32 {
    // SAFETY: the system passes both, for this handler alone to use now.
    let (record, context) =
        unsafe { (&*(*exception).ExceptionRecord, &mut *(*exception).ContextRecord) };
    let address = record.ExceptionAddress.addr();
    let next = match record.ExceptionCode {
        EXCEPTION_ACCESS_VIOLATION if address == read_byte as *const () as usize => {
            Some(unreadable as *const () as usize)
        }
        EXCEPTION_BREAKPOINT => code::pass_breakpoint::<H>(address),
        EXCEPTION_SINGLE_STEP => {
            // SAFETY: the thread is about to run that instruction.
            let flags = unsafe { code::flags_after_step::<H>(address, context.EFlags.into()) };
            flags.inspect(|&it| context.EFlags = it as u32).map(|_| address)
        }
        _ => None,
    };
    let Some(next) = next else { return EXCEPTION_CONTINUE_SEARCH };
    context.Rip = next as u64;
    EXCEPTION_CONTINUE_EXECUTION
}
