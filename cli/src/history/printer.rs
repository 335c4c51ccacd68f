//! The verdicts as they arrive, with a bar on a terminal meanwhile, and the details after them.

use super::check::FileCheck;
use super::details;
use super::input::BadInput;
use super::result::{FileResult, FileVerdict};
use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;
use threadcheck_trace::{harmless, write_json};

const REDRAW: Duration = Duration::from_millis(100);
const QUIET_AT_FIRST: Duration = Duration::from_millis(700);
/// The bar's units for one file.
const WHOLE: usize = 1000;

/// Prints each check's result as soon as those before it are out. Gives the exit status.
pub(super) fn print_in_order(
    checks: &[FileCheck<'_>],
    results: Vec<Receiver<FileResult>>,
) -> Result<u8> {
    let style = ProgressStyle::with_template("{elapsed:>4} [{bar:24}] {wide_msg}")?;
    let bar = ProgressBar::hidden().with_style(style.progress_chars("=> "));
    bar.set_length((checks.len() * WHOLE) as u64);
    let (mut worst, mut details) = (FileVerdict::Linearizable, Vec::new());
    for (done, (check, result)) in checks.iter().zip(results).enumerate() {
        let result = loop {
            show_progress(&bar, done, check);
            match result.recv_timeout(REDRAW) {
                Err(RecvTimeoutError::Timeout) => {}
                result => break result?,
            }
        };
        worst =
            worst.max(if result.error.is_some() { FileVerdict::BadInput } else { result.verdict });
        unless_unread(bar.suspend(|| print(&result, check.arguments.json, &mut details)))?;
    }
    bar.finish_and_clear();
    unless_unread(io::stdout().write_all(&details))?;
    Ok(worst.name_and_status().1)
}

/// Shows the check that the output waits for, which comes after `done` others.
fn show_progress(bar: &ProgressBar, done: usize, check: &FileCheck<'_>) {
    if bar.is_hidden() && bar.elapsed() >= QUIET_AT_FIRST {
        // This target draws nothing unless standard error is a terminal.
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    let (placed, total) = (check.placed.load(Relaxed), check.total.load(Relaxed));
    bar.set_position((done * WHOLE + placed * WHOLE / total.max(1)) as u64);
    let name = harmless(&check.path.to_string_lossy());
    bar.set_message(match total {
        0 => format!("reading {name}"),
        _ => format!("{placed} of {total} calls placed in {name}"),
    });
}

fn print(result: &FileResult, as_json: bool, details: &mut Vec<u8>) -> io::Result<()> {
    let name = harmless(&result.file);
    let errors = result.error.iter().map(|it| ("error", it));
    for (label, BadInput { line, message }) in
        errors.chain(result.warnings.iter().map(|it| ("warning", it)))
    {
        let line = line.map_or(String::new(), |line| format!(":{line}"));
        writeln!(io::stderr(), "{label}: {name}{line}: {}", harmless(message))?;
    }
    if as_json {
        let mut out = io::BufWriter::new(io::stdout());
        write_json(&mut out, result)?;
        writeln!(out)?;
        out.flush()?;
    } else if result.verdict != FileVerdict::BadInput {
        writeln!(io::stdout(), "{name}: {}", result.verdict.name_and_status().0)?;
        details::write(details, result)?;
    }
    Ok(())
}

/// A reader such as `head` may leave early. The exit status still tells of every file.
fn unless_unread(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}
