//! Fences in inline assembly, for which LLVM calls no hook.
//!
//! `mfence` and every locked instruction are full fences. Each gets a breakpoint, whose handler
//! tells the memory model and then sends the thread through a copy of the instruction.

use super::instruction::{Instruction, OpcodeMap, decode, instructions};
use super::symbols::Symbol;
use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

const BREAKPOINT: u8 = 0xcc;
/// It jumps to the address in the eight bytes that follow it.
const JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
const PAGE: usize = 4096;

/// For the address of each breakpoint, that of the copy.
static DETOURS: OnceLock<BTreeMap<usize, usize>> = OnceLock::new();

/// The address and bytes of each fence.
pub(super) type Fences = BTreeMap<usize, Vec<u8>>;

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

impl Symbol<'_> {
    fn is_rust(&self) -> bool {
        let ends_in_hash = self.name.rfind("17h").is_some_and(|at| self.name.len() >= at + 20);
        self.name.starts_with("_R") || (self.name.starts_with("_ZN") && ends_in_hash)
    }

    /// Libraries in C are left alone, since their threads often block every signal.
    fn may_be_users(&self) -> bool {
        let ours = ["threadcheck_platform", "threadcheck_runtime"];
        self.is_rust() && !ours.iter().any(|name| self.name.contains(name))
    }

    /// Whether it belongs to threadcheck or the test harness. So does any part of std's channels that has
    /// no hooks, since the code under test gets instances of its own.
    fn is_machinery(&self) -> bool {
        let parts =
            ["threadcheck", "__tsan_", "_ZN4test", "_4test", "std..sync..mp", "3std4sync4mp"];
        parts.iter().any(|part| self.name.contains(part))
    }
}

/// Each function that has fences, and whether it calls hooks. If it does, every atomic operation in it
/// has become a call, so a locked instruction is assembly. Any other may be precompiled.
fn with_fences<'a>(
    functions: &'a [Symbol<'a>],
) -> impl Iterator<Item = (&'a Symbol<'a>, bool, Vec<Instruction<'a>>)> {
    let hooks = functions.iter().filter(|function| function.name.starts_with("__tsan_"));
    let hooks: HashSet<usize> = hooks.map(|hook| hook.code.as_ptr() as usize).collect();
    functions.iter().filter(|function| may_have_fence(function.code)).filter_map(move |function| {
        let all = || instructions(function.code);
        let fences = Vec::from_iter(all().flatten().filter(is_fence));
        // Where one instruction is unknown, the others may be no instructions at all.
        (!fences.is_empty() && all().all(|it| it.is_some())).then_some(())?;
        let is_hooked = all().flatten().filter_map(|it| it.callee()).any(|it| hooks.contains(&it));
        Some((function, is_hooked, fences))
    })
}

/// Those that can have a breakpoint. In code that may be precompiled, only idioms count.
pub(super) fn find_all(functions: &[Symbol<'_>]) -> Fences {
    let found = with_fences(functions).flat_map(|(function, is_hooked, fences)| {
        let counts =
            move |it: &Instruction<'_>| is_hooked || (is_idiom(it) && function.may_be_users());
        fences.into_iter().filter(counts).filter(|it| !it.is_relative_to_itself())
    });
    found.map(|it| (it.address(), it.bytes.to_vec())).collect()
}

/// Whether the code under test may have a fence or a lock that no hook sees.
pub(super) fn are_hidden(functions: &[Symbol<'_>]) -> bool {
    let is_unhooked_lock = |it: &Symbol<'_>| {
        ["pthread_spin_", "pthread_barrier_"].iter().any(|name| it.name.starts_with(name))
    };
    functions.iter().any(is_unhooked_lock)
        || with_fences(functions).any(|(function, is_hooked, fences)| {
            let is_suspect = !function.is_rust() || fences.iter().any(is_idiom);
            is_hooked || (is_suspect && !function.is_machinery())
        })
}

/// Sets the breakpoints for the life of the process, if the system allows it.
///
/// # Safety
/// The fences must come from [`find_all`], traps must reach us, and nothing may borrow the code.
pub(super) unsafe fn watch(fences: Fences) {
    let (mut code, mut detours) = (Vec::new(), BTreeMap::new());
    for (address, bytes) in fences {
        detours.insert(address, code.len());
        code.extend([&bytes[..], &JUMP, &(address + bytes.len()).to_le_bytes()].concat());
    }
    let Some(start) = make_executable(&code) else { return };
    detours.values_mut().for_each(|detour| *detour += start);
    // SAFETY: each address starts an instruction that does not depend on where it is, and the
    // handler knows its copy.
    DETOURS.get_or_init(|| detours).keys().for_each(|&it| unsafe { set_breakpoint(it) });
}

/// Gives `None` for no code, since `mmap` refuses an empty mapping.
fn make_executable(code: &[u8]) -> Option<usize> {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and as long as `code`.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), code.len(), access, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return None;
        }
        start.cast::<u8>().copy_from(code.as_ptr(), code.len());
        let is_done = libc::mprotect(start, code.len(), libc::PROT_READ | libc::PROT_EXEC) == 0;
        is_done.then_some(start as usize)
    }
}

/// # Safety
/// An instruction must start there, and the handler must be ready to stand in for it.
unsafe fn set_breakpoint(address: usize) {
    let (page, usual) = ((address & !(PAGE - 1)) as *mut _, libc::PROT_READ | libc::PROT_EXEC);
    // SAFETY: the page stays executable, and another thread runs either the old byte or the new.
    unsafe {
        if libc::mprotect(page, PAGE, usual | libc::PROT_WRITE) == 0 {
            AtomicU8::from_ptr(address as *mut u8).store(BREAKPOINT, Ordering::SeqCst);
            libc::mprotect(page, PAGE, usual);
        }
    }
}

/// Where a thread goes on that has met a breakpoint just before `next`, if that is one of these.
pub(in crate::linux) fn detour_for(next: usize) -> Option<usize> {
    DETOURS.get()?.get(&next.wrapping_sub(1)).copied()
}
