//! `--html`: a history on the timeline page.

use super::recording::{Part, Recording};
use super::result::FileResult;
use crate::output;
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use threadcheck_history::{Model, Verdict};
use threadcheck_trace::*;

/// Of a longer history, a page holds the core and so many calls around the stuck one.
const MOST_CALLS: usize = 50_000;
/// How many events from the stuck call count as near it.
const NEAR: u64 = 50;

/// Where each file's page goes. Nothing but an `.html` file is ever overwritten, and never a history.
pub(super) fn paths(target: &Path, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let pages = name_pages(target, files)?;
    if let Some((page, file)) = output::find_clash(&pages, files) {
        bail!("--html {}: this would overwrite the history {}", page.display(), file.display());
    }
    Ok(pages)
}

fn name_pages(target: &Path, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let shown = target.display();
    let is_page =
        |end: &std::ffi::OsStr| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm");
    if target.extension().is_some_and(is_page) && !target.is_dir() {
        ensure!(files.len() == 1, "--html {shown}: with several histories, name a folder");
        return Ok(vec![target.to_owned()]);
    }
    ensure!(!target.is_file(), "--html {shown}: expected an .html file or a folder");
    std::fs::create_dir_all(target).with_context(|| format!("cannot create {shown}"))?;
    let mut taken = HashSet::new();
    let path = |file: &PathBuf| {
        let name = file.file_name().filter(|&name| name != "-");
        let name = name.unwrap_or("stdin".as_ref()).display();
        let numbered = (2..).map(|number| format!("{name}-{number}.html"));
        let mut names = std::iter::once(format!("{name}.html")).chain(numbered);
        let free = names.find(|name| taken.insert(name.to_lowercase()));
        target.join(free.expect("names never run out"))
    };
    Ok(files.iter().map(path).collect())
}

/// What the page shows of a history, or of the `part` of it that failed.
pub(super) fn record<M: Model, S>(
    result: &FileResult,
    recording: &Recording<'_, M>,
    verdict: &Verdict<S>,
    part: Option<Part>,
) -> Record {
    let (order, stuck, core): (&[usize], _, &[usize]) = match verdict {
        Verdict::Linearizable(order) => (order, None, &[]),
        Verdict::NotLinearizable(it) => (&it.order, Some(it.stuck), &it.core),
        _ => (&[], None, &[]),
    };
    let all = recording.history.calls();
    let centre = stuck.map_or(0, |stuck| all[stuck].start());
    let distance = |&call: &usize| all[call].start().abs_diff(centre);
    let in_part = |&call: &usize| part.is_none_or(|part| all[call].input().0 == part);
    let mut nearest: Vec<_> = (0..all.len()).filter(in_part).collect();
    nearest.sort_by_key(distance);
    nearest.truncate(MOST_CALLS);
    let near = nearest.iter().filter(|call| stuck.is_some() && distance(call) <= NEAR);
    let shown: BTreeSet<_> = nearest.iter().chain(core.iter().rev().take(MOST_CALLS)).collect();
    let lanes = lanes(recording, shown.iter().copied(), near.chain(core));

    let number = |&call: &usize| CallNumber(call as u32);
    let numbers =
        |calls: &[usize]| calls.iter().filter(|it| shown.contains(it)).map(number).collect();
    let state = result.violation.as_ref().map(|it| it.state.clone()).unwrap_or_default();
    let mut record = Record {
        test: result.file.clone(),
        problem: problem(result),
        calls: shown.iter().map(|&&it| call(recording, it, lanes[&all[it].thread()].id)).collect(),
        threads: lanes.into_values().collect(),
        explanation: Some(OrderExplanation {
            order: numbers(order),
            culprit: stuck.as_ref().map(number),
            core: numbers(core),
            state,
            possible: Vec::new(),
        }),
        ..Record::default()
    };
    if shown.len() < all.len() {
        let which = if stuck.is_some() { "that bear on the failure" } else { "that come first" };
        let text = format!("Of {} calls, this page has the {} {which}.", all.len(), shown.len());
        record.notes.push(Note { text, ..Note::default() });
    }
    record
}

fn problem(result: &FileResult) -> Problem {
    let message = match (&result.violation, &result.limit) {
        (Some(_), _) => return Problem::Inconsistent(Criterion::Linearizable),
        (_, Some(limit)) => format!("The search ran out of {limit}."),
        _ => "An order of the calls explains every result.".into(),
    };
    Problem::Other { title: result.verdict.name_and_status().0.into(), message }
}

/// The lane of each thread that has a call on the page. Jepsen takes a new process after each
/// time-out, so most lanes of a long history are unused by the time of the failure. Those that have
/// an `important` call go first.
fn lanes<'a, M: Model>(
    recording: &Recording<'_, M>,
    shown: impl Iterator<Item = &'a usize>,
    important: impl Iterator<Item = &'a usize>,
) -> HashMap<usize, RecordedThread> {
    let thread = |&call: &usize| recording.history.calls()[call].thread();
    let active: HashSet<_> = important.map(thread).collect();
    let sort_key = |thread| (!active.contains(&thread), recording.processes[thread], thread);
    let lane = |((_, process, thread), number)| {
        let name = format!("process {}", recording.atoms.text(process));
        (thread, RecordedThread { id: ThreadNumber(number), name, spawned: false })
    };
    BTreeSet::from_iter(shown.map(thread).map(sort_key)).into_iter().zip(0..).map(lane).collect()
}

fn call<M: Model>(recording: &Recording<'_, M>, index: usize, lane: ThreadNumber) -> RecordedCall {
    let described = recording.describe(index);
    let returned = |text| CallOutcome::Returned(if text == "ok" { String::new() } else { text });
    RecordedCall {
        id: CallNumber(index as u32),
        thread: lane,
        text: described.call,
        outcome: described.result.map_or(CallOutcome::Unknown, returned),
        start: described.start.event,
        end: described.end.map(|end| end.event),
        ..RecordedCall::default()
    }
}
