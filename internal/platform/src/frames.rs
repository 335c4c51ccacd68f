//! Recognising a call stack without unwinding it again.

use crate::kernel::{is_static, walk_stack};
use crate::processor::{RETURN_ADDRESS_REACH, read_word, stack_position};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The return addresses on a stack, innermost first, each with the place that holds it, if that is known.
pub struct ReturnAddresses(Vec<(Option<usize>, usize)>);

impl ReturnAddresses {
    /// Those of the function that called the caller, and outwards. `floor` is the caller's
    /// [`stack_position`].
    #[inline(never)]
    pub fn above(floor: usize) -> Option<Self> {
        let mut frames = Vec::new();
        walk_stack(&mut |top, address| {
            if address != 0 && (top > floor || !frames.is_empty()) {
                let below = (1..=RETURN_ADDRESS_REACH).map(|it| top - it * size_of::<usize>());
                // SAFETY: these words are on the stack of the frame that the unwinder has just left.
                let holds_it = |&place: &usize| unsafe { read_word(place) } == address;
                frames.push((below.take_while(|&it| it >= floor).find(holds_it), address));
            }
        });
        (!frames.is_empty()).then_some(Self(frames))
    }

    /// The addresses themselves.
    pub fn to_vec(&self) -> Vec<usize> {
        self.0.iter().map(|&(_, address)| address).collect()
    }

    /// Whether the current stack is this one. A signal's frame keeps its address elsewhere, so a stack
    /// that has one is never recognised. A library that signs its return addresses is taken on trust.
    ///
    /// # Safety
    /// The caller must be the one that made it, at the same floor.
    pub unsafe fn are_current(&self) -> bool {
        self.0.iter().all(|&(place, address)| match place {
            // SAFETY: the floor and every return address so far are the same, so the next frame is
            // that of the same function, and reaches this place.
            Some(place) => address == unsafe { read_word(place) },
            None => !is_static(address),
        })
    }
}

/// A hash of the return addresses on the current stack.
pub fn hash_call_stack() -> Option<u64> {
    let addresses = ReturnAddresses::above(stack_position())?.to_vec();
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(addresses))
}
