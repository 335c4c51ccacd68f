//! The compiler that cargo will use, for the few files that we compile ourselves.

use super::recipe::Compilation;
use super::target::Target;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Hash)]
pub(crate) struct Compiler {
    program: PathBuf,
    /// The output of `rustc -vV`.
    description: String,
    target: String,
    /// Where std is, if cargo has built one.
    std_arguments: Vec<String>,
}

impl Compiler {
    /// With no target, it compiles for its own machine.
    pub(crate) fn new(program: PathBuf, target: Option<String>) -> Result<Self> {
        let description = output_of(Command::new(&program).arg("-vV"))?;
        let mut compiler =
            Self { program, description, target: String::new(), std_arguments: Vec::new() };
        compiler.target = target.unwrap_or_else(|| compiler.field("host").to_owned());
        Ok(compiler)
    }

    /// The one of a compilation under `-Zbuild-std`, with the same std.
    pub(super) fn of(program: PathBuf, compilation: &Compilation) -> Result<Self> {
        let is_wanted = |pair: &&[String]| {
            pair[0] == "-L" || (pair[0] == "--extern" && pair[1].contains("noprelude"))
        };
        let pairs = compilation.0.windows(2).filter(is_wanted).flatten().cloned();
        let std_arguments = pairs.chain(["-Zunstable-options".to_owned()]).collect();
        Ok(Self {
            std_arguments,
            ..Self::new(program, compilation.option("--target").map(String::from))?
        })
    }

    fn field(&self, name: &str) -> &str {
        let value =
            self.description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or("unknown")
    }

    pub(crate) fn target(&self) -> Target<'_> {
        Target(&self.target)
    }

    /// Whether its programs are for another platform than its own.
    pub(crate) fn is_cross(&self) -> bool {
        self.target != self.field("host")
    }

    /// Such as `rustc 1.95.0 (LLVM 22.1.2)`.
    pub(crate) fn version(&self) -> String {
        format!("rustc {} (LLVM {})", self.field("release"), self.field("LLVM version"))
    }

    /// The 95 of 1.95.0.
    pub(crate) fn minor_version(&self) -> Option<u32> {
        self.field("release").split('.').nth(1)?.parse().ok()
    }

    /// The path that `--print` gives for a name.
    pub(super) fn path(&self, name: &str) -> Result<PathBuf> {
        let mut command = Command::new(&self.program);
        Ok(output_of(command.args(["--target", &self.target, "--print", name]))?.trim_end().into())
    }

    /// Starts a command that compiles `source` to `output`, which also names the source file.
    pub(super) fn compile(&self, source: &str, output: &Path) -> Result<Command> {
        let file = output.with_extension("rs");
        fs::write(&file, source).with_context(|| format!("cannot write {}", file.display()))?;
        let mut command = Command::new(&self.program);
        command.arg(file).args(["--edition=2024", "-Ccodegen-units=1", "--target", &self.target]);
        command.args(&self.std_arguments).arg("-o").arg(output);
        Ok(command)
    }
}

pub(super) fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({})\n{}", output.status, errors.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
