//! `cargo threadcheck soak`: runs a suite's searches again and again, with new seeds, in several
//! processes.
//!
//! The unit of work is a test run: one test, in a process of its own, with one seed and a time
//! budget. The options and the summary call it a slice. Since every run starts afresh, what the
//! code under test leaks cannot pile up.

mod jobs;
mod log;
pub(crate) mod merge;
pub(crate) mod options;
mod progress;
mod queue;
mod shard;
mod summary;
mod table;
mod test_run;

use crate::cargo::{CargoArguments, InstrumentedBuild, OptionsEnd};
use crate::explore::Request;
use crate::suite::{self, SuiteTest};
use anyhow::{Context, Result, ensure};
use options::SoakOptions;
use shard::{Seeds, Shard};
use std::process::ExitCode;
use test_run::SoakPlaces;
use threadcheck_trace::harmless;

pub(crate) fn run(options: SoakOptions) -> Result<ExitCode> {
    let cargo = CargoArguments::parse(&options.cargo, OptionsEnd::AtDashes)?;
    let seeds = Seeds::choose(options.seed, options.shard)?;
    let build = InstrumentedBuild::prepare(&cargo)?;
    let folder = build.target_dir.clone();
    let summary_file = options.summary.clone().unwrap_or_else(|| match options.shard {
        Some(Shard { index, count }) => {
            folder.join(format!("soak/summary-{index}-of-{count}.json"))
        }
        None => folder.join("soak/summary.json"),
    });
    summary::check_writable(&summary_file)?;

    let mut tests = if options.explore { Vec::new() } else { searching_tests(&build, &cargo)? };
    let explores = tests.is_empty();
    if explores {
        tests = searching_tests(&build.with_library()?, &cargo)?;
    }
    ensure!(!tests.is_empty(), "there is nothing to soak: no test matches the arguments");
    let shared =
        explores.then(tempfile::tempdir).transpose().context("cannot make a temporary folder")?;
    let replay_options = &cargo.options();
    let exploring =
        shared.as_ref().map(|it| (it.path(), Request { replay_options, ..Request::default() }));
    let summary = jobs::run(&options, &tests, seeds, SoakPlaces { logs: &folder, exploring })?;
    print!("{summary}");
    summary.write(&summary_file)?;
    println!("summary: {}", harmless(&summary_file.to_string_lossy()));
    summary.exit_code()
}

/// The selected tests of the programs that have the library in them.
fn searching_tests(build: &InstrumentedBuild, cargo: &CargoArguments) -> Result<Vec<SuiteTest>> {
    let mut tests = Vec::new();
    for program in suite::build(build, cargo)?.into_iter().filter(|it| it.has_library) {
        tests.extend(suite::tests(program, cargo, true)?.into_iter().filter(|it| !it.is_ignored));
    }
    Ok(tests)
}
