//! `cargo threadcheck history`: read each file, check it, and say what was found.

mod arguments;
mod atoms;
mod check;
mod details;
mod dialect;
mod input;
mod page;
mod pairing;
mod printer;
mod recording;
mod result;
mod shorten;

pub(crate) use arguments::HistoryArguments;

use anyhow::{Result, anyhow, ensure};
use arguments::ModelName;
use atoms::Atoms;
use check::FileCheck;
use input::Datum;
use result::FileResult;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};

pub(crate) fn run(arguments: HistoryArguments) -> Result<ExitCode> {
    use ModelName::*;
    let bad_initial = |cause| anyhow!("--initial: {cause}");
    let initial =
        arguments.initial.as_deref().map(input::parse_edn).transpose().map_err(bad_initial)?;
    ensure!(
        initial.is_none() || [Register, CasRegister, Counter].contains(&arguments.model),
        "--initial is for registers and counters"
    );
    ensure!(
        !arguments.nil_is_unknown || ![Queue, Stack, Mutex].contains(&arguments.model),
        "--nil-is-unknown is for models that have a `read`"
    );
    let count = initial.as_ref().filter(|_| arguments.model == Counter);
    let count = count.map_or(Ok(0), Datum::integer).map_err(bad_initial)?;
    let mut atoms = Atoms::default();
    let value = atoms.of(&initial.unwrap_or_default());
    check_all(&arguments, |check| match arguments.model {
        Register => check.run(&dialect::register(value), &atoms),
        CasRegister => check.run(&dialect::cas_register(value), &atoms),
        Kv => check.run(&dialect::key_value(), &atoms),
        Set => check.run(&dialect::set(), &atoms),
        Queue => check.run(&dialect::queue(), &atoms),
        Stack => check.run(&dialect::stack(), &atoms),
        Counter => check.run(&dialect::counter(count), &atoms),
        Mutex => check.run(&dialect::mutex(), &atoms),
    })
}

fn check_all(
    arguments: &HistoryArguments,
    run: impl Fn(&FileCheck<'_>) -> FileResult + Sync,
) -> Result<ExitCode> {
    let files = &arguments.files;
    let inputs = files.iter().filter(|file| file.as_os_str() == "-").count();
    ensure!(inputs <= 1, "`-` is given twice, but standard input can be read only once");
    let pages = arguments.html.as_ref().map(|target| page::paths(target, files)).transpose()?;
    let threads =
        arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let check = |index: usize| FileCheck {
        arguments,
        path: &files[index],
        page: pages.as_ref().map(|pages| pages[index].clone()),
        // The last files get the threads that no other file needs.
        threads: (threads / (files.len() - index)).max(1),
        total: Default::default(),
        placed: Default::default(),
    };
    let checks: Vec<_> = (0..files.len()).map(check).collect();
    let (senders, results): (Vec<_>, _) = checks.iter().map(|_| mpsc::channel()).unzip();
    let waiting = Mutex::new(checks.iter().zip(senders));
    let next = || waiting.lock().ok()?.next();
    let work = || std::iter::from_fn(next).try_for_each(|(check, to)| to.send(run(check)).ok());
    std::thread::scope(|scope| {
        (0..threads.min(checks.len())).for_each(|_| _ = scope.spawn(work));
        printer::print_in_order(&checks, results).map(ExitCode::from)
    })
}
