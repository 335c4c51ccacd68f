//! How a process ended.

use std::process::{ExitCode, ExitStatus};
use threadcheck_platform::process::fatal_signal;

/// Such as `exit code 1` or `SIGABRT (abort)`.
pub fn describe(status: ExitStatus) -> String {
    match fatal_signal(status) {
        Some((_, Some(name))) => name.to_owned(),
        Some((number, None)) => format!("signal {number}"),
        None => format!("exit code {}", status.code().unwrap_or(-1)),
    }
}

/// The status as a shell would give it.
pub fn code(status: ExitStatus) -> ExitCode {
    let code = status.code().or_else(|| fatal_signal(status).map(|(number, _)| 128 + number));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
