//! `cargo threadcheck`.
#![forbid(unsafe_code)]

mod history;
mod quantity;
mod show;

#[cfg(target_os = "linux")]
mod cargo;
#[cfg(target_os = "linux")]
mod instrument;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod soak;

use anyhow::Result;
use clap::Parser;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The exit status when the command cannot do its work, as for a mistake on the command line.
const CANNOT_RUN: u8 = 2;

#[derive(Parser)]
#[command(name = "cargo-threadcheck", bin_name = "cargo threadcheck", version, about)]
enum Command {
    /// Run `cargo test` on an instrumented build
    Test(Forwarded),
    /// Run `cargo nextest` on an instrumented build
    Nextest(Forwarded),
    /// Run `cargo run` on an instrumented build
    Run(Forwarded),
    #[cfg(target_os = "linux")]
    Soak(soak::Arguments),
    #[cfg(target_os = "linux")]
    Merge(soak::merge::Arguments),
    History(history::Arguments),
    Show(show::Arguments),
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    /// The arguments of cargo's own command
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    let words: Vec<_> = words.collect();
    // Cargo repeats the subcommand's name; someone who runs the program directly need not.
    run(&program, words.strip_prefix(&["threadcheck".into()]).unwrap_or(&words)).unwrap_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::from(CANNOT_RUN)
        },
    )
}

fn parse(words: &[OsString]) -> Command {
    Command::parse_from([&["cargo-threadcheck".into()], words].concat())
}

#[cfg(target_os = "linux")]
fn run(program: &Path, words: &[OsString]) -> Result<ExitCode> {
    if program == Path::new(keeper::NAME) {
        return keeper::run(words);
    }
    if let Some(result) = instrument::shim::run(program, words) {
        return result;
    }
    let command = match words {
        [name, rest @ ..] if name == "soak" => {
            parse(&[vec![name.clone()], soak::sort_words(rest)].concat())
        }
        _ => parse(words),
    };
    // Clap would swallow a leading `--`, so cargo gets the words as they were typed.
    let as_typed = &words[1..];
    match command {
        Command::Test(_) => cargo::test(as_typed),
        Command::Nextest(_) => cargo::nextest(as_typed),
        Command::Run(_) => cargo::run(as_typed),
        Command::Soak(arguments) => soak::run(arguments),
        Command::Merge(arguments) => soak::merge::run(arguments),
        Command::History(arguments) => history::run(arguments),
        Command::Show(arguments) => show::run(arguments),
    }
}

#[cfg(not(target_os = "linux"))]
fn run(_program: &Path, words: &[OsString]) -> Result<ExitCode> {
    match parse(words) {
        Command::Test(_) | Command::Nextest(_) | Command::Run(_) => anyhow::bail!(
            "instrumentation works only on Linux on x86-64; plain `cargo test` runs the same tests with fewer points"
        ),
        Command::History(arguments) => history::run(arguments),
        Command::Show(arguments) => show::run(arguments),
    }
}
