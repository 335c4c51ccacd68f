//! Building and running the programs that measure.

use crate::samples::Sample;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Debug,
    Release,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Plain,
    Instrumented,
}

pub fn bench_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is in a folder")
}

/// `cargo`, or this checkout's `cargo threadcheck`.
pub fn cargo(build: Build) -> Command {
    let mut command = Command::new(env!("CARGO"));
    if build == Build::Instrumented {
        let manifest = bench_folder().join("../../Cargo.toml");
        command
            .args(["run", "-q", "-p", "cargo-threadcheck", "--manifest-path"])
            .arg(manifest)
            .arg("--");
    }
    command
}

/// The processor time of all the programs that this one has waited for.
pub fn children_cpu_seconds() -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string("/proc/self/stat").expect("this is Linux");
    let after_name = stat.rsplit_once(')').expect("the name is in brackets").1;
    let user_and_system = after_name.split_whitespace().skip(13).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().expect("a number")).sum::<f64>()
        / TICKS_A_SECOND
}

pub struct Program(PathBuf);

impl Program {
    /// Cargo's options may follow the package's name.
    pub fn build(package: &str, build: Build, profile: Profile) -> Self {
        let mut command = cargo(build);
        command.current_dir(bench_folder()).args(["run", "-q", "-p"]).args(package.split(' '));
        if profile == Profile::Release {
            command.arg("--release");
        }
        let output =
            command.args(["--", "path"]).stderr(Stdio::inherit()).output().expect("cargo starts");
        assert!(output.status.success(), "could not build `{package}`");
        Self(String::from_utf8(output.stdout).expect("the path is UTF-8").trim().into())
    }

    /// The tools are optimised in every profile, as threadcheck is, and the code under test is not.
    pub fn of_peers(profile: Profile) -> Self {
        Self::build(r#"peers --config=profile.dev.package."*".opt-level=3"#, Build::Plain, profile)
    }

    /// What it printed.
    pub fn text(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(&self.0);
        command.args(arguments).env_remove("RUST_BACKTRACE").env("THREADCHECK_LOGS", "off");
        let output = command.output().expect("it starts");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments:?} failed:\n{errors}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn sample(&self, arguments: &[&str]) -> Sample {
        Sample::parse(&self.text(arguments))
    }
}
