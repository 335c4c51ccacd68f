//! Which of the program's functions hide something from LLVM's hooks.

use super::symbols::{Symbol, with_functions};
use super::trap::can_trap;
use crate::code::{self, barriers, callees};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Once, OnceLock};

/// The shared libraries that every Rust program has, by how their names begin.
const USUAL_LIBRARIES: [&str; 10] = [
    "ld-",
    "libc.",
    "libc-",
    "libm.",
    "libm-",
    "libgcc_s",
    "libpthread",
    "libdl",
    "librt",
    "libutil",
];

/// Whether the program may order its accesses in a way that reaches no hook: by assembly, C or a shared
/// library. It is true too if that cannot be told.
#[inline(never)]
pub fn may_hide_fences() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let Ok(maps) = std::fs::read_to_string("/proc/self/maps") else { return true };
        let files = maps.lines().filter_map(|line| line.rsplit_once('/')).map(|it| it.1);
        let is_unusual = |name: &str| !USUAL_LIBRARIES.iter().any(|it| name.starts_with(it));
        // SAFETY: `study_code` patches nothing until this has its answer.
        files.filter(|name| name.contains(".so")).any(is_unusual)
            || unsafe { with_functions(are_fences_hidden) }.unwrap_or(true)
    })
}

/// Gives a test of whether code calls any of the functions that are picked.
fn calls_any(
    functions: &[Symbol<'_>],
    pick: impl Fn(&Symbol<'_>) -> bool,
) -> impl Fn(&[u8]) -> bool {
    let picked = functions.iter().filter(|it| pick(it));
    let starts: HashSet<usize> = picked.map(|it| it.code.as_ptr() as usize).collect();
    move |code| !starts.is_empty() && callees(code).any(|it| starts.contains(&it))
}

/// Whether the code under test may have a fence or a lock that no hook sees.
fn are_fences_hidden(functions: &[Symbol<'_>]) -> bool {
    let is_hooked = calls_any(functions, |it| it.name.starts_with("__tsan_"));
    let calls_atomic = calls_any(functions, |it| it.is_outline_atomic());
    functions.iter().filter(|it| !it.is_outline_atomic()).any(|function| {
        let barriers = barriers(function.code);
        let is_suspect = match function.is_rust() {
            true => barriers.iter().any(|it| it.is_idiom),
            false => !barriers.is_empty() || calls_atomic(function.code),
        };
        ["pthread_spin_", "pthread_barrier_"].iter().any(|it| function.name.starts_with(it))
            || (!barriers.is_empty() && is_hooked(function.code))
            || (is_suspect && !function.is_machinery())
    })
}

/// Finds the fences in assembly and the weak exchanges, the first time that it is called.
#[inline(never)]
pub fn study_code() {
    static STUDY: Once = Once::new();
    let study = |functions: &[Symbol<'_>]| {
        code::find_weak_exchanges(
            functions.iter().filter(|it| it.is_weak_exchange()).map(|it| it.code),
        );
        let is_hooked = calls_any(functions, |it| it.name.starts_with("__tsan_"));
        BTreeMap::from_iter(functions.iter().flat_map(|it| {
            code::fences_to_watch(it.code, || is_hooked(it.code), || it.may_be_users())
        }))
    };
    STUDY.call_once(|| {
        if can_trap() {
            may_hide_fences();
            // SAFETY: only `watch` patches code, once and afterwards. Traps reach us.
            unsafe { code::watch(with_functions(study).unwrap_or_default()) };
        }
    });
}
