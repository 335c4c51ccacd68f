//! The start-up check that no atomic operation escapes the hooks.
//!
//! The flags are LLVM's, and Rust does not promise that they keep their meaning. So every operation is
//! compiled with them, and the result is read. Nothing is run, and so this works for any target.

use super::compiler::{Compiler, output_of};
use super::recipe::Compilation;
use anyhow::{Result, bail, ensure};
use std::fs;
use std::path::Path;

pub(crate) const OPERATIONS: &str = include_str!("../../embedded/atomic_operations.rs");

const HOOKS_OF_EACH_WIDTH: [&str; 10] = [
    "load",
    "store",
    "exchange",
    "compare_exchange_val",
    "fetch_add",
    "fetch_sub",
    "fetch_and",
    "fetch_or",
    "fetch_xor",
    "fetch_nand",
];

/// How LLVM writes an atomic instruction, or the intrinsics that it may turn one into.
const ATOMIC_INSTRUCTIONS: [&str; 7] = [
    "atomicrmw ",
    "cmpxchg ",
    "load atomic ",
    "store atomic ",
    "fence ",
    "@llvm.aarch64.ld",
    "@llvm.x86.atomic",
];

/// It leaves its files in `folder`.
pub(super) fn check_hooks(compiler: &Compiler, folder: &Path) -> Result<()> {
    let output = folder.join("probe.ll");
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let flags = Compilation(vec![format!("--target={}", compiler.target().0), level.into()])
            .rustc_flags(folder);
        let mut command = compiler.compile(OPERATIONS, &output)?;
        output_of(command.args(["--crate-type=lib", "--emit=llvm-ir", level]).args(flags))?;
        read_code(&fs::read_to_string(&output)?)
            .map_err(|error| error.context(format!("with {level}")))?;
    }
    Ok(())
}

fn read_code(code: &str) -> Result<()> {
    // An instruction is indented, and may give its result a name.
    let lines = code.lines().filter_map(|line| line.strip_prefix("  "));
    let instructions = Vec::from_iter(lines.map(|it| it.split_once(" = ").map_or(it, |it| it.1)));
    // Rust 1.88 leaves each load after its hook, with a result that nothing uses.
    let follows_hook = |at: usize| {
        instructions[at.saturating_sub(2)..at].iter().any(|it| it.contains("_load(ptr"))
    };
    let is_leftover =
        |&(at, it): &(usize, &&str)| it.starts_with("load atomic ") && follows_hook(at);
    let mut rest = instructions.iter().enumerate().filter(|it| !is_leftover(it)).map(|it| it.1);
    let is_atomic =
        |it: &str, word: &str| it.starts_with(word) || (word.starts_with('@') && it.contains(word));
    if let Some(it) = rest.find(|it| ATOMIC_INSTRUCTIONS.iter().any(|word| is_atomic(it, word))) {
        bail!("`{}` gets no hook", it.split(',').next().unwrap_or(it));
    }
    let atomics =
        [8, 16, 32, 64].map(|bits| HOOKS_OF_EACH_WIDTH.map(|name| format!("atomic{bits}_{name}")));
    for hook in atomics.as_flattened().iter().map(String::as_str).chain(["atomic_thread_fence"]) {
        let call = format!("@__tsan_{hook}(");
        ensure!(
            instructions.iter().any(|it| it.contains(&call)),
            "nothing calls the hook `{hook}`"
        );
    }
    // Inlining may have copied it to other functions.
    let functions = code.split("\ndefine ");
    let count = functions
        .map(|it| it.matches("call void @__tsan_volatile_write2(").count())
        .max()
        .unwrap_or(0);
    ensure!(count == 1, "a volatile write gets {count} hooks instead of one");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(without: &str, extra: &str) -> String {
        let atomics = [8, 16, 32, 64]
            .map(|bits| HOOKS_OF_EACH_WIDTH.map(|name| format!("atomic{bits}_{name}")));
        let hooks =
            [atomics.concat(), vec!["atomic_thread_fence".into(), "volatile_write2".into()]]
                .concat();
        let calls = hooks
            .iter()
            .filter(|it| *it != without)
            .map(|it| format!("  call void @__tsan_{it}(ptr %0)\n"));
        let code = format!("atomicrmw.start:\n{}{extra}\n", String::from_iter(calls));
        read_code(&code).err().map(|it| it.to_string()).unwrap_or_default()
    }

    #[test]
    fn what_escapes_is_named() {
        for (without, extra, expected) in [
            ("", "  br label %atomicrmw.start", ""),
            (
                "",
                "  %2 = atomicrmw umax ptr %0, i32 1 seq_cst",
                "`atomicrmw umax ptr %0` gets no hook",
            ),
            (
                "",
                "  %2 = call i64 @llvm.aarch64.ldaxr.p0(ptr %0)",
                "`call i64 @llvm.aarch64.ldaxr.p0(ptr %0)` gets no hook",
            ),
            ("", "  %2 = load atomic i8, ptr %0", "`load atomic i8` gets no hook"),
            ("", "  %1 = call i8 @__tsan_atomic8_load(ptr %0)\n  %2 = load atomic i8, ptr %0", ""),
            ("", "  fence seq_cst", "`fence seq_cst` gets no hook"),
            ("atomic16_fetch_nand", "", "nothing calls the hook `atomic16_fetch_nand`"),
            (
                "",
                "  call void @__tsan_volatile_write2(ptr %0)",
                "a volatile write gets 2 hooks instead of one",
            ),
        ] {
            assert_eq!(complaint(without, extra), expected);
        }
    }
}
