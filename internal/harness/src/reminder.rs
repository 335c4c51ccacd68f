//! The warning about a test that is built and never run.

use std::io::Write;
use std::panic::Location;

/// Warns when it is dropped, unless it has been dismissed.
///
/// It is a field of each builder. A `Drop` on the builder itself would make the types of a test
/// outlive it, which released programs need not satisfy.
pub struct Reminder(&'static Location<'static>);

impl Reminder {
    /// A reminder of the test that the caller starts to build.
    #[track_caller]
    pub fn at_caller() -> Self {
        Self(Location::caller())
    }

    /// Says that the test is about to run.
    pub fn dismiss(self) {
        std::mem::forget(self);
    }
}

impl Drop for Reminder {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let line = format!(
            "threadcheck: warning: the test built at {} was never run; end it with `.check()`\n",
            self.0
        );
        // The test harness would capture `eprintln!`, and hide it since the test passes.
        _ = std::io::stderr().write_all(line.as_bytes());
    }
}
