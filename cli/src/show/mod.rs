//! `cargo threadcheck show`: renders a saved event log.

use crate::output;
use anyhow::{Context, Error, Result, ensure};
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use threadcheck_trace::log::{Log, SIZE_LIMIT};
use threadcheck_trace::{Colour, Record, StepDetail, harmless};

/// Print a failure's report again, or write it as a page or a Perfetto trace
#[derive(clap::Args)]
pub(crate) struct ShowArguments {
    /// The event log that a report names, or `-` for standard input
    log: PathBuf,
    /// Print every step of the interleaving, not just the most telling
    #[arg(long, conflicts_with_all = ["html", "perfetto"])]
    full: bool,
    /// Write one self-contained HTML page to FILE (`-` for standard output)
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JSON for Perfetto to FILE (`-` for standard output)
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
}

const STANDARD_STREAM: &str = "-";
/// A log that is cut off after its header still parses.
const ENOUGH_FOR_A_HEADER: u64 = 1 << 20;

pub(crate) fn run(arguments: ShowArguments) -> Result<ExitCode> {
    let log = locate(&arguments.log);
    let record = load(&log).with_context(|| log.display().to_string())?;
    if arguments.html.is_none() && arguments.perfetto.is_none() {
        let detail = if arguments.full { StepDetail::Full } else { StepDetail::Brief };
        let report = record.report_in(detail, Colour::detect(&io::stdout()));
        print(|out| out.write_all(report.as_bytes()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let (html, perfetto) = (arguments.html.as_slice(), arguments.perfetto.as_slice());
    html.iter().chain(perfetto).try_for_each(|path| spare_a_log(path))?;
    let keep_apart = || {
        let are_apart = html != perfetto && output::find_clash(html, perfetto).is_none();
        ensure!(are_apart, "--html and --perfetto need different files");
        Ok(())
    };
    keep_apart()?;
    html.iter().try_for_each(|path| save(path, |out| record.write_html(out)))?;
    // Two names of one file cannot be recognised until it exists.
    keep_apart()?;
    perfetto.iter().try_for_each(|path| save(path, |out| record.write_perfetto(out)))?;
    Ok(ExitCode::SUCCESS)
}

/// Reports give paths from the workspace's root, and are pasted anywhere below it.
fn locate(log: &Path) -> PathBuf {
    let current = std::env::current_dir().unwrap_or_default();
    let workspaces = current.ancestors().filter(|folder| folder.join("Cargo.lock").is_file());
    let mut elsewhere = workspaces.map(|root| root.join(log)).filter(|path| path.is_file());
    let missing = log != Path::new(STANDARD_STREAM) && !log.exists();
    missing.then(|| elsewhere.next()).flatten().unwrap_or_else(|| log.to_owned())
}

fn load(path: &Path) -> Result<Record> {
    let input: Box<dyn Read> = if path == Path::new(STANDARD_STREAM) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    input.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    let log = Log::parse(&bytes).map_err(Error::msg)?;
    let record = log.record().map_err(Error::msg)?;
    if !log.is_whole() {
        let name = harmless(&path.to_string_lossy());
        eprintln!("warning: {name}: the log is cut off; this is what comes before");
    }
    Ok(record)
}

/// Arguments in the wrong order must not cost the user a log.
fn spare_a_log(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path != Path::new(STANDARD_STREAM) && path.is_file() {
        _ = File::open(path).and_then(|it| it.take(ENOUGH_FOR_A_HEADER).read_to_end(&mut start));
    }
    let name = path.display();
    ensure!(
        Log::parse(&start).is_err(),
        "{name}: this is an event log; name another file to write"
    );
    Ok(())
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if path == Path::new(STANDARD_STREAM) {
        return print(write);
    }
    output::write_file(path, write).with_context(|| path.display().to_string())?;
    eprintln!("wrote {}", harmless(&path.to_string_lossy()));
    Ok(())
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    match write(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(cause).context("standard output")
        }
        _ => Ok(()),
    }
}
