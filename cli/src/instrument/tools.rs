//! The folder that holds the shims and the fallback hooks, made once for each recipe and compiler.

use super::overlay;
use super::recipe::{self, Compilation};
use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use threadcheck_process::link_program;

pub(crate) const RUSTC_SHIM: &str = "threadcheck-rustc";
pub(crate) const RUSTDOC_SHIM: &str = "threadcheck-rustdoc";
pub(crate) const RUNNER_SHIM: &str = "threadcheck-runner";
pub(super) const FALLBACK_OBJECT: &str = "fallback_hooks.o";
const FILES: [&str; 4] = [FALLBACK_OBJECT, RUSTC_SHIM, RUSTDOC_SHIM, RUNNER_SHIM];

/// The one platform on which the hooks are defined.
pub(crate) const SUPPORTED_TARGET: &str = "x86_64-unknown-linux-gnu";

const HOOK_PROBE: &str = include_str!("../../embedded/hook_probe.rs");

/// The compiler that cargo will use.
pub(crate) struct Compiler {
    program: PathBuf,
    linker: Option<PathBuf>,
    /// The output of `rustc -vV`.
    description: String,
}

impl Compiler {
    pub(crate) fn new(program: PathBuf, linker: Option<PathBuf>) -> Result<Self> {
        let description = output_of(Command::new(&program).arg("-vV"))?;
        Ok(Self { program, linker, description })
    }

    fn field(&self, name: &str) -> &str {
        let value =
            self.description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or("unknown")
    }

    pub(crate) fn host(&self) -> &str {
        self.field("host")
    }

    /// The 95 of 1.95.0.
    pub(crate) fn minor_version(&self) -> Option<u32> {
        self.field("release").split('.').nth(1)?.parse().ok()
    }

    pub(super) fn command(&self) -> Command {
        Command::new(&self.program)
    }

    /// Starts a command that compiles `source` to `output`, which also names the source file.
    pub(super) fn compile(&self, source: &str, output: &Path) -> Result<Command> {
        let file = output.with_extension("rs");
        fs::write(&file, source).with_context(|| format!("cannot write {}", file.display()))?;
        let mut command = self.command();
        command.arg(file).args(["--edition=2024", "-Ccodegen-units=1", "-o"]).arg(output);
        command.args(self.linker.iter().map(|linker| format!("-Clinker={}", linker.display())));
        Ok(command)
    }
}

/// Changes whenever the flags, the fallback hooks or the overlays do.
pub(super) fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    (recipe::DEFINITION, overlay::DEFINITION).hash(&mut hasher);
    hasher.finish()
}

/// Finds or makes the folder under `parent`. It exists only for a compiler whose hooks were seen to
/// fire.
pub(crate) fn prepare(parent: &Path, compiler: &Compiler) -> Result<PathBuf> {
    let this_program = env::current_exe().context("cannot find the path of cargo-threadcheck")?;
    let mut hasher = DefaultHasher::new();
    (fingerprint(), &compiler.program, &compiler.description, &this_program).hash(&mut hasher);
    let folder = parent.join(format!("{:016x}", hasher.finish()));
    if FILES.iter().all(|name| folder.join(name).exists()) {
        return Ok(folder);
    }

    let cannot_write = || format!("cannot write to {}", parent.display());
    fs::create_dir_all(parent).with_context(cannot_write)?;
    let draft = tempfile::tempdir_in(parent).with_context(cannot_write)?;
    let object = draft.path().join(FALLBACK_OBJECT);
    let mut build = compiler.compile(recipe::FALLBACK_HOOKS, &object)?;
    output_of(build.args(["--crate-type=lib", "--emit=obj", "-Copt-level=2", "-Cpanic=abort"]))?;
    check_that_hooks_fire(compiler, &object).with_context(|| {
        let (rustc, llvm) = (compiler.field("release"), compiler.field("LLVM version"));
        format!(
            "instrumentation does not work with rustc {rustc} (LLVM {llvm}), so no test was run; \
             try another toolchain, or plain `cargo test`"
        )
    })?;
    for shim in [RUSTC_SHIM, RUSTDOC_SHIM, RUNNER_SHIM] {
        link_program(&this_program, &draft.path().join(shim))
            .context("cannot make a link to cargo-threadcheck")?;
    }

    // Each file moves on its own, so that this also mends a folder that a cache restored only in part.
    fs::create_dir_all(&folder).with_context(cannot_write)?;
    for name in FILES {
        fs::rename(draft.path().join(name), folder.join(name)).with_context(cannot_write)?;
    }
    Ok(folder)
}

/// The flags are LLVM's, and Rust does not promise that they keep their meaning.
fn check_that_hooks_fire(compiler: &Compiler, fallback_hooks: &Path) -> Result<()> {
    let probe = fallback_hooks.with_file_name("hook_probe");
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let flags = Compilation(vec![format!("--target={SUPPORTED_TARGET}"), level.into()])
            .rustc_flags(fallback_hooks);
        output_of(compiler.compile(HOOK_PROBE, &probe)?.arg(level).args(flags))?;
        let complaints = output_of(&mut Command::new(&probe))?;
        ensure!(complaints.is_empty(), "with {level}, {}", complaints.trim_end());
    }
    Ok(())
}

pub(super) fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({})\n{}", output.status, errors.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
