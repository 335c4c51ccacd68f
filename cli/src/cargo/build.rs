//! Sets cargo up for an instrumented build.

use super::arguments::CargoArguments;
use super::configuration;
use crate::instrument::library;
use crate::instrument::shim::{INNER_RUSTDOC, INNER_WRAPPER};
use crate::instrument::tools::{
    self, Compiler, RUNNER_SHIM, RUSTC_SHIM, RUSTDOC_SHIM, SUPPORTED_TARGET,
};
use anyhow::{Context, Result, ensure};
use cargo_config2::Config;
use serde::Deserialize;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

/// The first cargo that may keep intermediate files outside the target folder.
const BUILD_DIR_SINCE: u32 = 91;

pub(crate) struct InstrumentedBuild {
    /// A target folder of our own, inside the user's, so that neither build invalidates the other.
    pub(crate) target_dir: PathBuf,
    tools: PathBuf,
    compiler: Compiler,
    /// For `--config`.
    settings: Vec<String>,
    /// The user's own rustc wrapper and rustdoc.
    inner_tools: [Option<PathBuf>; 2],
}

impl InstrumentedBuild {
    pub(crate) fn prepare(arguments: &CargoArguments) -> Result<Self> {
        let config = configuration::load(&arguments.configs)?;
        let linker = config.linker(SUPPORTED_TARGET).ok().flatten();
        let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        let compiler = Compiler::new(rustc, linker)?;
        check_platforms(arguments, &config, &compiler)?;
        let target_dir = ordinary_target_dir(arguments)?.join("threadcheck");
        let tools = tools::prepare(&target_dir.join("tools"), &compiler)?;
        let mut settings = vec![
            setting("build.rustc-wrapper", &tools.join(RUSTC_SHIM))?,
            setting("build.rustdoc", &tools.join(RUSTDOC_SHIM))?,
        ];
        if compiler.minor_version().is_some_and(|minor| minor >= BUILD_DIR_SINCE) {
            settings.push(setting("build.build-dir", &target_dir)?);
        }
        let inner_tools = [config.build.rustc_wrapper, config.build.rustdoc];
        Ok(Self { target_dir, tools, compiler, settings, inner_tools })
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
        command.args(["--target", SUPPORTED_TARGET, "--target-dir"]).arg(&self.target_dir);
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
        let (key, shim) =
            (format!("target.{SUPPORTED_TARGET}.runner"), self.tools.join(RUNNER_SHIM));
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

fn check_platforms(arguments: &CargoArguments, config: &Config, compiler: &Compiler) -> Result<()> {
    let targets: Vec<_> = match &arguments.targets[..] {
        [] => config.build.target.iter().flatten().map(|target| target.triple().into()).collect(),
        given => given.iter().map(|target| target.to_string_lossy()).collect(),
    };
    for platform in targets.into_iter().chain([compiler.host().into()]) {
        ensure!(
            platform == SUPPORTED_TARGET || platform == "host-tuple",
            "instrumentation works only on {SUPPORTED_TARGET}, not on {platform}; \
             plain `cargo test` runs the same tests with fewer points"
        );
    }
    Ok(())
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
