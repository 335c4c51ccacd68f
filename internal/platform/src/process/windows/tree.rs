//! A process tree is a job object, which the system empties when its last handle closes.

use super::owned;
use super::worker::WorkerChannel;
use crate::process::Placement;
use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::time::Duration;
use windows_sys::Win32::Foundation::{
    ERROR_BROKEN_PIPE, FALSE, GetLastError, HANDLE, NTSTATUS, STATUS_CONTROL_C_EXIT,
};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, INFINITE, WaitForMultipleObjects,
};

// std does not give out the handle of the first thread, which the documented way needs.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

pub struct ProcessTree {
    job: OwnedHandle,
    program: Child,
    placement: Placement,
    status: Option<ExitStatus>,
    was_interrupted: bool,
    is_detached: bool,
}

impl ProcessTree {
    pub fn spawn(mut command: Command, placement: Placement) -> io::Result<Self> {
        let (flags, limits) = match placement {
            Placement::Foreground => (0, JOB_OBJECT_LIMIT_BREAKAWAY_OK),
            // A crash must open no dialog.
            Placement::Background => {
                (CREATE_NEW_PROCESS_GROUP, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION)
            }
        };
        // SAFETY: it takes no attributes and no name, and the handle is new.
        let job = unsafe { owned(CreateJobObjectW(null(), null())) }?;
        // It must be in the job before it can start anything.
        let program = command.creation_flags(flags | CREATE_SUSPENDED).spawn()?;
        let tree = Self {
            job,
            program,
            placement,
            status: None,
            was_interrupted: false,
            is_detached: false,
        };
        let (job, program) = (tree.job.as_raw_handle(), tree.program.as_raw_handle());
        let is_running = tree.set_limits(limits | JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
            // SAFETY: both handles are open.
            && unsafe { AssignProcessToJobObject(job, program) != 0 && NtResumeProcess(program) >= 0 };
        if is_running { Ok(tree) } else { Err(io::Error::last_os_error()) }
    }

    /// A pipe cannot be waited for, so output does not end the wait.
    pub fn poll(
        &mut self,
        channel: Option<&WorkerChannel>,
        output: Option<&PipeReader>,
        time: Duration,
    ) -> [bool; 2] {
        let pipes =
            [channel.map(|it| it.pipe.as_raw_handle()), output.map(AsRawHandle::as_raw_handle)];
        let look = || pipes.map(|it| it.is_some_and(is_readable));
        let program = self.status.is_none().then(|| self.program.as_raw_handle());
        let handles =
            Vec::from_iter(program.into_iter().chain(channel.map(|it| it.sent.as_raw_handle())));
        let milliseconds = time.as_millis().min(u128::from(INFINITE - 1)) as u32;
        match look() {
            [false, false] if handles.is_empty() => std::thread::sleep(time),
            // SAFETY: they are so many open handles.
            [false, false] => unsafe {
                WaitForMultipleObjects(handles.len() as u32, handles.as_ptr(), FALSE, milliseconds);
            },
            _ => {}
        }
        // The end is checked first, so what the program wrote before it is readable in this round.
        self.status = self.status.or_else(|| self.program.try_wait().ok()?);
        look()
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.status
    }

    pub fn is_handling_interrupt(&self) -> bool {
        self.status.and_then(|it| it.code()) == Some(STATUS_CONTROL_C_EXIT) && self.has_processes()
    }

    /// It is that of the program, or of all together as the job counts it, whichever is more.
    pub fn peak_memory(&self) -> u64 {
        let of_job: JOBOBJECT_EXTENDED_LIMIT_INFORMATION =
            self.information(JobObjectExtendedLimitInformation);
        let mut counters = PROCESS_MEMORY_COUNTERS::default();
        // SAFETY: it fills at most the counters.
        unsafe {
            K32GetProcessMemoryInfo(
                self.program.as_raw_handle(),
                &mut counters,
                size_of_val(&counters) as u32,
            )
        };
        of_job.PeakJobMemoryUsed.max(counters.PeakWorkingSetSize) as u64
    }

    /// In the foreground, the console has told the tree already.
    pub fn interrupt(&mut self) {
        let is_first = !std::mem::replace(&mut self.was_interrupted, true);
        if is_first && self.status.is_none() && self.placement == Placement::Background {
            // SAFETY: touches no memory. The program leads its group.
            unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, self.program.id()) };
        }
    }

    pub fn kill(&mut self) -> ExitStatus {
        /// A process that is stuck in a driver may never go.
        const MOST_LOOKS: usize = 1000;
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
        // It may have failed to join the job.
        _ = self.program.kill();
        let status = self.program.wait().unwrap_or(ExitStatus::from_raw(1));
        for _ in (0..MOST_LOOKS).take_while(|_| self.has_processes()) {
            std::thread::sleep(Duration::from_millis(1));
        }
        *self.status.get_or_insert(status)
    }

    pub fn detach(mut self) {
        _ = self.program.kill();
        self.is_detached = self.set_limits(0);
    }

    fn set_limits(&self, flags: JOB_OBJECT_LIMIT) -> bool {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: it reads so many bytes of the limits.
        unsafe {
            SetInformationJobObject(
                self.job.as_raw_handle(),
                class,
                (&raw const limits).cast(),
                size,
            ) != 0
        }
    }

    /// `T` is the structure of integers that goes with the class.
    fn information<T: Default>(&self, class: JOBOBJECTINFOCLASS) -> T {
        let (mut information, job) = (T::default(), self.job.as_raw_handle());
        // SAFETY: it writes at most so many bytes.
        unsafe {
            QueryInformationJobObject(
                job,
                class,
                (&raw mut information).cast(),
                size_of::<T>() as u32,
                null_mut(),
            )
        };
        information
    }

    fn has_processes(&self) -> bool {
        let counts: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION =
            self.information(JobObjectBasicAccountingInformation);
        counts.ActiveProcesses > 0
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if !self.is_detached {
            self.kill();
        }
    }
}

/// Whether a read would give data or the end at once.
fn is_readable(pipe: HANDLE) -> bool {
    let mut length = 0;
    // SAFETY: it writes only the length.
    unsafe {
        match PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut length, null_mut()) {
            0 => GetLastError() == ERROR_BROKEN_PIPE,
            _ => length > 0,
        }
    }
}
