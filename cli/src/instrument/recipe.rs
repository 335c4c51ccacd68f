//! Which flags each crate gets.
//!
//! They all go after cargo's and the user's, because the last value of a `-C` option wins.

use super::target::Target;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Weak hooks for the programs that do not link the runtime.
pub(super) const FALLBACK_HOOKS: &str = include_str!("../../embedded/fallback_hooks.rs");

/// Where they are in the folder of tools. The linkers for Windows differ over weak symbols, but none takes from an
/// archive what it has found already.
pub(super) fn fallback_hooks(tools: &Path, target: Target<'_>) -> PathBuf {
    tools.join(if target.is_windows() { "fallback_hooks.lib" } else { "fallback_hooks.o" })
}

/// All that decides which flags a crate gets, and what they link.
pub(super) const DEFINITION: [&str; 3] =
    [include_str!("recipe.rs"), include_str!("tools.rs"), FALLBACK_HOOKS];

/// The second and third make rustix and portable-atomic use libc and `core` instead of inline assembly.
const CFGS: &[&str] =
    &["--cfg=threadcheck", "--cfg=rustix_use_libc", "--cfg=portable_atomic_sanitize_thread"];

/// The first `tsan` takes the atomics that have a hook. `atomic-expand` turns the rest (`fetch_max`, `fetch_min`) into
/// loops for the second; run first, it would hide `fetch_sub(1) == 1` in an intrinsic. Plain accesses are hooked in
/// functions that have an attribute, so `forceattrs` comes between the two, or they would be hooked twice.
/// `sroa` only takes local variables out of memory: unoptimised code copies them about, at a hook for each copy.
const UNOPTIMISED_PASSES: &[&str] = &[
    "-Cpasses=function(tsan) function(atomic-expand) forceattrs function(sroa<preserve-cfg>) function(tsan)",
];

/// Every optimising pipeline begins with `forceattrs`, so it too must come between the two. The attribute then stops
/// it from adding loads that the source does not have. This pipeline makes no tail calls, which would lose source lines.
const OPTIMISED_PASSES: &[&str] = &[
    "-Cno-prepopulate-passes",
    "-Cpasses=function(tsan) function(atomic-expand) thinlto-pre-link<O1> function(tsan)",
];

const INSTRUMENTATION: &[&str] = &[
    "-Cllvm-args=-force-attribute=sanitize_thread",
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    "-Cllvm-args=-tsan-instrument-read-before-write",
    "-Cllvm-args=-tsan-distinguish-volatile",
    // Any optimisation after the passes would turn a hook into a tail call, which loses its source line.
    "-Clto=off",
];

/// On aarch64, `atomic-expand` makes a loop of exchanges only where the processor has no instruction for the operation
/// and machine code is not optimised. The passes still optimise what comes before that.
const AARCH64: &[&str] = &["-Copt-level=0", "-Ctarget-feature=-lse"];

/// `tsan` does not mark the calls that it puts into clean-up code, and LLVM would then take that code for unreachable.
const MSVC: &[&str] = &["-Cllvm-args=-disable-cleanups"];

/// Source lines come from unwinding the stack, and sites from its frame pointers. Every library must hold
/// machine code, since there is no LTO.
const EVERY_TARGET_CRATE: &[&str] = &[
    "-Cstrip=none",
    "-Cforce-unwind-tables=yes",
    "-Cforce-frame-pointers=yes",
    "-Clinker-plugin-lto=no",
];

const LINE_TABLES: &str = "-Cdebuginfo=line-tables-only";

/// Below level 2, a crate shares its instances of generic functions with those downstream, and one uninstrumented
/// `atomic_load` would then blind them all.
const OPTIMISED: &str = "-Copt-level=3";

const UNCHECKED: &[&str] = &["-Cdebug-assertions=no", "-Coverflow-checks=no", LINE_TABLES];

const RUNTIME: &str = "threadcheck_runtime";

