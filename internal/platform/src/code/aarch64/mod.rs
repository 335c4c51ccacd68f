//! aarch64. The encodings are from chapter C4 of Arm's reference manual for the A profile.

mod fences;
mod weak_exchange;

pub(crate) use fences::{after_breakpoint, barriers, watch};
pub use weak_exchange::WeakExchange;
pub(crate) use weak_exchange::find_weak_exchanges;

const INSTRUCTION: usize = size_of::<u32>();

/// The bytes of each instruction, and what they make as a number.
fn instructions(code: &[u8]) -> impl Iterator<Item = (&[u8], u32)> {
    code.as_chunks::<INSTRUCTION>().0.iter().map(|it| (&it[..], u32::from_le_bytes(*it)))
}

/// Where it leads, if it is `bl`.
fn callee((bytes, instruction): (&[u8], u32)) -> Option<usize> {
    let distance = (instruction << 6) as i32 >> 4;
    (instruction >> 26 == 0b100101)
        .then(|| bytes.as_ptr().addr().wrapping_add_signed(distance as isize))
}

/// Where the direct calls of a function lead.
pub(crate) fn callees(code: &[u8]) -> impl Iterator<Item = usize> {
    instructions(code).filter_map(callee)
}
