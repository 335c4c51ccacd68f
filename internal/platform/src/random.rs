//! Random bytes that follow the seed.

use crate::ThreadHooks;

/// Fills a buffer, unless that is left to the system, which also knows the error for a bad one.
///
/// # Safety
/// The buffer must be null or writable.
pub(crate) unsafe fn fill_randomly(
    hooks: Option<impl ThreadHooks>,
    buffer: *mut u8,
    length: usize,
) -> bool {
    hooks.filter(|_| !buffer.is_null() && length <= isize::MAX as usize).is_some_and(|hooks| {
        // SAFETY: the caller's promise.
        hooks.fill_randomly(unsafe { std::slice::from_raw_parts_mut(buffer.cast(), length) })
    })
}
