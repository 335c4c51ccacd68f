//! x86-64.

mod fences;
mod instruction;
mod weak_exchange;

pub(crate) use fences::{after_breakpoint, barriers, watch};
pub use weak_exchange::WeakExchange;
pub(crate) use weak_exchange::find_weak_exchanges;
#[cfg(port = "windows")]
pub(crate) use weak_exchange::may_be_exchange;

use crate::StepHooks;
use crate::processor::TRAP_FLAG;

/// Where the direct calls of a function lead.
pub(crate) fn callees(code: &[u8]) -> impl Iterator<Item = usize> {
    instruction::instructions(code).flatten().filter_map(|it| it.callee())
}

/// The flags with which a thread goes on that has run one instruction, unless it is not stepping for us.
///
/// # Safety
/// `next` must be the instruction that it runs next.
pub(crate) unsafe fn flags_after_step<H: StepHooks>(next: usize, flags: u64) -> Option<u64> {
    const ZERO_FLAG: u64 = 1 << 6;
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    let cleared = match weak_exchange::on_step(next) {
        Some(true) => ZERO_FLAG | TRAP_FLAG,
        Some(false) => 0,
        None => {
            let next = next as *const u8;
            // SAFETY: the processor is about to run these bytes; no instruction ends with the first.
            let is_at_system_call = unsafe { *next == SYSCALL[0] && *next.add(1) == SYSCALL[1] };
            if H::on_step(is_at_system_call)? { 0 } else { TRAP_FLAG }
        }
    };
    Some((flags | TRAP_FLAG) & !cleared)
}
