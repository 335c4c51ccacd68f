//! The filter for exceptions that nobody handles. An abort or an exit passes it by.

use crate::process::CrashHandler;
use std::process::ExitStatus;
use std::ptr::null_mut;
use std::sync::OnceLock;
use windows_sys::Win32::Foundation::{self as status, NTSTATUS};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_EXECUTE_HANDLER,
    EXCEPTION_POINTERS, GetErrorMode, LPTOP_LEVEL_EXCEPTION_FILTER, SEM_NOGPFAULTERRORBOX,
    SetUnhandledExceptionFilter,
};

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
    // SAFETY: the filter has the right signature, and lives as long as the process.
    INSTALLED.get_or_init(|| (handler, unsafe { SetUnhandledExceptionFilter(Some(filter)) }));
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
    // SAFETY: it has no preconditions.
    let is_quiet = unsafe { GetErrorMode() } & SEM_NOGPFAULTERRORBOX != 0;
    // This ends the process with the exception's code. Wine would start a debugger, whatever the mode.
    if is_quiet && verdict.get() == EXCEPTION_CONTINUE_SEARCH {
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
