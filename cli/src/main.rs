//! `cargo threadcheck`.
#![forbid(unsafe_code)]

mod cargo;
mod doctor;
mod explore;
mod generate;
mod history;
mod instrument;
mod options;
mod output;
mod quantity;
mod show;
mod soak;
mod suite;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

/// The exit status when the command cannot do its work, as for a mistake on the command line.
const CANNOT_RUN: u8 = 2;

#[derive(Parser)]
#[command(name = "cargo-threadcheck", bin_name = "cargo threadcheck", version, about)]
enum Subcommand {
    Explore(explore::ExploreOptions),
    Generate(generate::GenerateOptions),
    /// Run `cargo test` on an instrumented build
    Test(Forwarded),
    /// Run `cargo nextest` on an instrumented build
    Nextest(Forwarded),
    /// Run `cargo run` on an instrumented build
    Run(Forwarded),
    Soak(soak::options::SoakOptions),
    Merge(soak::merge::MergeOptions),
    History(history::HistoryArguments),
    Show(show::ShowArguments),
    Doctor(doctor::DoctorOptions),
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    /// The arguments of cargo's own command
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {}", output::harmless_lines(&format!("{error:#}")));
        ExitCode::from(CANNOT_RUN)
    })
}

fn run() -> Result<ExitCode> {
    let mut words = std::env::args_os().peekable();
    let program = PathBuf::from(words.next().unwrap_or_default());
    // Cargo repeats the subcommand's name; someone who runs the program directly need not.
    words.next_if(|word| word == "threadcheck");
    let mut words: Vec<_> = words.collect();
    if let Some(result) = instrument::shim::run(&program, &words) {
        return result;
    }
    if let Some(name) = words.first().filter(|&name| name == "soak" || name == "explore")
        && let Some(command) = Subcommand::command().find_subcommand(name)
    {
        words = [&words[..1], &options::sort_words(command, &words[1..])].concat();
    }
    // Clap would swallow a leading `--`, so cargo gets the words as they were typed.
    match Subcommand::parse_from([&["cargo-threadcheck".into()], &words[..]].concat()) {
        Subcommand::Explore(options) => explore::run(&options),
        Subcommand::Generate(options) => generate::run(&options),
        Subcommand::Test(_) => cargo::test(&words[1..]),
        Subcommand::Nextest(_) => cargo::nextest(&words[1..]),
        Subcommand::Run(_) => cargo::run(&words[1..]),
        Subcommand::Soak(options) => soak::run(options),
        Subcommand::Merge(options) => soak::merge::run(options),
        Subcommand::History(arguments) => history::run(arguments),
        Subcommand::Show(arguments) => show::run(arguments),
        Subcommand::Doctor(options) => doctor::run(options),
    }
}
