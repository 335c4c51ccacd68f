//! Builds the test programs and lists their tests, so that each can run in a process of its own.

mod program;

use crate::cargo::{self, CargoArguments, InstrumentedBuild};
use crate::instrument::launch::Launch;
use anyhow::{Result, ensure};
use program::CargoArtifact;
pub(crate) use program::TestProgram;
use serde::de::DeserializeOwned;
use std::process::Command;
use std::rc::Rc;

/// The options with which a user chooses among a package's targets.
const TARGET_OPTIONS: [&str; 10] = [
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--tests",
    "--example",
    "--examples",
    "--bench",
    "--benches",
    "--all-targets",
];

pub(crate) struct SuiteTest {
    pub(crate) program: Rc<TestProgram>,
    /// Its name within the program; none if the program has a `main` of its own.
    pub(crate) path: Option<String>,
    pub(crate) is_marked_ignored: bool,
    /// Whether it is, and the arguments do not ask for such tests.
    pub(crate) is_ignored: bool,
}

impl SuiteTest {
    /// It is the same on every machine.
    pub(crate) fn name(&self) -> String {
        Vec::from_iter([&self.program.name].into_iter().chain(&self.path).cloned()).join(" ")
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = self.program.command();
        if let Some(path) = &self.path {
            command.args([path, "--exact", "--include-ignored", "--nocapture", "--test-threads=1"]);
        }
        command
    }
}

/// Builds the programs that the arguments select. Doctests are none.
pub(crate) fn build(
    build: &InstrumentedBuild,
    arguments: &CargoArguments,
) -> Result<Vec<TestProgram>> {
    ensure!(!arguments.has("--doc"), "doctests cannot be run one by one");
    let cargo_test = |format| {
        let mut command = build.command(&["test"], arguments);
        command.args(&arguments.others).arg(format);
        command
    };
    let mut command = cargo_test("--message-format=json-render-diagnostics");
    cargo::output_of(command.arg("--no-run"), "the tests could not be built")?;
    let mut command = cargo_test("--message-format=json");
    // This leaves out doctests. The build had to include the examples, which tests may run.
    command.args((!TARGET_OPTIONS.iter().any(|it| arguments.has(it))).then_some("--tests"));
    let output = build.launches(&mut command)?;
    let artifacts = Vec::from_iter(messages::<CargoArtifact>(&output));
    let program = |mut launch: Launch| {
        launch.runner.clone_from(&build.runner);
        let artifact = artifacts.iter().find(|it| it.executable == launch.program)?;
        Some(TestProgram::new(artifact, launch))
    };
    let mut programs = messages(&output).filter_map(program).collect::<Result<Vec<_>>>()?;
    programs.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(programs)
}

/// Those lines of cargo's output that have the fields of a `T`.
fn messages<T: DeserializeOwned>(output: &[u8]) -> impl Iterator<Item = T> {
    output.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice)
}

/// The tests of a program that the arguments select. It is run to list them, if it `may_list`.
pub(crate) fn tests(
    program: TestProgram,
    arguments: &CargoArguments,
    may_list: bool,
) -> Result<Vec<SuiteTest>> {
    let filters = [&arguments.operands, arguments.trailing.get(1..).unwrap_or_default()].concat();
    let program = Rc::new(program);
    let Some(paths) = may_list.then(|| program.list(&filters)).transpose()?.flatten() else {
        return Ok(vec![SuiteTest {
            program,
            path: None,
            is_marked_ignored: false,
            is_ignored: false,
        }]);
    };
    let wants_ignored = filters.iter().any(|it| it == "--ignored" || it == "--include-ignored");
    let ignored = program.list(&["--ignored".into()])?.unwrap_or_default();
    let test = |path| SuiteTest {
        program: Rc::clone(&program),
        is_marked_ignored: ignored.contains(&path),
        is_ignored: ignored.contains(&path) && !wants_ignored,
        path: Some(path),
    };
    Ok(paths.into_iter().map(test).collect())
}
