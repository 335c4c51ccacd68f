//! The program's own machine code, for what LLVM's hooks do not tell.

mod fences;
mod instruction;
mod symbols;
mod weak_exchange;

pub(super) use fences::detour_for;
pub use weak_exchange::WeakExchange;
pub(super) use weak_exchange::on_step;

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
            || unsafe { symbols::with_functions(fences::are_hidden) }.unwrap_or(true)
    })
}

/// Finds the fences in assembly and the weak exchanges, the first time that it is called.
#[inline(never)]
pub fn study_code() {
    static STUDY: Once = Once::new();
    STUDY.call_once(|| {
        let study = |functions: &[symbols::Symbol<'_>]| {
            weak_exchange::find_all(functions);
            fences::find_all(functions)
        };
        if super::can_trap() {
            may_hide_fences();
            // SAFETY: only `watch` patches code, once and afterwards. It gets what `find_all` gave,
            // and traps reach us.
            unsafe { fences::watch(symbols::with_functions(study).unwrap_or_default()) };
        }
    });
}
