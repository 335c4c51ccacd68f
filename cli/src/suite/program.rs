//! One test program.

use crate::cargo::PROTOCOL;
use crate::instrument::launch::Launch;
use anyhow::{Context, Result, ensure};
use memchr::memmem;
use serde::Deserialize;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Cargo's message `compiler-artifact`, where it names an executable.
#[derive(Deserialize)]
pub(super) struct CargoArtifact {
    package_id: String,
    target: CargoTarget,
    pub(super) executable: PathBuf,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
}

impl CargoArtifact {
    /// An id is `URL#NAME@VERSION`, or `URL#VERSION` if the URL ends with the name.
    fn package(&self) -> &str {
        let (url, fragment) = self.package_id.rsplit_once('#').unwrap_or((&self.package_id, ""));
        let end_of_url = url.rsplit('/').next().unwrap_or(url);
        fragment.split_once('@').map_or(end_of_url, |(name, _)| name)
    }
}

pub(crate) struct TestProgram {
    /// `PACKAGE` for a library's tests, `PACKAGE::NAME` for an integration test, else
    /// `PACKAGE::KIND/NAME`, as in nextest.
    pub(crate) name: String,
    /// Whether it has Rust's own test harness.
    pub(crate) has_harness: bool,
    /// Whether threadcheck is in it, as a dependency or because it was linked in.
    pub(crate) has_library: bool,
    launch: Launch,
}

impl TestProgram {
    pub(super) fn new(artifact: &CargoArtifact, launch: Launch) -> Result<Self> {
        let (package, target) = (artifact.package(), &artifact.target.name);
        let kind = artifact.target.kind.first().map_or("", String::as_str);
        let name = match kind {
            "test" => format!("{package}::{target}"),
            "bin" | "example" | "bench" => format!("{package}::{kind}/{target}"),
            _ => package.to_owned(),
        };
        let bytes = fs::read(&launch.program)
            .with_context(|| format!("cannot read {}", launch.program.display()))?;
        let holds = |text: &str| memmem::find(&bytes, text.as_bytes()).is_some();
        // A proc macro's tests are built for the compiler to run, with no instrumentation.
        let has_library = kind != "proc-macro" && holds("THREADCHECK_SOAK_JOURNAL");
        Ok(Self { name, has_harness: holds("test_main_static"), has_library, launch })
    }

    /// Starts the program as cargo would.
    pub(super) fn command(&self) -> Command {
        let mut command = self.launch.command();
        command.env(PROTOCOL.0, PROTOCOL.1);
        command
    }

    /// The tests that `filters` select, or `None` if the program has no harness that lists them.
    pub(super) fn list(&self, filters: &[OsString]) -> Result<Option<Vec<String>>> {
        let mut command = self.command();
        // A `main` of the user's ignores the arguments, and searches.
        command.arg("--list").args(filters).env("THREADCHECK_TIME", "1ms").stdin(Stdio::null());
        let cannot_list = || format!("cannot list the tests of {}", self.name);
        let output = command.output().with_context(cannot_list)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(!complaint.starts_with("error: "), "{}: {}", cannot_list(), complaint.trim_end());
        let text = String::from_utf8_lossy(&output.stdout);
        let names: Vec<_> =
            text.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect();
        Ok((!names.is_empty() || self.has_harness || text.contains("0 tests, ")).then_some(names))
    }
}
