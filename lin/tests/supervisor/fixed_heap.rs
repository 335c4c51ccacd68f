//! The heap of a fresh process, through the functions of libc.

use libc::c_void;
use std::hint::black_box;
use std::ptr::null_mut;
use threadcheck_lin::explore;

/// Where that heap lies.
const ADDRESSES: std::ops::Range<usize> = 0x2000_0000_0000..0x2040_0000_0000;
const LARGEST: usize = 1 << 20;

fn in_fresh_process(body: fn()) {
    let report = explore(body).fresh_process(true).seed(1).schedules(1).run().unwrap();
    assert_eq!(report.executions(), 1);
}

/// A live block, all of whose bytes are `filling`.
struct Block {
    start: *mut c_void,
    size: usize,
    filling: u8,
}

impl Block {
    #[track_caller]
    fn assert_filled(&self) {
        // SAFETY: the block is live, and so much of it has been written.
        let bytes = unsafe { std::slice::from_raw_parts(self.start.cast::<u8>(), self.size) };
        assert!(bytes == vec![self.filling; self.size]);
    }
}

#[test]
fn blocks_are_aligned_and_apart_and_keep_their_contents() {
    in_fresh_process(|| {
        let mut state = 1_u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        let mut live = Vec::<Block>::new();
        for round in 0..600 {
            let size = ((1 << below(22)) + below(3)).max(2) - 1;
            let (mut start, mut alignment) = (null_mut(), 16);
            let old = (live.len() > 12).then(|| live.swap_remove(below(live.len())));
            old.iter().for_each(Block::assert_filled);
            // SAFETY: each block is used within its size, and given back once.
            unsafe {
                match (below(4), old) {
                    (0, Some(old)) => {
                        start = libc::realloc(old.start, size);
                        Block { start, size: size.min(old.size), ..old }.assert_filled();
                    }
                    (way, old) => {
                        libc::free(old.map_or(null_mut(), |it| it.start));
                        if way == 1 {
                            start = libc::calloc(size, 1);
                            Block { start, size, filling: 0 }.assert_filled();
                        } else if way == 2 {
                            alignment = 8 << below(11);
                            assert_eq!(libc::posix_memalign(&mut start, alignment, size), 0);
                        } else {
                            start = libc::malloc(size);
                            assert_eq!(ADDRESSES.contains(&start.addr()), size <= LARGEST);
                        }
                    }
                }
                assert!(start.addr() % alignment == 0 && libc::malloc_usable_size(start) >= size);
                libc::memset(start, round % 255 + 1, size);
            }
            let is_apart = |it: &Block| {
                it.start.addr() + it.size <= start.addr() || start.addr() + size <= it.start.addr()
            };
            assert!(live.iter().all(is_apart));
            live.push(Block { start, size, filling: (round % 255 + 1) as u8 });
        }
        live.iter().for_each(Block::assert_filled);
    });
}

#[test]
fn libc_may_grow_and_free_our_blocks_and_we_its_own() {
    unsafe extern "C" {
        fn argz_delete(list: *mut *mut c_void, length: *mut usize, entry: *mut c_void);
    }
    // SAFETY: the calls are as their manuals say.
    in_fresh_process(|| unsafe {
        let mut text = [b'x'; 300];
        let file = libc::fmemopen(text.as_mut_ptr().cast(), text.len(), c"r".as_ptr());
        let (mut line, mut capacity) = (libc::malloc(8).cast(), 8);
        assert_eq!(libc::getline(&mut line, &mut capacity, file), 300);
        libc::fclose(file);
        let copy = libc::realloc(libc::strdup(line).cast(), 5000);
        for start in [line.cast(), copy] {
            Block { start, size: 300, filling: b'x' }.assert_filled();
            libc::free(start);
        }

        // Deleting a list's only entry frees it.
        let (mut list, mut length) = (libc::calloc(1, 1), 1);
        assert!(ADDRESSES.contains(&list.addr()));
        argz_delete(&mut list, &mut length, list);
        assert!(list.is_null());
    });
}

#[test]
fn what_libc_refuses_is_refused() {
    // SAFETY: the one block stays live until it is freed, since `realloc` fails.
    in_fresh_process(|| unsafe {
        assert!(black_box(libc::malloc(usize::MAX)).is_null());
        assert!(black_box(libc::calloc(1 << 32, 1 << 32)).is_null());
        for alignment in [0, 4, 24] {
            assert_eq!(libc::posix_memalign(&mut null_mut(), alignment, 8), libc::EINVAL);
        }
        let start = libc::calloc(8, 1);
        assert!(black_box(libc::realloc(start, usize::MAX)).is_null());
        Block { start, size: 8, filling: 0 }.assert_filled();
        libc::free(start);
    });
}
