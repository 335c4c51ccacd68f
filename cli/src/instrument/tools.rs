//! The folder that holds the shims and the fallback hooks, made once for each recipe, compiler and target.

use super::compiler::{Compiler, output_of};
use super::{overlay, probe, recipe};
use anyhow::{Context, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};
use threadcheck_process::link_program;

pub(crate) const RUSTC_SHIM: &str = "threadcheck-rustc";
pub(crate) const RUSTDOC_SHIM: &str = "threadcheck-rustdoc";
pub(crate) const RUNNER_SHIM: &str = "threadcheck-runner";

/// Changes whenever the flags, the fallback hooks or the overlays do.
pub(super) fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    (recipe::DEFINITION, overlay::DEFINITION).hash(&mut hasher);
    hasher.finish()
}

/// The path of a shim.
pub(crate) fn shim(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension(env::consts::EXE_EXTENSION)
}

/// Finds or makes the folder under `parent`.
pub(crate) fn prepare(parent: &Path, compiler: &Compiler) -> Result<PathBuf> {
    let this_program = env::current_exe().context("cannot find the path of cargo-threadcheck")?;
    let mut hasher = DefaultHasher::new();
    // A shim may be a copy, which an upgrade would leave behind.
    (fingerprint(), env!("CARGO_PKG_VERSION"), compiler, &this_program).hash(&mut hasher);
    let folder = parent.join(format!("{:016x}", hasher.finish()));
    // Without an installed std, either cargo builds one, and the shim then does this, or it says what to install.
    if !recipe::fallback_hooks(&folder, compiler.target()).exists()
        && compiler.path("target-libdir")?.exists()
    {
        add_fallback_hooks(&folder, compiler)?;
    }
    for name in
        [RUSTC_SHIM, RUSTDOC_SHIM, RUNNER_SHIM].into_iter().filter(|it| !shim(&folder, it).exists())
    {
        add_file(&shim(&folder, name), |draft| {
            link_program(&this_program, draft).context("cannot make a link to cargo-threadcheck")
        })?;
    }
    Ok(folder)
}

/// Nothing can be linked without them, so they exist only for a compiler that has passed the check.
pub(super) fn add_fallback_hooks(folder: &Path, compiler: &Compiler) -> Result<()> {
    add_file(&recipe::fallback_hooks(folder, compiler.target()), |draft| {
        let kind = if compiler.target().is_windows() { "--emit=link" } else { "--emit=obj" };
        let mut build = compiler.compile(recipe::FALLBACK_HOOKS, draft)?;
        // They go last on the linker's command line, after the library that has those helpers.
        build.args(compiler.target().is_aarch64().then_some("-Ctarget-feature=-outline-atomics"));
        output_of(build.args(["--crate-type=lib", kind, "-Copt-level=2", "-Cpanic=abort"]))?;
        probe::check_hooks(compiler, &draft.with_file_name("")).with_context(|| {
            format!(
                "instrumentation does not work with {} for {}, so no test was run; \
                 try another toolchain, or plain `cargo test`",
                compiler.version(),
                compiler.target().0
            )
        })
    })
}

/// Has a file made in a folder of its own, and then moves it into place. Each file moves on its own, so that
/// this also mends a folder that a cache restored only in part.
fn add_file(file: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (folder, parent) = (file.with_file_name(""), file.with_file_name("").with_file_name(""));
    let cannot_write = || format!("cannot write to {}", parent.display());
    fs::create_dir_all(&parent).with_context(cannot_write)?;
    let scratch = tempfile::tempdir_in(&parent).with_context(cannot_write)?;
    let draft = scratch.path().join(file.file_name().unwrap_or_default());
    make(&draft)?;
    fs::create_dir_all(folder).and_then(|()| fs::rename(draft, file)).with_context(cannot_write)
}
