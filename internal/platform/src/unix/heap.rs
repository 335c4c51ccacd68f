//! The `malloc` family. Only an instrumented build hears of frees.

use super::{enter_from, fixed_heap, real};
use crate::{HeapHooks, IS_INSTRUMENTED};
use libc::c_int;

/// Allocates for user code.
#[inline(always)]
fn new_block(size: usize) -> *mut u8 {
    // SAFETY: any size will do.
    fixed_heap::allocate(size, 1).unwrap_or_else(|| unsafe { real::malloc(size) })
}

pub extern "C" fn malloc<H: HeapHooks>(size: usize, caller: usize) -> *mut u8 {
    match enter_from::<H>(caller) {
        Some(hooks) => hooks.allocate(size, true, || new_block(size)),
        // SAFETY: any size will do.
        None => unsafe { real::malloc(size) },
    }
}

pub extern "C" fn calloc<H: HeapHooks>(count: usize, size: usize, caller: usize) -> *mut u8 {
    // SAFETY: any size will do.
    let from_libc = || unsafe { real::calloc(count, size) };
    let Some(hooks) = enter_from::<H>(caller) else { return from_libc() };
    let size = count.saturating_mul(size);
    // SAFETY: the block has that size.
    let clear = |block: &*mut u8| unsafe { block.write_bytes(0, size) };
    let allocate = || fixed_heap::allocate(size, 1).inspect(clear).unwrap_or_else(from_libc);
    let block = hooks.allocate(size, false, allocate);
    if !block.is_null() {
        hooks.note_filled(block as usize, size, None);
    }
    block
}

pub unsafe extern "C" fn posix_memalign<H: HeapHooks>(
    block: *mut *mut u8,
    alignment: usize,
    size: usize,
    caller: usize,
) -> c_int {
    // SAFETY: the caller gave a place for the block.
    unsafe {
        let from_libc = || real::posix_memalign(block, alignment, size);
        let Some(hooks) = enter_from::<H>(caller) else { return from_libc() };
        let mut error = 0;
        hooks.allocate(size, false, || {
            // It is for libc to refuse an alignment below a pointer's.
            let is_valid = alignment >= size_of::<usize>();
            let fixed = is_valid.then(|| fixed_heap::allocate(size, alignment)).flatten();
            error = fixed.map_or_else(from_libc, |it| {
                block.write(it);
                0
            });
            if error == 0 { *block } else { std::ptr::null_mut() }
        });
        error
    }
}

pub unsafe extern "C" fn malloc_usable_size(block: *mut u8) -> usize {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match fixed_heap::holds(block) {
            true => fixed_heap::size_of_block(block),
            false => real::malloc_usable_size(block),
        }
    }
}

pub unsafe extern "C" fn realloc<H: HeapHooks>(
    old: *mut u8,
    size: usize,
    caller: usize,
) -> *mut u8 {
    // SAFETY: the caller's promise is passed on, by which `old` is null, a live block or one that is
    // held back. `new` is another, of `size` bytes.
    unsafe {
        let copy_to = |new: *mut u8| {
            let length = malloc_usable_size(old).min(size);
            new.copy_from_nonoverlapping(old, length);
            length
        };
        let resize = |allocate: &dyn Fn() -> *mut u8| match fixed_heap::holds(old) {
            false => real::realloc(old, size),
            true if size <= fixed_heap::size_of_block(old) => old,
            true => {
                let new = allocate();
                if !new.is_null() {
                    copy_to(new);
                    fixed_heap::free(old);
                }
                new
            }
        };
        let Some(hooks) = enter_from::<H>(caller) else { return resize(&|| real::malloc(size)) };
        if !IS_INSTRUMENTED || old.is_null() || size == 0 {
            return hooks.allocate(size, false, || resize(&|| new_block(size)));
        }
        // Always move, so that a pointer into the old block is caught.
        let new = hooks.allocate(size, false, || new_block(size));
        if !new.is_null() {
            hooks.note_filled(new as usize, copy_to(new), Some(old as usize));
            hooks.free(old as usize, malloc_usable_size(old));
        }
        new
    }
}

pub unsafe extern "C" fn free<H: HeapHooks>(block: *mut u8, caller: usize) {
    let (address, is_heard) = (block as usize, IS_INSTRUMENTED && !block.is_null());
    // SAFETY: the caller's promise is passed on. To the allocator, a block that is held back is live.
    unsafe {
        match is_heard.then(|| enter_from::<H>(caller)) {
            Some(Some(hooks)) => hooks.free(address, malloc_usable_size(block)),
            Some(None) if H::postpones_free(address, || malloc_usable_size(block)) => {}
            _ => release_block(address),
        }
    }
}

/// Really frees a block that [`HeapHooks::free`] was given.
///
/// # Safety
/// This must not have been done to it before.
#[inline(always)]
pub unsafe fn release_block(address: usize) {
    let block = address as *mut u8;
    // SAFETY: the caller's promise.
    unsafe { if fixed_heap::holds(block) { fixed_heap::free(block) } else { real::free(block) } }
}
