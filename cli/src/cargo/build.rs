//! Sets cargo up for an instrumented build.

use super::arguments::CargoArguments;
use super::configuration;
use crate::instrument::compiler::Compiler;
use crate::instrument::library;
use crate::instrument::shim::{INNER_RUSTDOC, INNER_WRAPPER};
use crate::instrument::tools::{self, RUNNER_SHIM, RUSTC_SHIM, RUSTDOC_SHIM};
use anyhow::{Context, Result, ensure};
use cargo_config2::Config;
use serde::Deserialize;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

/// The first cargo that may keep intermediate files outside the target folder.
const BUILD_DIR_SINCE: u32 = 91;

pub(crate) struct InstrumentedBuild {
    /// A target folder of our own, inside the user's, so that neither build invalidates the other.
    pub(crate) target_dir: PathBuf,
    tools: PathBuf,
    compiler: Compiler,
    /// The words with which cargo starts a program for another platform.
    pub(crate) runner: Vec<OsString>,
    /// For `--config`.
    settings: Vec<String>,
    /// The user's own rustc wrapper and rustdoc.
    inner_tools: [Option<PathBuf>; 2],
}

impl InstrumentedBuild {
    pub(crate) fn prepare(arguments: &CargoArguments) -> Result<Self> {
        let (compiler, config) = compiler_for(arguments)?;
        compiler.target().check()?;
        let runner = match compiler.is_cross() {
            true => configuration::runner(&config, &arguments.configs, compiler.target().0)?,
            false => Vec::new(),
        };
        let target_dir = ordinary_target_dir(arguments)?.join("threadcheck");
        let tools = tools::prepare(&target_dir.join("tools"), &compiler)?;
        let mut settings = vec![
            setting("build.rustc-wrapper", &tools::shim(&tools, RUSTC_SHIM))?,
            setting("build.rustdoc", &tools::shim(&tools, RUSTDOC_SHIM))?,
        ];
        if compiler.minor_version().is_some_and(|minor| minor >= BUILD_DIR_SINCE) {
            settings.push(setting("build.build-dir", &target_dir)?);
        }
        let inner_tools = [config.build.rustc_wrapper, config.build.rustdoc];
        Ok(Self { target_dir, tools, compiler, runner, settings, inner_tools })
    }

    /// Has threadcheck's library linked into the workspace's tests.
    ///
    /// Cargo keeps what it builds for each wrapper of the workspace apart, and shares the dependencies. So
    /// the list of what to link poses as one, and the shim takes it off the command line.
    pub(crate) fn with_library(mut self) -> Result<Self> {
        let list = library::prepare(&self.target_dir.join("library"), &self.tools, &self.compiler)?;
        self.settings.push(setting("build.rustc-workspace-wrapper", &list)?);
        Ok(self)
    }

    /// It still lacks the user's [other arguments](CargoArguments::others).
    pub(crate) fn command(
        &self,
        subcommand: &[impl AsRef<OsStr>],
        arguments: &CargoArguments,
    ) -> Command {
        // These are options rather than variables, so that a cargo that a test runs does not inherit
        // them. With an explicit target, build scripts and proc macros are built apart, uninstrumented.
        let mut command = arguments.command(subcommand);
        command.args(["--target", self.compiler.target().0, "--target-dir"]).arg(&self.target_dir);
        command.args(self.settings.iter().flat_map(|setting| ["--config", setting]));
        let variables = [("RUSTC_WRAPPER", INNER_WRAPPER), ("RUSTDOC", INNER_RUSTDOC)];
        for ((theirs, ours), tool) in variables.into_iter().zip(&self.inner_tools) {
            command.env_remove(theirs).env_remove(ours).envs(tool.iter().map(|tool| (ours, tool)));
        }
        command
    }

    /// Runs a `cargo test` whose programs have been built, but with a shim in place of each, which prints
    /// its [`Launch`](crate::instrument::launch::Launch).
    pub(crate) fn launches(&self, command: &mut Command) -> Result<Vec<u8>> {
        let (key, shim) = (
            format!("target.{}.runner", self.compiler.target().0),
            tools::shim(&self.tools, RUNNER_SHIM),
        );
        let mut runner = setting(&key, &shim)?;
        // Cargo splits a text at its spaces, but will not let a list replace a text of the user's.
        if runner.contains(' ') {
            runner = runner.replacen('=', "=[", 1) + "]";
        }
        let output = command.args(["--config", &runner]).output().context("cannot run cargo")?;
        ensure!(
            output.status.success(),
            "cargo cannot start the tests\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output.stdout)
    }
}

/// Runs cargo, which prints its own errors.
pub(crate) fn output_of(command: &mut Command, if_it_fails: &str) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "{if_it_fails}");
    Ok(output.stdout)
}

/// The compiler and the target that cargo would use, and the rest of its configuration.
pub(crate) fn compiler_for(arguments: &CargoArguments) -> Result<(Compiler, Config)> {
    let config = configuration::load(&arguments.configs)?;
    let targets: Vec<String> = match &arguments.targets[..] {
        [] => config.build.target.iter().flatten().map(|target| target.triple().into()).collect(),
        given => given.iter().map(|target| target.display().to_string()).collect(),
    };
    let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
    let named = |name: &&String| *name != "host-tuple";
    let compiler = Compiler::new(rustc, targets.iter().find(named).cloned())?;
    let is_chosen = |name: &String| {
        if named(&name) { name == compiler.target().0 } else { !compiler.is_cross() }
    };
    ensure!(
        targets.iter().all(is_chosen),
        "threadcheck builds for one target at a time, not for {}",
        targets.join(" and ")
    );
    Ok((compiler, config))
}

fn setting(key: &str, path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("cargo needs the path {} to be UTF-8", path.display()))?;
    // A JSON string is also a TOML string.
    Ok(format!("{key}={}", serde_json::to_string(text)?))
}

fn ordinary_target_dir(arguments: &CargoArguments) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }

    if let Some(folder) = &arguments.target_dir {
        return Ok(path::absolute(folder)?);
    }
    let subcommand = ["metadata", "--no-deps", "--format-version=1", "--quiet"];
    let output = output_of(&mut arguments.command(&subcommand), "cargo cannot read this project")?;
    let metadata = serde_json::from_slice::<Metadata>(&output);
    Ok(metadata.context("cannot read `cargo metadata`")?.target_directory)
}
