//! A heap for the code under test alone, so that its addresses follow from its own steps.
//!
//! libc's heap is shared with the scheduler, which allocates differently when it searches, replays or
//! records. This one is at a fixed address. Blocks are cut from it one after another, each rounded up to
//! a power of two, and a freed one goes on a list for its size and alignment.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Far from where Linux puts programs, libraries and stacks. Pages that are never touched cost nothing.
const START: usize = 0x2000_0000_0000;
/// What `malloc` promises. There is room for a [`BlockShape`] before each block.
const LEAST_ALIGNMENT: usize = 16;
const PAGE: usize = 4096;
/// Larger blocks are left to libc, which gives their memory back to the system.
const LARGEST: usize = 1 << 20;
const SIZES: usize = LARGEST.ilog2() as usize + 1;
const ALIGNMENTS: usize = PAGE.ilog2() as usize + 1;

/// The logarithms of a block's size and alignment.
type BlockShape = [usize; 2];

/// Where the next block is cut.
static NEXT: AtomicUsize = AtomicUsize::new(START);
/// How much has been mapped, or zero while the heap is not in use.
static LENGTH: AtomicUsize = AtomicUsize::new(0);
/// For each shape the last block to be freed, whose first word leads to the one before.
static FREED: [[AtomicUsize; SIZES]; ALIGNMENTS] =
    [const { [const { AtomicUsize::new(0) }; SIZES] }; ALIGNMENTS];
/// Only a thread that runs outside the schedule ever finds it taken.
static IS_LOCKED: AtomicBool = AtomicBool::new(false);

/// From now on, user code allocates from this heap, and libc's asks the kernel for no new mappings,
/// which would move those of the threads' stacks.
#[cfg(port = "linux")]
pub fn fix_heap() {
    // An emulator keeps a table of every page that is mapped.
    let length = if crate::process::Emulator::find().is_some() { 1 << 30 } else { 1 << 38 };
    let flags =
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the mapping replaces no other, and the name ends with a zero.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_MAX, 0);
        // A shared library must come to our `free` too.
        let is_ours = super::is_in_program(libc::dlsym(libc::RTLD_DEFAULT, c"free".as_ptr()) as _);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        if is_ours && libc::mmap(START as _, length, access, flags, -1, 0) as usize == START {
            LENGTH.store(length, Ordering::Relaxed);
        }
    }
}

fn locked<T>(work: impl FnOnce() -> T) -> T {
    while IS_LOCKED.swap(true, Ordering::Acquire) {
        crate::kernel::yield_now();
    }
    let result = work();
    IS_LOCKED.store(false, Ordering::Release);
    result
}

#[inline(always)]
pub(super) fn holds(block: *mut u8) -> bool {
    (block as usize).wrapping_sub(START) < LENGTH.load(Ordering::Relaxed)
}

/// `None` leaves the request to libc.
#[inline(always)]
pub(super) fn allocate(size: usize, alignment: usize) -> Option<*mut u8> {
    let is_fit = || size <= LARGEST && alignment <= PAGE && alignment.is_power_of_two();
    let block = if LENGTH.load(Ordering::Relaxed) != 0 && is_fit() {
        take(size, alignment)
    } else {
        null_mut()
    };
    (!block.is_null()).then_some(block)
}

fn take(size: usize, alignment: usize) -> *mut u8 {
    let [size, alignment] = [size, alignment].map(|it| it.max(LEAST_ALIGNMENT).next_power_of_two());
    let shape: BlockShape = [size, alignment].map(|it| it.ilog2() as usize);
    let list = &FREED[shape[1]][shape[0]];
    locked(|| {
        if let block @ 1.. = list.load(Ordering::Relaxed) {
            // SAFETY: `free` wrote that word, and the block has been nobody's since.
            list.store(unsafe { *(block as *const usize) }, Ordering::Relaxed);
            return block as *mut u8;
        }
        let block =
            (NEXT.load(Ordering::Relaxed) + size_of::<BlockShape>()).next_multiple_of(alignment);
        if block + size > START + LENGTH.load(Ordering::Relaxed) {
            return null_mut();
        }
        NEXT.store(block + size, Ordering::Relaxed);
        // SAFETY: the room before the block is mapped, aligned and unused.
        unsafe { (block as *mut BlockShape).sub(1).write(shape) };
        block as *mut u8
    })
}

/// # Safety
/// The block must come from [`allocate`].
pub(super) unsafe fn size_of_block(block: *mut u8) -> usize {
    // SAFETY: the caller's promise.
    1 << unsafe { *block.cast::<BlockShape>().sub(1) }[0]
}

/// # Safety
/// The block must come from [`allocate`], and not be used again.
pub(super) unsafe fn free(block: *mut u8) {
    // SAFETY: the caller's promise. Every block has room for a word.
    locked(|| unsafe {
        let [size, alignment] = *block.cast::<BlockShape>().sub(1);
        block.cast::<usize>().write(FREED[alignment][size].swap(block as usize, Ordering::Relaxed));
    });
}
