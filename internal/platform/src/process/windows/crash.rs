//! The filter for exceptions that nobody handles. An abort or an exit passes it by.

use crate::process::CrashHandler;
use std::process::ExitStatus;
use std::ptr::null_mut;
use std::sync::OnceLock;
use windows_sys::Win32::Foundation::{self as status, NTSTATUS};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_EXECUTE_HANDLER, EXCEPTION_POINTERS, GetErrorMode, LPTOP_LEVEL_EXCEPTION_FILTER,
    SEM_NOGPFAULTERRORBOX, SetUnhandledExceptionFilter,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// Ours, and the filter that was there before.
static INSTALLED: OnceLock<(CrashHandler, LPTOP_LEVEL_EXCEPTION_FILTER)> = OnceLock::new();

fn name(code: NTSTATUS) -> Option<&'static str> {
    Some(match code {
        status::STATUS_ACCESS_VIOLATION => "an access violation",
        status::STATUS_STACK_OVERFLOW => "a stack overflow",
        status::STATUS_ILLEGAL_INSTRUCTION => "an illegal instruction",
        status::STATUS_INTEGER_DIVIDE_BY_ZERO => "a division by zero",
        status::STATUS_BREAKPOINT => "a breakpoint",
        status::STATUS_HEAP_CORRUPTION => "a corrupt heap",
        // Every fast failure has this code.
        status::STATUS_STACK_BUFFER_OVERRUN => "an abort",
        status::STATUS_CONTROL_C_EXIT => "Ctrl+C",
        _ => return None,
    })
}

/// A process that dies of an exception exits with its code.
pub fn fatal_signal(status: ExitStatus) -> Option<(i32, Option<&'static str>)> {
    status.code().and_then(|code| Some((code, Some(name(code)?))))
}

pub fn on_crash(handler: CrashHandler) {
    // SAFETY: both functions have the right signature, and live as long as the process.
    INSTALLED.get_or_init(|| unsafe {
        AddVectoredExceptionHandler(1, Some(end_on_overflow));
        (handler, SetUnhandledExceptionFilter(Some(filter)))
    });
}

/// Whether a crash is to end the process with no dialog, as in a worker.
fn is_quiet() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { GetErrorMode() & SEM_NOGPFAULTERRORBOX != 0 }
}

/// It comes before std's handler. There may be too little stack left to get from there to the filter, and Wine
/// then ends only the thread.
unsafe extern "system" fn end_on_overflow(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the argument is the system's, and has a record.
    unsafe {
        if (*(*exception).ExceptionRecord).ExceptionCode == status::STATUS_STACK_OVERFLOW
            && is_quiet()
        {
            write_raw(b"\na thread has overflowed its stack\n");
            TerminateProcess(GetCurrentProcess(), status::STATUS_STACK_OVERFLOW as u32);
        }
    }
    EXCEPTION_CONTINUE_SEARCH
}

/// The earlier filter goes first, since it may recover.
unsafe extern "system" fn filter(exception: *const EXCEPTION_POINTERS) -> i32 {
    let verdict = std::cell::Cell::new(EXCEPTION_CONTINUE_SEARCH);
    let Some((handler, earlier)) = INSTALLED.get() else { return verdict.get() };
    // SAFETY: the argument is the system's, and has a record.
    (handler.around)(&|| unsafe {
        earlier.inspect(|earlier| verdict.set(earlier(exception)));
        if verdict.get() != EXCEPTION_CONTINUE_EXECUTION {
            (handler.report)(
                name((*(*exception).ExceptionRecord).ExceptionCode).unwrap_or("an exception"),
            );
        }
    });
    // This ends the process with the exception's code. Wine would start a debugger, whatever the mode.
    if is_quiet() && verdict.get() == EXCEPTION_CONTINUE_SEARCH {
        EXCEPTION_EXECUTE_HANDLER
    } else {
        verdict.get()
    }
}

pub fn write_raw(bytes: &[u8]) {
    let length = bytes.len().try_into().unwrap_or(u32::MAX);
    // SAFETY: it reads at most the slice, and returns only once it has written that or failed.
    unsafe {
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes.as_ptr(), length, &mut 0, null_mut())
    };
}
