//! `cargo threadcheck history`: read each file, check it, and say what was found.

mod arguments;
mod atoms;
mod details;
mod dialect;
mod finding;
mod input;
mod job;
mod page;
mod printer;
mod progress;
mod recording;
mod shorten;

pub(crate) use arguments::Arguments;

use anyhow::{Result, anyhow, ensure};
use arguments::ModelName;
use dialect::{
    CounterDialect, Dialect, KeyValueDialect, MutexDialect, RegisterDialect, SequenceDialect,
    SetDialect,
};
use job::{Done, Job};
use printer::{Printer, Status};
use progress::Progress;
use std::collections::HashMap;
use std::io;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

const REDRAW: Duration = Duration::from_millis(100);

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    Ok(ExitCode::from(choose_model(&arguments)?.code()))
}

fn choose_model(arguments: &Arguments) -> Result<Status> {
    use ModelName::*;
    let bad_initial = |cause| anyhow!("--initial: {cause}");
    let initial =
        arguments.initial.as_deref().map(input::parse_edn).transpose().map_err(bad_initial)?;
    ensure!(
        initial.is_none() || [Register, CasRegister, Counter].contains(&arguments.model),
        "--initial is for registers and counters"
    );
    match arguments.model {
        Register => check_all(arguments, &RegisterDialect::plain(initial.unwrap_or_default())),
        CasRegister => {
            check_all(arguments, &RegisterDialect::with_cas(initial.unwrap_or_default()))
        }
        Kv => check_all(arguments, &KeyValueDialect),
        Set => check_all(arguments, &SetDialect),
        Queue => check_all(arguments, &SequenceDialect::queue()),
        Stack => check_all(arguments, &SequenceDialect::stack()),
        Counter => {
            check_all(arguments, &CounterDialect::new(initial.as_ref()).map_err(bad_initial)?)
        }
        Mutex => check_all(arguments, &MutexDialect),
    }
}

fn check_all(arguments: &Arguments, dialect: &impl Dialect) -> Result<Status> {
    run_jobs(arguments, &|job| job.run(dialect))
}

fn run_jobs(arguments: &Arguments, run: &(dyn Fn(&Job<'_>) -> Done + Sync)) -> Result<Status> {
    let files = &arguments.files;
    let inputs = files.iter().filter(|file| file.as_os_str() == "-").count();
    ensure!(inputs <= 1, "`-` is given twice, but standard input can be read only once");
    let pages = arguments.html.as_ref().map(|target| page::paths(target, files)).transpose()?;
    let threads =
        arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let job = |index: usize| Job {
        arguments,
        path: &files[index],
        page: pages.as_ref().map(|pages| pages[index].clone()),
        // The last files get the threads that no other file needs.
        threads: (threads / (files.len() - index)).max(1),
        gauge: Default::default(),
    };
    let jobs: Vec<_> = (0..files.len()).map(job).collect();
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..threads.min(jobs.len()) {
            let (sender, jobs, next) = (sender.clone(), &jobs, &next);
            scope.spawn(move || {
                let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                let mut indices = indices.take_while(|&index| index < jobs.len());
                indices.try_for_each(|index| sender.send((index, run(&jobs[index]))).ok())
            });
        }
        drop(sender);
        let printer = if arguments.json { Printer::Json } else { Printer::Text(Vec::new()) };
        print_in_order(&jobs, receiver, printer)
    })
}

fn print_in_order(
    jobs: &[Job<'_>],
    results: Receiver<(usize, Done)>,
    mut printer: Printer,
) -> Result<Status> {
    let (mut early, mut status) = (HashMap::new(), Status::Linearizable);
    let mut progress = Progress::new(jobs.len());
    for (index, job) in jobs.iter().enumerate() {
        let done = loop {
            if let Some(done) = early.remove(&index) {
                break done;
            }
            progress.show(index, &job.name(), &job.gauge);
            match results.recv_timeout(REDRAW) {
                Err(RecvTimeoutError::Timeout) => {}
                result => early.extend([result?]),
            }
        };
        status = status.max(Status::of(&done));
        unless_unread(progress.suspend(|| printer.print(&job.name(), &done)))?;
    }
    drop(progress);
    unless_unread(printer.finish())?;
    Ok(status)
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
