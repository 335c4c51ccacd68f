//! The heap of the process, from which std allocates. Only an instrumented build hears of frees.

use crate::kernel::{locals, real};
use crate::{HeapHooks, IS_INSTRUMENTED};
use std::ffi::c_void;
use windows_sys::Win32::Foundation::{HANDLE, TRUE};
use windows_sys::Win32::System::Memory::{GetProcessHeap, HEAP_ZERO_MEMORY, HeapSize};
use windows_sys::core::BOOL;

fn process_heap() -> HANDLE {
    // SAFETY: it has no preconditions.
    unsafe { GetProcessHeap() }
}

/// # Safety
/// The block must be a live one of that heap.
unsafe fn size_of_block(block: *const c_void) -> usize {
    // SAFETY: the caller's promise.
    unsafe { HeapSize(process_heap(), 0, block) }
}

pub(super) unsafe extern "system" fn allocate<H: HeapHooks>(
    heap: HANDLE,
    flags: u32,
    size: usize,
) -> *mut u8 {
    // SAFETY: the caller's promise is passed on.
    let real = || unsafe { real::HeapAlloc(heap, flags, size) }.cast();
    let Some(hooks) = H::enter().filter(|_| heap == process_heap()) else { return real() };
    let block = hooks.allocate(size, flags == 0, real);
    if flags & HEAP_ZERO_MEMORY != 0 && !block.is_null() {
        hooks.note_filled(block.addr(), size, None);
    }
    block
}

pub(super) unsafe extern "system" fn reallocate<H: HeapHooks>(
    heap: HANDLE,
    flags: u32,
    old: *const c_void,
    size: usize,
) -> *mut u8 {
    // SAFETY: the caller's promise is passed on, by which `old` is a live block or one that is held back.
    // `new` is another, of `size` bytes.
    unsafe {
        let real = || real::HeapReAlloc(heap, flags, old, size).cast();
        let Some(hooks) = H::enter().filter(|_| heap == process_heap()) else { return real() };
        if !IS_INSTRUMENTED || flags != 0 || old.is_null() {
            return hooks.allocate(size, false, real);
        }
        // Always move, so that a pointer into the old block is caught.
        let new = hooks.allocate(size, false, || real::HeapAlloc(heap, 0, size).cast());
        if !new.is_null() {
            let old_size = size_of_block(old);
            new.copy_from_nonoverlapping(old.cast(), old_size.min(size));
            hooks.note_filled(new.addr(), old_size.min(size), Some(old.addr()));
            hooks.free(old.addr(), old_size);
        }
        new
    }
}

pub(super) unsafe extern "system" fn free<H: HeapHooks>(
    heap: HANDLE,
    flags: u32,
    block: *const c_void,
) -> BOOL {
    // With the GNU toolchain, std's own thread-locals are on the heap, and a hook could not use one that is being freed.
    let is_heard =
        IS_INSTRUMENTED && !block.is_null() && heap == process_heap() && !locals().is_ending.get();
    // SAFETY: the caller's promise is passed on. To the system, a block that is held back is live.
    unsafe {
        match is_heard.then(H::enter) {
            Some(Some(hooks)) => hooks.free(block.addr(), size_of_block(block)),
            Some(None) if H::postpones_free(block.addr(), || size_of_block(block)) => {}
            _ => return real::HeapFree(heap, flags, block),
        }
    }
    TRUE
}

/// Really frees a block that [`HeapHooks::free`] was given.
///
/// # Safety
/// This must not have been done to it before.
pub unsafe fn release_block(address: usize) {
    // SAFETY: the caller's promise.
    unsafe { real::HeapFree(process_heap(), 0, address as *const _) };
}
