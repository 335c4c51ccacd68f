//! The program's own machine code, for what LLVM's hooks do not tell: fences in assembly, and which
//! exchanges are weak. There is one sub-module a processor.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

use crate::AtomicHooks;

/// An instruction that orders accesses to memory.
pub(crate) struct Barrier<'a> {
    bytes: &'a [u8],
    /// Whether it is good for nothing but a full fence.
    pub(crate) is_idiom: bool,
    can_be_watched: bool,
}

/// The address and bytes of each fence of a function that should have a breakpoint.
///
/// If the function calls hooks, every atomic operation in it has become a call, so a barrier is assembly.
/// Any other may be precompiled, and there only idioms count.
pub(crate) fn fences_to_watch(
    code: &[u8],
    is_hooked: impl FnOnce() -> bool,
    may_be_users: impl FnOnce() -> bool,
) -> Vec<(usize, Vec<u8>)> {
    let mut fences = barriers(code);
    fences.retain(|it| it.can_be_watched);
    if !fences.is_empty() && !is_hooked() {
        fences.retain(|it| it.is_idiom);
        if !fences.is_empty() && !may_be_users() {
            fences.clear();
        }
    }
    Vec::from_iter(fences.iter().map(|it| (it.bytes.as_ptr() as usize, it.bytes.to_vec())))
}

/// Tells the hooks of the fence whose breakpoint is at an address, and says where the thread goes on.
/// Gives `None` if the breakpoint is not ours.
pub(crate) fn pass_breakpoint<H: AtomicHooks>(address: usize) -> Option<usize> {
    let next = after_breakpoint(address)?;
    H::enter().inspect(H::assembly_fence);
    Some(next)
}
