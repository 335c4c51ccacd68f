//! Looks through `/proc` for threads that could end what seems to be a deadlock.

use crate::kernel::OsThread;
use crate::process::Emulator;
use crate::{Neighbours, THREAD_NAME, WATCHDOG_NAME};
use std::fs;
use std::path::Path;

/// What the process's other threads are doing. Without `/proc`, they count as busy.
pub fn neighbours() -> Neighbours {
    let Ok(tasks) = fs::read_dir("/proc/self/task") else { return Neighbours::Busy };
    let me = OsThread::current().0.to_string();
    let main = std::process::id().to_string();
    // Under an emulator, the numbers of system calls are those of the real processor.
    let futex = Emulator::find().map_or(libc::SYS_futex, |it| it.futex_call);
    let mut busiest = Neighbours::Quiet;
    for task in tasks.flatten().filter(|task| task.file_name() != *me) {
        busiest = busiest.max(classify(&task.path(), task.file_name() == *main, futex));
        if busiest == Neighbours::Busy {
            break;
        }
    }
    busiest
}

fn classify(task: &Path, is_main: bool, futex: libc::c_long) -> Neighbours {
    // The file holds "running", or the number of the system call and then its arguments.
    let call = fs::read_to_string(task.join("syscall")).unwrap_or_default();
    let mut fields = call.split(' ');
    let in_futex = fields.next().and_then(|number| number.parse().ok()) == Some(futex);
    let has_deadline = fields.nth(3) != Some("0x0");
    // libtest's main thread waits for results with a deadline, to warn of slow tests.
    if in_futex && (is_main || !has_deadline) {
        return Neighbours::Quiet;
    }
    match fs::read_to_string(task.join("comm")).as_deref().map(str::trim_end) {
        Err(_) | Ok(WATCHDOG_NAME) => Neighbours::Quiet,
        Ok(THREAD_NAME) => Neighbours::OtherSearches,
        Ok(_) => Neighbours::Busy,
    }
}
