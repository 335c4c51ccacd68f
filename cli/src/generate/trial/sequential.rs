//! Learns how operations behave from sequences of calls, made one at a time.
//!
//! It runs the test itself with no parallel part. Whatever fails there is no concurrency bug, so the
//! operation at fault is declared to do that, and the search starts again until it passes.

use crate::generate::api::Reclamation;
use crate::generate::subject::{Constructor, Strictness, TestSubject};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;
use threadcheck_process::BackgroundProcess;

/// Starts each line that the driver prints.
const MARK: &str = "threadcheck-trial:";
/// Enough for the last mark to survive what a crash prints after it.
const OUTPUT_KEPT: usize = 1 << 16;
/// Each constructor gets two tests.
const MAX_CONSTRUCTORS: usize = 3;

/// How one search ended. Operations are known by their numbers.
#[derive(Debug, PartialEq)]
enum SearchEnding {
    /// With the operations that panicked in every call.
    Passed(Vec<usize>),
    /// The kind of failure, and the last call of its shrunk scenario.
    Failed(String, Option<usize>),
    /// The process crashed or hung, in this call or outside any.
    Died(Option<usize>),
}

impl SearchEnding {
    fn from_output(output: &str) -> Self {
        let last = output.rsplit_once(MARK).and_then(|it| it.1.lines().next()).unwrap_or_default();
        let mut words = last.split_whitespace();
        let word = words.next().unwrap_or("end");
        let mut numbers = words.filter_map(|it| it.parse().ok());
        match word {
            "passed" => Self::Passed(numbers.collect()),
            "begin" | "end" => Self::Died(numbers.next()),
            kind => Self::Failed(kind.to_owned(), numbers.next()),
        }
    }
}

/// What has been learnt of a subject so far.
#[derive(Clone)]
struct Observations {
    subject: TestSubject,
    /// For each operation, whether the search must do without it.
    set_aside: Vec<Option<SetAside>>,
    /// An operation after which a value was never dropped.
    leak: Option<String>,
}

#[derive(Clone)]
enum SetAside {
    /// It is of no use in a test, for this reason.
    Useless(&'static str),
    /// It has a bug, which the tests should show.
    Faulty,
}

/// The subject with its behaviour declared and its constructors chosen, or why it cannot be tested.
pub(super) fn observe(
    executable: &Path,
    index: usize,
    subject: TestSubject,
    reclamation: Reclamation,
) -> Result<Result<TestSubject, String>> {
    let (constructors, set_aside) =
        (subject.constructors.clone(), vec![None; subject.operations.len()]);
    let mut known = Observations { subject, set_aside, leak: None };
    let (mut working, mut trouble) = (Vec::<Constructor>::new(), None);
    let mut order = Vec::from_iter(constructors.iter().enumerate());
    order.sort_by_key(|it| it.1.is_fallback);
    for (number, constructor) in order {
        let is_needed =
            working.is_empty() || (!constructor.is_fallback && working.len() < MAX_CONSTRUCTORS);
        if !is_needed || working.iter().any(|it| it.name == constructor.name) {
            continue;
        }
        let mut more = known.clone();
        match more.search_until_it_passes(executable, [index, number])? {
            Ok(()) => {
                known = more;
                working.push(constructor.clone());
            }
            Err(what) => _ = trouble.get_or_insert(format!("after `{}`, {what}", constructor.name)),
        }
    }
    if let Some(trouble) = trouble.filter(|_| working.is_empty()) {
        return Ok(Err(trouble));
    }
    let Observations { mut subject, set_aside, leak } = known;
    let mut set_aside = set_aside.into_iter();
    subject.omit(|_| {
        if let Some(SetAside::Useless(why)) = set_aside.next()? {
            Some(why.to_owned())
        } else {
            None
        }
    });
    // With epochs, a value may be kept only where another thread was pinned.
    let least = if leak.is_some() { Reclamation::Mentioned } else { Reclamation::Imported };
    let has_tracked_values = subject.parts.iter().any(|it| it.code.contains("Tracked"));
    subject.allows_leaks = has_tracked_values && reclamation >= least;
    let leak = leak.filter(|_| !subject.allows_leaks);
    subject
        .faults
        .extend(leak.map(|it| format!("on one thread, a value is never dropped after `{it}`")));
    Ok(TestSubject { constructors: working, ..subject }.or_reason())
}

impl Observations {
    /// Each round adds a declaration, so there is an end.
    fn search_until_it_passes(
        &mut self,
        executable: &Path,
        choice: [usize; 2],
    ) -> Result<Result<(), String>> {
        while self.set_aside.iter().any(Option::is_none) {
            let ending = self.search(executable, choice)?;
            let is_known =
                |number: &usize| self.set_aside.get(*number).is_some_and(Option::is_none);
            match ending {
                SearchEnding::Passed(mut always_panic) => {
                    always_panic.retain(is_known);
                    for number in always_panic {
                        self.set_aside[number] =
                            Some(SetAside::Useless("it panicked in every call"));
                    }
                    break;
                }
                SearchEnding::Died(Some(number)) if is_known(&number) => {
                    let why = "on one thread, it ended the process or ran on without waiting or returning";
                    self.set_aside[number] = Some(SetAside::Useless(why));
                }
                SearchEnding::Failed(kind, Some(number)) if is_known(&number) => {
                    self.declare(&kind, number)
                }
                SearchEnding::Died(_) => {
                    return Ok(Err("the process ended or hung outside any call".into()));
                }
                SearchEnding::Failed(kind, _) => {
                    return Ok(Err(format!("making or dropping it fails ({kind})")));
                }
            }
        }
        Ok(Ok(()))
    }

