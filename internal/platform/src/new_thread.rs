//! Handing a thread that user code asks for to the OS thread that will run it.

use crate::clock::{lead, set_clock_lead};
use crate::{ThreadHooks, ThreadRequest};
use std::ffi::c_void;
use std::time::Duration;

/// What an OS thread is given as it starts.
pub(crate) struct NewThread<H: ThreadHooks> {
    /// `None` for a thread that is left to the system.
    pub(crate) child: Option<H::Child>,
    pub(crate) request: ThreadRequest,
    lead: Duration,
}

impl<H: ThreadHooks> NewThread<H> {
    /// Whether a thread that is spawned now needs nothing from us.
    pub(crate) fn is_needless(hooks: &Option<H>) -> bool {
        hooks.is_none() && lead().is_zero()
    }

    /// Spawns a thread, and gives its handle. `create` starts an OS thread, if one is needed. It is given
    /// the argument for that, and whether a runtime will manage the thread.
    pub(crate) fn spawn(
        hooks: Option<H>,
        request: ThreadRequest,
        create: impl FnOnce(*mut c_void, bool) -> Option<usize>,
    ) -> Option<usize> {
        let lead = lead();
        let start = |child: Option<H::Child>| {
            let is_managed = child.is_some();
            let new = Box::into_raw(Box::new(Self { child, request, lead }));
            let handle = create(new.cast(), is_managed);
            if handle.is_none() {
                // SAFETY: no thread was started, so the box is still ours.
                drop(unsafe { Box::from_raw(new) });
            }
            handle
        };
        match hooks {
            Some(hooks) => hooks.spawn(request, start),
            None => start(None),
        }
    }

    /// The first thing for an OS thread to do that runs only this thread. Hooks are still off.
    ///
    /// # Safety
    /// The argument must be the one that [`spawn`](Self::spawn) made for this OS thread, which must give
    /// it to [`finish`](Self::finish) in the end, and not use the result after that.
    pub(crate) unsafe fn start<'a>(new: *mut c_void) -> &'a Self {
        // SAFETY: the caller's promise. The child stays in its box until `finish`.
        unsafe {
            let new = &*new.cast::<Self>();
            set_clock_lead(new.lead);
            new.child.as_ref().inspect(|child| H::start(child));
            new
        }
    }

    /// # Safety
    /// It must be called once after [`start`](Self::start), by the same thread, and in no visit.
    pub(crate) unsafe extern "C" fn finish(new: *mut c_void) {
        let new = new.cast::<Self>();
        // SAFETY: the caller's promise. Hooks refer to the child until it has finished, and only then is
        // it freed.
        unsafe {
            (*new).child.as_ref().map(|child| H::finish(child));
            drop(Box::from_raw(new));
        }
    }
}
