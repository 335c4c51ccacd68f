//! Builds the test programs and lists their tests.

use super::journal;
use crate::cargo::arguments::Arguments;
use crate::cargo::build::InstrumentedBuild;
use crate::cargo::{self, PROTOCOL};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::{env, fs};

pub(super) struct Test {
    program: Rc<Program>,
    /// Its name within the program; none if the program has a `main` of its own.
    path: Option<String>,
}

impl Test {
    /// A name that is the same on every machine.
    pub(super) fn name(&self) -> String {
        match &self.path {
            Some(path) => format!("{} {path}", self.program.name),
            None => self.program.name.clone(),
        }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = self.program.command();
        if let Some(path) = &self.path {
            command.args([path, "--exact", "--include-ignored", "--nocapture"]);
        }
        command
    }
}

struct Program {
    name: String,
    executable: PathBuf,
    package: String,
    package_folder: PathBuf,
    library_path: OsString,
}

impl Program {
    /// Starts the program as cargo would.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.current_dir(&self.package_folder).env("CARGO_MANIFEST_DIR", &self.package_folder);
        command.env("CARGO_PKG_NAME", &self.package);
        command.env("LD_LIBRARY_PATH", &self.library_path).env(PROTOCOL.0, PROTOCOL.1);
        command
    }

    /// Only the harness knows the name of the journal's variable.
    fn can_search(&self) -> Result<bool> {
        let bytes = fs::read(&self.executable)
            .with_context(|| format!("cannot read {}", self.executable.display()))?;
        Ok(memchr::memmem::find(&bytes, journal::VARIABLE.as_bytes()).is_some())
    }

    /// The tests that `filters` select, or none if the program does not use a test harness that can list them.
    fn list(&self, filters: &[OsString]) -> Result<Option<Vec<String>>> {
        let mut command = self.command();
        // A `main` of the user's ignores the arguments, and searches.
        command.arg("--list").args(filters).env("THREADCHECK_TIME", "1ms").stdin(Stdio::null());
        let output = command
            .output()
            .with_context(|| format!("cannot run {}", self.executable.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            !complaint.starts_with("error: "),
            "cannot list the tests of {}: {}",
            self.name,
            complaint.trim_end()
        );
        let text = String::from_utf8_lossy(&output.stdout);
        let names: Vec<_> =
            text.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect();
        Ok((!names.is_empty() || text.contains("0 tests, ")).then_some(names))
    }

    fn tests(self, filters: &[OsString]) -> Result<Vec<Test>> {
        let program = Rc::new(self);
        let Some(mut paths) = program.list(filters)? else {
            return Ok(vec![Test { program, path: None }]);
        };
        if !filters.iter().any(|filter| filter == "--ignored" || filter == "--include-ignored") {
            let ignored = program.list(&["--ignored".into()])?.unwrap_or_default();
            paths.retain(|path| !ignored.contains(path));
        }
        Ok(paths
            .into_iter()
            .map(|path| Test { program: program.clone(), path: Some(path) })
            .collect())
    }
}

/// A line of cargo's JSON output.
#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact {
        package_id: String,
        manifest_path: PathBuf,
        target: Target,
        profile: Profile,
        executable: Option<PathBuf>,
    },
    BuildScriptExecuted {
        linked_paths: Vec<String>,
    },
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

pub(super) fn build(build: &InstrumentedBuild, arguments: &Arguments) -> Result<Vec<Test>> {
    let mut command = cargo::command();
    command
        .args(["test", "--no-run", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit());
    build.configure(&mut command, arguments)?;
    let output = command.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the tests could not be built");

    let after_dashes = arguments.trailing.iter().skip(1).cloned();
    let filters: Vec<_> = arguments.operands().into_iter().chain(after_dashes).collect();
    let mut tests = Vec::new();
    for program in programs(&output.stdout, &build.target_dir)? {
        if program.can_search()? {
            tests.extend(program.tests(&filters)?);
        }
    }
    ensure!(
        !tests.is_empty(),
        "there is nothing to soak: no selected test is in a program that uses threadcheck"
    );
    tests.sort_by_key(Test::name);
    Ok(tests)
}

fn programs(messages: &[u8], target_dir: &Path) -> Result<Vec<Program>> {
    let mut libraries = Vec::new();
    let mut programs = Vec::new();
    for message in
        messages.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
    {
        match message {
            Message::BuildScriptExecuted { linked_paths } => {
                let folders = linked_paths
                    .iter()
                    .map(|path| path.split_once('=').map_or(&**path, |(_, folder)| folder));
                libraries.extend(
                    folders.map(PathBuf::from).filter(|folder| folder.starts_with(target_dir)),
                );
            }
            Message::CompilerArtifact {
                package_id,
                manifest_path,
                target,
                profile,
                executable: Some(executable),
            } if profile.test && target.kind != ["proc-macro"] => {
                let inherited = env::var_os("LD_LIBRARY_PATH");
                let own = libraries.iter().cloned().chain(executable.parent().map(Path::to_owned));
                let package = package_name(&package_id);
                programs.push(Program {
                    name: program_name(package, &target),
                    package: package.to_owned(),
                    library_path: env::join_paths(
                        own.chain(inherited.iter().flat_map(env::split_paths)),
                    )?,
                    package_folder: manifest_path.with_file_name(""),
                    executable,
                });
            }
            Message::CompilerArtifact { .. } => {}
        }
    }
    Ok(programs)
}

/// `PACKAGE` for a library's tests, `PACKAGE::NAME` for an integration test, else `PACKAGE::KIND/NAME`, as in nextest.
fn program_name(package: &str, target: &Target) -> String {
    match target.kind.first().map(String::as_str) {
        Some("test") => format!("{package}::{}", target.name),
        Some(kind @ ("bin" | "example" | "bench")) => format!("{package}::{kind}/{}", target.name),
        _ => package.to_owned(),
    }
}

/// An id is `URL#NAME@VERSION`, or `URL#VERSION` if the URL ends with the name.
fn package_name(id: &str) -> &str {
    let (url, fragment) = id.rsplit_once('#').unwrap_or((id, ""));
    fragment.split_once('@').map_or_else(|| url.rsplit('/').next().unwrap_or(url), |(name, _)| name)
}