    fn declare(&mut self, kind: &str, number: usize) {
        let operation = &mut self.subject.operations[number];
        let name = operation.method.name.clone();
        match kind {
            "Deadlock" | "Livelock" if !operation.blocks && !operation.is_async => {
                operation.blocks = true
            }
            "Panic" if !operation.may_panic => operation.may_panic = true,
            "Mistake" | "NotLinearizable" if is_compared(&operation.strictness) => {
                operation.strictness = Strictness::Varying
            }
            "Leak" if self.leak.is_none() => self.leak = Some(name),
            "Mistake" | "NotLinearizable" => {
                self.set_aside[number] =
                    Some(SetAside::Useless("its effect differs from run to run"));
            }
            _ => {
                self.set_aside[number] = Some(SetAside::Faulty);
                self.subject
                    .faults
                    .push(format!("on one thread, `{name}` can lead to a failure ({kind})"));
            }
        }
    }

    fn search(&self, executable: &Path, choice: [usize; 2]) -> Result<SearchEnding> {
        let letters = |flags: &[(bool, char)]| {
            String::from_iter(flags.iter().filter(|it| it.0).map(|it| it.1)) + "."
        };
        let operations =
            self.subject.operations.iter().zip(&self.set_aside).map(|(it, set_aside)| {
                let is_unchecked = !is_compared(&it.strictness);
                letters(&[
                    (set_aside.is_some(), 'x'),
                    (it.blocks, 'b'),
                    (it.may_panic, 'p'),
                    (is_unchecked, 'u'),
                ])
            });
        // What the crate writes without being given a path lands here.
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut command = Command::new(executable);
        command
            .args(choice.map(|it| it.to_string()))
            .arg(letters(&[(self.leak.is_some(), 'l')]))
            .args(operations);
        for (name, _) in
            std::env::vars_os().filter(|it| it.0.as_encoded_bytes().starts_with(b"THREADCHECK_"))
        {
            command.env_remove(name);
        }
        command.current_dir(&folder).env("THREADCHECK_LOGS", "off").env("RUST_BACKTRACE", "0");
        let process = BackgroundProcess::spawn_keeping(command, OUTPUT_KEPT);
        let mut process =
            process.with_context(|| format!("cannot run {}", executable.display()))?;
        while !process.has_ended() {
            thread::sleep(Duration::from_millis(5));
        }
        Ok(SearchEnding::from_output(&process.finish().1))
    }
}

fn is_compared(strictness: &Strictness) -> bool {
    matches!(strictness, Strictness::Exact | Strictness::Spurious(_) | Strictness::AtRest)
}

#[test]
fn the_last_mark_says_how_a_search_ended() {
    let ending = |lines: &str| SearchEnding::from_output(&lines.replace('@', MARK));
    assert_eq!(ending("@ begin 1\n@ end\nnoise@ passed 2 5\n"), SearchEnding::Passed(vec![2, 5]));
    assert_eq!(ending("@ end\n@ Panic 3\n"), SearchEnding::Failed("Panic".into(), Some(3)));
    assert_eq!(ending("@ end\n@ begin 4\ndying of signal 11\n"), SearchEnding::Died(Some(4)));
    assert_eq!(ending("cannot start"), SearchEnding::Died(None));
}