/// The trace crate is left out: it runs once for a failure, and is slow to optimise.
const OWN_LIBRARIES: &[&str] = &[
    RUNTIME,
    "threadcheck",
    "threadcheck_harness",
    "threadcheck_history",
    "threadcheck_lin",
    "threadcheck_platform",
    "threadcheck_process",
    "threadcheck_scheduler",
    "threadcheck_search",
    "threadcheck_stm",
];

/// Dependencies that only generate scenarios or write reports, and hold no structure that threads share.
const SUPPORT_LIBRARIES: &[&str] = &[
    "proptest",
    "rand",
    "rand_core",
    "rand_chacha",
    "rand_pcg",
    "rand_xorshift",
    "rand_xoshiro",
    "chacha20",
    "ppv_lite86",
    "regex_syntax",
    "tracing_core",
    "unicode_width",
    "anstyle",
    "backtrace",
    "addr2line",
    "gimli",
    "object",
    "rustc_demangle",
];

/// The arguments that cargo gave to rustc or rustdoc.
pub(super) struct Compilation(pub(super) Vec<String>);

impl Compilation {
    /// The last value of a long option, in either spelling.
    pub(super) fn option(&self, name: &str) -> Option<&str> {
        self.0.iter().enumerate().rev().find_map(|(index, argument)| {
            match argument.strip_prefix(name)? {
                "" => self.0.get(index + 1).map(String::as_str),
                joined => joined.strip_prefix('='),
            }
        })
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|argument| argument == flag)
    }

    pub(super) fn has_cfg(&self, cfg: &str) -> bool {
        self.has(&format!("--cfg={cfg}")) || self.0.windows(2).any(|pair| pair == ["--cfg", cfg])
    }

    /// The last value of a `-C` option.
    pub(super) fn codegen_option(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .rev()
            .find_map(|word| word.trim_start_matches("-C").strip_prefix(name)?.strip_prefix('='))
    }

    fn has_line_tables(&self) -> bool {
        matches!(self.codegen_option("debuginfo"), Some("1" | "2" | "limited" | "full"))
    }

    pub(super) fn target(&self) -> Option<Target<'_>> {
        self.option("--target").map(Target)
    }

    pub(super) fn is_library(&self) -> bool {
        matches!(self.option("--crate-type"), Some("lib" | "rlib"))
    }

    fn instrumentation(&self) -> Vec<&'static str> {
        let level =
            self.codegen_option("opt-level").unwrap_or(if self.has("-O") { "3" } else { "0" });
        let mut flags = match level {
            // The level is given again, in case the user raised it in a spelling that we do not know.
            "0" => [&["-Copt-level=0"], UNOPTIMISED_PASSES, INSTRUMENTATION].concat(),
            _ => [OPTIMISED_PASSES, INSTRUMENTATION].concat(),
        };
        if self.target().is_some_and(Target::is_aarch64) {
            flags.extend(AARCH64);
            // Their default follows the level.
            let is_unchecked = level != "0" && self.codegen_option("debug-assertions").is_none();
            flags.extend(is_unchecked.then_some("-Cdebug-assertions=no"));
        } else if self.target().is_some_and(Target::is_msvc) {
            flags.extend(MSVC);
        }
        flags
    }

    fn treatment(&self) -> Treatment {
        if self.target().is_none() {
            return Treatment::Host;
        }
        let name = self.option("--crate-name").unwrap_or_default();
        // Cargo caps the lints of all but path dependencies. A local copy of `rand` may well be what is being tested.
        let is_downloaded = self.option("--cap-lints").is_some();
        // Under `-Zbuild-std`, std stays as it would be if it came precompiled.
        let is_of_std = self.0.iter().any(|it| it.ends_with("force-unstable-if-unmarked"));
        let is_known =
            OWN_LIBRARIES.contains(&name) || is_downloaded && SUPPORT_LIBRARIES.contains(&name);
        if is_of_std || (self.is_library() && is_known) {
            Treatment::Machinery
        } else if name == RUNTIME && self.has("--test") {
            Treatment::RuntimeUnitTests
        } else {
            Treatment::Instrumented
        }
    }

    pub(super) fn is_instrumented(&self) -> bool {
        self.treatment() == Treatment::Instrumented
    }

    pub(super) fn rustc_flags(&self, tools: &Path) -> Vec<OsString> {
        let mut flags = match self.treatment() {
            Treatment::Host => return self.known_cfg().into_iter().collect(),
            Treatment::Machinery => [&[OPTIMISED], UNCHECKED].concat(),
            Treatment::RuntimeUnitTests => vec!["-Clto=off"],
            Treatment::Instrumented => self.instrumentation(),
        };
        if !self.has_line_tables() {
            flags.push(LINE_TABLES);
        }
        self.with_shared_flags(flags, tools)
    }

    /// Rustdoc compiles doctests without the rustc wrapper, and hands these flags on to rustc.
    pub(super) fn rustdoc_flags(&self, tools: &Path) -> Vec<OsString> {
        match self.treatment() {
            Treatment::Host => self.known_cfg().into_iter().collect(),
            _ => {
                self.with_shared_flags([self.instrumentation(), vec![LINE_TABLES]].concat(), tools)
            }
        }
    }

    fn with_shared_flags(&self, mut flags: Vec<&str>, tools: &Path) -> Vec<OsString> {
        flags.extend(CFGS.iter().chain(EVERY_TARGET_CRATE));
        let mut link = OsString::from("-Clink-arg=");
        link.extend(self.target().map(|it| fallback_hooks(tools, it).into_os_string()));
        flags.into_iter().map(OsString::from).chain(self.known_cfg()).chain([link]).collect()
    }

    /// Keeps `cfg(threadcheck)` from drawing a warning. On its own, the flag would switch the checking on.
    fn known_cfg(&self) -> Option<OsString> {
        self.option("--check-cfg").map(|_| "--check-cfg=cfg(threadcheck)".into())
    }
}

