//! `cargo threadcheck test`, `nextest` and `run`: cargo's own commands, on an instrumented build.

mod arguments;
mod build;
mod configuration;
mod nextest;

pub(crate) use arguments::{CargoArguments, OptionsEnd};
pub(crate) use build::{InstrumentedBuild, compiler_for, output_of};

use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::process::{Command, ExitCode};
use threadcheck_process::{exit, foreground};

/// Tells the library that the command started it, and which version of their agreement the command follows.
pub(crate) const PROTOCOL: (&str, &str) = ("THREADCHECK_PROTOCOL", "2");

/// Cargo dies of Ctrl+C at once, while the tests are still reporting, so we stay to wait for them.
pub(crate) fn test(words: &[OsString]) -> Result<ExitCode> {
    let command = instrumented(&["test"], words, OptionsEnd::AtDashes)?;
    Ok(exit::code(foreground::run(command)?))
}

pub(crate) fn run(words: &[OsString]) -> Result<ExitCode> {
    let command = instrumented(&["run"], words, OptionsEnd::AtFirstOperand)?;
    Err(foreground::exec(command).into())
}

pub(crate) fn nextest(words: &[OsString]) -> Result<ExitCode> {
    let command = match nextest::building_command(words) {
        Some((name, rest)) => instrumented(&["nextest", name], &rest, OptionsEnd::AtDashes)?,
        None => CargoArguments::default().command(&[&["nextest".into()], words].concat()),
    };
    Err(foreground::exec(command).into())
}

fn instrumented(
    subcommand: &[impl AsRef<OsStr>],
    words: &[OsString],
    end: OptionsEnd,
) -> Result<Command> {
    let arguments = CargoArguments::parse(words, end)?;
    let makes_archive = subcommand.last().is_some_and(|name| name.as_ref() == "archive");
    let is_built =
        !makes_archive && (arguments.has("--archive-file") || arguments.has("--binaries-metadata"));
    let mut command = if is_built || arguments.has("--help") || arguments.has("-h") {
        arguments.command(subcommand)
    } else {
        InstrumentedBuild::prepare(&arguments)?.command(subcommand, &arguments)
    };
    command.args(&arguments.others).args(&arguments.trailing).env(PROTOCOL.0, PROTOCOL.1);
    Ok(command)
}
