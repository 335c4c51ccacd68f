//! The step of the unwinder on which std's `Backtrace` is built.
//!
//! User code may hold std's lock on backtraces, so a hook must not make one. It keeps only return
//! addresses, and for the report we have std describe those, by showing it a stack of our choosing.

use crate::kernel::{is_static, locals, real};
use std::backtrace::Backtrace;
use std::ffi::c_void;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, IMAGE_RUNTIME_FUNCTION_ENTRY, KNONVOLATILE_CONTEXT_POINTERS,
};
use windows_sys::Win32::System::Kernel::EXCEPTION_ROUTINE;

/// The functions and lines at a return address, as a `Backtrace` prints them in full.
pub fn describe_return_address(address: usize) -> String {
    // The system's own frames are no part of a trace, even where they have lines.
    if !is_static(address) {
        return String::new();
    }
    locals().pretended.set(address);
    let backtrace = Backtrace::force_capture();
    locals().pretended.set(0);
    // The first frame is std's own, and real.
    let (text, mark) = (format!("{backtrace:#}"), format!(" {address:#x} - "));
    String::from_iter(text.split_inclusive('\n').skip_while(|line| !line.contains(&mark)))
}

#[allow(clippy::too_many_arguments, reason = "the signature is not ours")]
pub(super) unsafe extern "system" fn unwind(
    kind: u32,
    base: u64,
    address: u64,
    function: *const IMAGE_RUNTIME_FUNCTION_ENTRY,
    context: *mut CONTEXT,
    data: *mut *mut c_void,
    frame: *mut u64,
    pointers: *mut KNONVOLATILE_CONTEXT_POINTERS,
) -> EXCEPTION_ROUTINE {
    // SAFETY: the caller's promise is passed on. Our context is only ever given back to this function.
    unsafe {
        match locals().pretended.get() as u64 {
            0 => {
                return real::RtlVirtualUnwind(
                    kind, base, address, function, context, data, frame, pointers,
                );
            }
            pretended => (*context).Rip = if address == pretended { 0 } else { pretended },
        }
    }
    None
}
