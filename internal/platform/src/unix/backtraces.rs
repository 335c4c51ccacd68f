//! The unwinder's walk of a stack, on which std's `Backtrace` is built.
//!
//! User code may hold std's lock on backtraces, so a hook must not make one. It keeps only return
//! addresses, and for the report we have std describe those, by showing it a stack of our choosing.

use super::real::{self, Visitor};
use crate::Hooks;
use crate::kernel::is_static;
use crate::processor::{frame_pointer, read_word, stack_position};
use libc::{c_int, c_void};
use std::backtrace::Backtrace;
use std::cell::Cell;

thread_local! {
    /// The one return address that the next walk finds.
    static PRETENDED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The functions and lines at a return address, as a `Backtrace` prints them in full.
pub fn describe_return_address(address: usize) -> String {
    PRETENDED.set(Some(address));
    let backtrace = Backtrace::force_capture();
    // Another unwinder may be linked in, and have walked the real stack.
    if PRETENDED.take().is_some() { String::new() } else { format!("{backtrace:#}") }
}

/// A hash of the innermost return addresses, which is the same in every process. It follows frame
/// pointers, which `cargo threadcheck` keeps, and stops at code that is not the program's own.
///
/// # Safety
/// All from the caller's frame up to `stack_base` must be its stack.
#[inline(always)]
pub unsafe fn hash_callers(stack_base: usize) -> u64 {
    /// Enough to get out of a hook, and out of the unoptimised functions of std's `Mutex`.
    const FRAMES: usize = 8;
    let (mut frame, mut hash, mut floor) = (frame_pointer(), 0u64, stack_position());
    for _ in 0..FRAMES {
        if !(floor..stack_base.saturating_sub(2 * size_of::<usize>())).contains(&frame) {
            break;
        }
        // SAFETY: both words are on the stack.
        let (outer, address) = unsafe { (read_word(frame), read_word(frame + size_of::<usize>())) };
        if !is_static(address) {
            break;
        }
        let offset = address.wrapping_sub(describe_return_address as fn(_) -> _ as usize);
        (hash, floor, frame) = (hash.rotate_left(23) ^ offset as u64, frame + 1, outer);
    }
    hash
}

pub unsafe extern "C" fn walk<H: Hooks>(visit: Visitor, argument: *mut c_void) -> c_int {
    unsafe extern "C" {
        fn _Unwind_SetIP(frame: *mut c_void, address: usize);
    }
    unsafe extern "C" fn pretend(frame: *mut c_void, walk: *mut c_void) -> c_int {
        const END_OF_STACK: c_int = 5;
        // SAFETY: `walk` is the tuple below. The frame is the unwinder's copy, which it uses no more.
        unsafe {
            let (visit, argument, address) = *walk.cast::<(Visitor, *mut c_void, usize)>();
            _Unwind_SetIP(frame, address);
            visit(frame, argument);
        }
        END_OF_STACK
    }
    // No thread is switched out while it walks, since it holds that lock.
    let _visit = H::enter();
    let mut pretended = PRETENDED.take().map(|address| (visit, argument, address));
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match &mut pretended {
            Some(walk) => real::_Unwind_Backtrace(pretend, std::ptr::from_mut(walk).cast()),
            None => real::_Unwind_Backtrace(visit, argument),
        }
    }
}