#[derive(Debug, PartialEq)]
enum Treatment {
    /// A build script, a proc macro or one of their dependencies.
    Host,
    /// It drives the code under test, so it should be fast and add no points.
    Machinery,
    /// They define the hooks, which would call themselves.
    RuntimeUnitTests,
    Instrumented,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compilation(line: &str) -> Compilation {
        Compilation(line.split(' ').map(String::from).collect())
    }

    #[test]
    fn crates_are_told_apart() {
        for (line, expected) in [
            ("--crate-name build_script_build --crate-type bin", Treatment::Host),
            ("--crate-name proptest --crate-type lib --cap-lints allow", Treatment::Host),
            ("--crate-name threadcheck_lin --crate-type lib --target t", Treatment::Machinery),
            ("--crate-name threadcheck_lin --test --target t", Treatment::Instrumented),
            ("--crate-name threadcheck_runtime --test --target t", Treatment::RuntimeUnitTests),
            (
                "--crate-name rand --crate-type lib --target=t --cap-lints allow",
                Treatment::Machinery,
            ),
            ("--crate-name rand --crate-type lib --target t", Treatment::Instrumented),
            ("--crate-name core --target t -Z force-unstable-if-unmarked", Treatment::Machinery),
            (
                "--crate-name parking_lot --crate-type lib --target t --cap-lints allow",
                Treatment::Instrumented,
            ),
        ] {
            assert_eq!(compilation(line).treatment(), expected, "{line}");
        }
    }

    #[test]
    fn a_lower_level_for_aarch64_brings_no_assertions() {
        let switches_off = |options| {
            let line = format!("--target aarch64-apple-darwin {options}");
            compilation(&line).instrumentation().contains(&"-Cdebug-assertions=no")
        };
        assert!(switches_off("-C opt-level=3"));
        assert!(!switches_off("-C opt-level=3 -C debug-assertions=on"));
        assert!(!switches_off("-C debuginfo=2"));
    }

    #[test]
    fn fuller_debug_information_is_kept() {
        let adds_line_tables =
            |line| compilation(line).rustc_flags(Path::new("tools")).contains(&LINE_TABLES.into());
        assert!(adds_line_tables("--target t"));
        assert!(adds_line_tables("--target t -C debuginfo=2 -Cdebuginfo=0"));
        assert!(!adds_line_tables("--target t -C debuginfo=2"));
    }
}
