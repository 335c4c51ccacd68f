//! Making `compare_exchange_weak` fail although it finds the value that it expects.
//!
//! LLVM's hook is that of the strong exchange. It only gives the value found, which its caller
//! compares with the one expected. So the thread steps as far as that comparison, and the result is
//! changed. That is sound only in std's own unoptimised function: once that is inlined, the
//! optimiser relies on a failure finding another value.

use super::instruction::{Instruction, OpcodeMap, instructions};
use crate::processor::start_stepping;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// For the return address of each call in a weak exchange, the `sete` that takes its result.
static EXCHANGES: OnceLock<BTreeMap<usize, WeakExchange>> = OnceLock::new();

thread_local!(static AWAITED: Cell<Option<WeakExchange>> = const { Cell::new(None) });

/// A weak exchange that can be made to fail, as the address of the instruction that takes its result.
#[derive(Clone, Copy)]
pub struct WeakExchange(usize);

/// Studies the instances of std's function, once.
pub(crate) fn find_weak_exchanges<'a>(functions: impl Iterator<Item = &'a [u8]>) {
    let mut exchanges = BTreeMap::new();
    for function in functions {
        let code = Vec::from_iter(instructions(function).flatten());
        for (index, call) in code.iter().enumerate().filter(|(_, it)| it.callee().is_some()) {
            exchanges.extend(result_in(&code[index + 1..]).map(|it| (call.end(), it)));
        }
    }
    EXCHANGES.get_or_init(|| exchanges);
}

/// Whether a function takes the result of an exchange as std's does. It is given a test for the address of a hook.
#[cfg(port = "windows")]
pub(crate) fn may_be_exchange(function: &[u8], is_hook: impl Fn(usize) -> bool) -> bool {
    let code = Vec::from_iter(instructions(function).flatten());
    let calls_hook = |index: usize| code[index].callee().is_some_and(&is_hook);
    (0..code.len()).any(|index| calls_hook(index) && result_in(&code[index + 1..]).is_some())
}

/// Looks for a comparison and then `sete`, with nothing but moves around them.
fn result_in(code: &[Instruction<'_>]) -> Option<WeakExchange> {
    let is_move =
        |it: &&Instruction<'_>| matches!((it.map, it.opcode), (OpcodeMap::OneByte, 0x88..=0x8b));
    let mut rest = code.iter().filter(|it| !is_move(it));
    let (comparison, set) = (rest.next()?, rest.next()?);
    let compares = comparison.map == OpcodeMap::OneByte
        && matches!(comparison.opcode, 0x28..=0x2b | 0x38..=0x3b);
    let takes_result = (set.map, set.opcode) == (OpcodeMap::TwoByte, 0x94);
    (compares && takes_result).then(|| WeakExchange(set.address()))
}

impl WeakExchange {
    /// The one whose hook returns to `caller`, if that is one.
    pub fn after(caller: usize) -> Option<Self> {
        EXCHANGES.get()?.get(&caller).copied()
    }

    /// Makes it fail.
    ///
    /// # Safety
    /// Traps must be available, and its hook must now return without giving up the turn.
    #[inline(always)]
    pub unsafe fn fail(self) {
        AWAITED.set(Some(self));
        // SAFETY: the caller's promise.
        unsafe { start_stepping() };
    }
}

/// If the thread is on its way to the result of an exchange, says whether `next` takes that.
pub(super) fn on_step(next: usize) -> Option<bool> {
    let has_arrived = AWAITED.get()?.0 == next;
    if has_arrived {
        AWAITED.set(None);
    }
    Some(has_arrived)
}
