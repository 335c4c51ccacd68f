//! `cargo threadcheck doctor`: builds the library's self-test as a user's test would be built, and runs it.

use crate::cargo::{CargoArguments, InstrumentedBuild, compiler_for};
use crate::instrument::{library, probe};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::process::ExitCode;
use threadcheck_process::{exit, foreground};

const MAIN: &str = include_str!("../embedded/doctor.rs");
const MANIFEST: &str = r#"[package]
name = "doctor"
edition = "2024"

[dependencies]
threadcheck-runtime.path = "../runtime"
"#;

/// Try each of threadcheck's hooks on this machine, and say what is seen
#[derive(clap::Args)]
pub(crate) struct DoctorOptions {
    /// Check another platform, with the linker and the runner that cargo has for it
    #[arg(long, value_name = "TRIPLE")]
    target: Option<OsString>,
    /// Override a setting of cargo's
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    config: Vec<OsString>,
}

pub(crate) fn run(options: DoctorOptions) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let package = folder.path().join("internal/doctor");
    let arguments = CargoArguments {
        manifest_path: Some(package.join("Cargo.toml")),
        target_dir: Some(folder.path().join("target")),
        targets: options.target.into_iter().collect(),
        configs: options.config,
        ..CargoArguments::default()
    };
    let (compiler, _) = compiler_for(&arguments)?;
    let target = compiler.target();
    println!(
        "threadcheck {} for {}, with {}.",
        env!("CARGO_PKG_VERSION"),
        target.0,
        compiler.version()
    );

    library::write_sources(folder.path(), target)?;
    fs::create_dir_all(package.join("src"))?;
    let files = [
        ("Cargo.toml", MANIFEST),
        ("src/main.rs", MAIN),
        ("src/atomic_operations.rs", probe::OPERATIONS),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(package.join(name), text))?;

    let mut command = if target.can_be_instrumented() {
        InstrumentedBuild::prepare(&arguments)?.command(&["run"], &arguments)
    } else {
        let mut command = arguments.command(&["run", "--target", target.0]);
        command.arg("--target-dir").arg(folder.path().join("target"));
        command
    };
    eprintln!("   Compiling the self-test");
    command.arg("--quiet");
    Ok(exit::code(foreground::run(command)?))
}
