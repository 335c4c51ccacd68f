//! Fences in inline assembly, for which LLVM calls no hook.
//!
//! `mfence` and every locked instruction are full fences. Each gets a breakpoint, whose handler
//! tells the memory model and then sends the thread through a copy of the instruction.

use super::instruction::{Instruction, OpcodeMap, decode, instructions};
use crate::code::Barrier;
use crate::kernel::{make_executable, with_writable_code};
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

const BREAKPOINT: u8 = 0xcc;
/// It jumps to the address in the eight bytes that follow it.
const JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];

/// For the address of each breakpoint, that of the copy.
static DETOURS: OnceLock<BTreeMap<usize, usize>> = OnceLock::new();

fn is_mfence(it: &Instruction<'_>) -> bool {
    it.bytes == [0x0f, 0xae, 0xf0]
}

fn is_fence(it: &Instruction<'_>) -> bool {
    let is_exchange = it.map == OpcodeMap::OneByte && matches!(it.opcode, 0x86 | 0x87);
    // `mov` and `lea` cannot be locked, but often follow a byte that only looks like the prefix.
    let is_locked = it.has_lock_prefix && !matches!(it.opcode, 0x88..=0x8d);
    is_mfence(it) || ((is_locked || is_exchange) && it.has_memory_operand())
}

/// Whether a fence could be decoded at any byte. This is far quicker than walking through the code.
fn may_have_fence(code: &[u8]) -> bool {
    let may_start = |&at: &usize| match code[at] {
        0xf0 | 0x86 | 0x87 => true,
        0x0f => code.get(at + 1) == Some(&0xae),
        _ => false,
    };
    (0..code.len()).filter(may_start).filter_map(|at| decode(&code[at..])).any(|it| is_fence(&it))
}

/// Whether it is good for nothing but a fence: `mfence`, `lock not`, or locked arithmetic with 0.
fn is_idiom(it: &Instruction<'_>) -> bool {
    let is_idle = match (it.map, it.opcode) {
        (OpcodeMap::OneByte, 0xf6 | 0xf7) => true,
        (OpcodeMap::OneByte, 0x80..=0x83) => it.immediate.iter().all(|&byte| byte == 0),
        _ => false,
    };
    is_mfence(it) || (it.has_lock_prefix && is_idle)
}

pub(crate) fn barriers(code: &[u8]) -> Vec<Barrier<'_>> {
    let fences = may_have_fence(code).then(|| instructions(code).flatten().filter(is_fence));
    let mut barriers = Vec::from_iter(fences.into_iter().flatten().map(|it| Barrier {
        bytes: it.bytes,
        is_idiom: is_idiom(&it),
        can_be_watched: !it.is_relative_to_itself(),
    }));
    // Where one instruction is unknown, the others may be no instructions at all.
    if !barriers.is_empty() && instructions(code).any(|it| it.is_none()) {
        barriers.clear();
    }
    barriers
}

/// Sets the breakpoints for the life of the process, if the system allows it.
///
/// # Safety
/// The fences must be barriers that can be watched, traps must reach us, and nothing may borrow the code.
pub(crate) unsafe fn watch(fences: BTreeMap<usize, Vec<u8>>) {
    let (mut code, mut detours) = (Vec::new(), BTreeMap::new());
    for (address, bytes) in fences {
        detours.insert(address, code.len());
        code.extend([&bytes[..], &JUMP, &(address + bytes.len()).to_le_bytes()].concat());
    }
    let Some(start) = make_executable(&code) else { return };
    detours.values_mut().for_each(|detour| *detour += start);
    for &address in DETOURS.get_or_init(|| detours).keys() {
        // SAFETY: an instruction starts there that does not depend on where it is, and the handler
        // knows its copy. Another thread runs either the old byte or the new.
        unsafe {
            let byte = AtomicU8::from_ptr(address as *mut u8);
            with_writable_code(address, || byte.store(BREAKPOINT, Ordering::SeqCst));
        }
    }
}

/// Where a thread goes on that has met the breakpoint at an address, if that is one of these.
pub(crate) fn after_breakpoint(address: usize) -> Option<usize> {
    DETOURS.get()?.get(&address).copied()
}
