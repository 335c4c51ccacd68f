//! What a thread waits for in a call on the kernel's objects, and looking whether that has come.

use crate::kernel::{raw_syscall, to_timespec};
use libc::pollfd;
use std::time::Duration;

/// What one thread waits for. It is over once any part of it is.
#[derive(Default)]
pub struct IoWait<'a> {
    pub(in crate::linux) requests: &'a [pollfd],
    /// For what cannot be polled. It says whether to try again, and any thread may ask it.
    pub(in crate::linux) probe: Option<&'a dyn Fn() -> bool>,
}

/// The descriptors of several waits.
pub struct IoWatch(Vec<pollfd>);

impl IoWatch {
    /// Those of these waits.
    pub fn of<'a>(waits: impl Iterator<Item = &'a IoWait<'a>>) -> Self {
        let requests = waits.flat_map(|wait| wait.requests);
        Self(requests.map(|&request| pollfd { revents: 0, ..request }).collect())
    }

    /// Waits up to `time` for any of them to be ready.
    pub fn wait(&mut self, time: Duration) {
        let mut time = to_timespec(time);
        let arguments =
            [self.0.as_mut_ptr() as usize, self.0.len(), &raw mut time as usize, 0, 0, 0];
        // SAFETY: the kernel writes within the array, and to the time.
        unsafe { raw_syscall(libc::SYS_ppoll, arguments) };
    }

    /// Says of each wait whether it is over. They must be those that this was made of.
    pub fn results<'a>(
        &self,
        waits: impl Iterator<Item = &'a IoWait<'a>>,
    ) -> impl Iterator<Item = bool> {
        let mut rest = &self.0[..];
        waits.map(move |wait| {
            let own = rest.split_off(..wait.requests.len()).unwrap_or_default();
            own.iter().any(|it| it.revents != 0) || wait.probe.is_some_and(crate::keeping_errno)
        })
    }
}
