/// What the edits of an overlay call. The command appends this text to the root of the crate, so it must suit any
/// edition from 2018, `no_std`, and whatever lints the crate denies.
#[allow(warnings, unused, unsafe_code, rust_2018_idioms, unused_qualifications, trivial_casts)]
#[allow(missing_debug_implementations, missing_copy_implementations, unused_results)]
mod threadcheck_overlay {
    use core::any::type_name;
    use core::task::Poll;

    unsafe extern "C" {
        fn threadcheck_begin_poll(
            task: *const u8,
            name: *const u8,
            name_length: usize,
            kind: u32,
        ) -> bool;
        fn threadcheck_end_poll(task: *const u8, is_over: bool);
        fn threadcheck_drop_task(task: *const u8);
        fn threadcheck_seed(seed: *mut u64) -> bool;
        fn memchr(text: *const u8, byte: i32, length: usize) -> *const u8;
        fn memcmp(left: *const u8, right: *const u8, length: usize) -> i32;
    }

    /// A task of a single-threaded or unknown executor.
    pub(crate) const TASK: u32 = 0;
    /// A task of tokio's multi-thread scheduler.
    pub(crate) const MULTI_THREAD_TASK: u32 = 1;
    /// The future of a `block_on` that also runs tasks.
    pub(crate) const ROOT_AMONG_TASKS: u32 = 2;
    /// The future of a `block_on` that has its thread to itself.
    pub(crate) const ROOT_ALONE: u32 = 3;

    /// Reports the end of a poll, and drops only if the poll panics.
    pub(crate) struct PollGuard(*const u8);

    impl PollGuard {
        /// Gives nothing if the poll is put off.
        #[inline(always)]
        pub(crate) fn begin<F>(task: *const u8, kind: u32) -> Option<Self> {
            let name = type_name::<F>();
            // SAFETY: the name is static, and the hook never reads through `task`.
            let is_put_off =
                unsafe { threadcheck_begin_poll(task, name.as_ptr(), name.len(), kind) };
            if is_put_off { None } else { Some(Self(task)) }
        }

        #[inline(always)]
        pub(crate) fn end<T>(self, poll: &Poll<T>) {
            let task = self.0;
            core::mem::forget(self);
            // SAFETY: the hook never reads through `task`.
            unsafe { threadcheck_end_poll(task, matches!(poll, Poll::Ready(_))) }
        }
    }

    impl Drop for PollGuard {
        fn drop(&mut self) {
            // SAFETY: the hook never reads through the address.
            unsafe { threadcheck_end_poll(self.0, true) }
        }
    }

    /// Evaluates `$poll` between the hooks, or else `$requeue`. As a macro, it puts no frame under the future's.
    #[collapse_debuginfo(yes)]
    macro_rules! hooked_poll {
        ($task:expr, $future:ty, $kind:expr, $poll:expr, $requeue:expr) => {{
            #[allow(unused_imports)]
            use crate::threadcheck_overlay::*;
            match PollGuard::begin::<$future>(address($task), $kind) {
                Some(guard) => {
                    let poll = $poll;
                    guard.end(&poll);
                    poll
                }
                None => {
                    $requeue;
                    core::task::Poll::Pending
                }
            }
        }};
    }
    pub(crate) use hooked_poll;

    /// Unlike a wake, tokio's own yield also lets the root future and the drivers go first, from version 1.23.
    #[collapse_debuginfo(yes)]
    macro_rules! tokio_yield {
        ($context:expr) => {{
            let _ = core::future::Future::poll(core::pin::pin!(crate::task::yield_now()), $context);
        }};
    }
    pub(crate) use tokio_yield;

    /// No other worker can steal a task that has yielded, so it would be stuck if its own worker blocked.
    #[collapse_debuginfo(yes)]
    macro_rules! requeue {
        ($scheduler:ty, $context:expr) => {
            match kind_of_scheduler::<$scheduler>() {
                MULTI_THREAD_TASK => $context.waker().wake_by_ref(),
                _ => tokio_yield!($context),
            }
        };
    }
    pub(crate) use requeue;

    #[inline(always)]
    pub(crate) fn address<T>(place: *const T) -> *const u8 {
        place as *const u8
    }

    #[inline(always)]
    pub(crate) fn drop_task<T>(task: *const T) {
        // SAFETY: the hook never reads through the address.
        unsafe { threadcheck_drop_task(address(task)) }
    }

    /// Never zero, at which a xorshift generator would stay.
    #[inline(always)]
    pub(crate) fn seed() -> Option<u64> {
        let mut seed = 0;
        // SAFETY: the pointer is to a local variable.
        let is_given = unsafe { threadcheck_seed(&mut seed) };
        if is_given { Some(if seed == 0 { 1 } else { seed }) } else { None }
    }

    /// Whether the future is a closure of tokio's blocking pool, which is polled once and cannot be queued again.
    #[inline(always)]
    pub(crate) fn is_blocking<F>() -> bool {
        name_contains::<F>("runtime::blocking::task::BlockingTask<")
    }

    #[inline(always)]
    pub(crate) fn kind_of_scheduler<S>() -> u32 {
        let has_workers =
            name_contains::<S>("::multi_thread") || name_contains::<S>("::thread_pool");
        if has_workers { MULTI_THREAD_TASK } else { TASK }
    }

    /// `str::contains` would be instrumented along with the crate, at a hook for each byte. Windows has no `memmem`.
    #[inline(always)]
    fn name_contains<T>(part: &str) -> bool {
        let name = type_name::<T>();
        let (mut start, end) = (name.as_ptr() as usize, name.as_ptr() as usize + name.len());
        // SAFETY: each call stays within the two strings, and the part is not empty.
        unsafe {
            let first = *part.as_ptr() as i32;
            while start + part.len() <= end {
                start = memchr(start as *const u8, first, end - start - part.len() + 1) as usize;
                if start == 0 || memcmp(start as *const u8, part.as_ptr(), part.len()) == 0 {
                    return start != 0;
                }
                start += 1;
            }
        }
        false
    }
}
