//! Which of the program's functions hide something from LLVM's hooks.
//!
//! The image has no names, and to look one up in the debug information is slow. So that is done only for
//! the few functions whose code is suspect.

use super::backtraces::describe_return_address;
use super::trap::can_trap;
use crate::code::{self, callees};
use crate::kernel::functions;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Once, OnceLock};

static HOOKS: OnceLock<Range<usize>> = OnceLock::new();

/// Hears where the entry points of LLVM's hooks are.
pub fn note_hooks(addresses: Range<usize>) {
    HOOKS.get_or_init(|| addresses);
}

/// The name and the file of a function, or as much of those as is known.
fn describe(code: &[u8]) -> String {
    // Its first instruction is its own, and none that was inlined. A return address comes after that.
    describe_return_address(code.as_ptr().addr() + 1).replace('\\', "/")
}

fn may_be_users(code: &[u8]) -> bool {
    let description = describe(code);
    let is_ours = ["threadcheck_platform", "threadcheck-platform", "internal/platform/src/"];
    description.contains(".rs:") && !is_ours.iter().any(|it| description.contains(it))
}

/// Finds the fences in assembly and the weak exchanges, the first time that it is called.
#[inline(never)]
pub fn study_code() {
    static STUDY: Once = Once::new();
    let Some(hooks) = HOOKS.get().filter(|_| can_trap()) else { return };
    let is_hooked = |code| callees(code).any(|it| hooks.contains(&it));
    let is_weak = |code: &&[u8]| {
        code::may_be_exchange(code, |it| hooks.contains(&it))
            && describe(code).contains("atomic_compare_exchange_weak")
    };
    // SAFETY: only `watch` patches code, once and afterwards. Traps reach us.
    STUDY.call_once(|| unsafe {
        code::find_weak_exchanges(functions().filter(is_weak));
        let fences = |it| code::fences_to_watch(it, || is_hooked(it), || may_be_users(it));
        code::watch(BTreeMap::from_iter(functions().flat_map(fences)));
    });
}
