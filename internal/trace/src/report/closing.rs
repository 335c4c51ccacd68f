//! The last lines of a report: the worker's output, notes, and how to see the failure again.

use super::text::{Document, FAINT, PLAIN, RIGHT, STRONG, Styled};
use crate::lookup::Lookup;
use crate::wording::{clip, count, duration, shell_path};
use crate::{Note, NoteKind, Phase, Problem, Record};

const MOST_OUTPUT_LINES: usize = 20;

pub(crate) fn write(out: &mut Document, lookup: &Lookup<'_>) {
    let record = lookup.record;
    if let Problem::Timeout { output, .. }
    | Problem::Crash { output, .. }
    | Problem::MemoryCap { output, .. } = &record.problem
    {
        write_output(out, output);
    }
    record.notes.iter().filter(|it| !it.comes_first).for_each(|note| write_note(out, note));
    out.gap();
    if let Some(cost) = search_cost(record) {
        out.hang(label("found"), &Styled::plain(cost));
    }
    let replay = &record.replay;
    if let Some(seed) = replay.seed {
        out.line(label("seed").and(PLAIN, seed.to_string()));
    }
    if !replay.regression.is_empty() {
        out.line(label("saved").and(PLAIN, lookup.path(&replay.regression)));
    }
    if !replay.log.is_empty() {
        let log = shell_path(lookup.path(&replay.log));
        out.line(label("more").and(PLAIN, format!("cargo threadcheck show {log}")));
    }
    if !replay.command.is_empty() {
        out.line(label("replay").and(STRONG, &replay.command));
    } else if !replay.token.is_empty() {
        out.line(label("replay").and(STRONG, format!(".replay({:?})", replay.token)));
    }
}

fn label(word: &str) -> Styled {
    Styled::new(STRONG, format!("{word}:")).pad(8)
}

fn write_output(out: &mut Document, output: &str) {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    if !lines.is_empty() {
        out.line(Styled::new(STRONG, "The end of its output:"));
        out.gap();
    }
    for line in &lines[lines.len().saturating_sub(MOST_OUTPUT_LINES)..] {
        let line = Styled::plain(clip(&line.replace('\t', "    "), 280));
        out.hang(Styled::new(FAINT, "  │ "), &line);
    }
    out.gap();
}

pub(super) fn write_note(out: &mut Document, note: &Note) {
    let mut lead = label(if note.kind == NoteKind::Hint { "hint" } else { "note" });
    for line in note.text.lines() {
        out.hang(std::mem::take(&mut lead).pad(8), &Styled::plain(line));
    }
    for line in note.code.lines() {
        out.line(Styled::default().pad(10).and(RIGHT, line.replace('\t', "    ")));
    }
}

/// "after 12 executions of 3 scenarios (scheduled engine, 40 ms), shrunk from 7 calls".
fn search_cost(record: &Record) -> Option<String> {
    let counts = &record.counts;
    if counts.executions == 0 {
        return None;
    }
    let mut text = format!("after {}", count(counts.executions, "execution"));
    if counts.scenarios > 0 && !record.calls.is_empty() {
        text += &format!(" of {}", count(counts.scenarios, "scenario"));
    }
    let engine = (!counts.engine.is_empty()).then(|| format!("{} engine", counts.engine));
    let time = (!counts.elapsed.is_zero()).then(|| duration(counts.elapsed));
    let asides: Vec<String> = engine.into_iter().chain(time).collect();
    if !asides.is_empty() {
        text += &format!(" ({})", asides.join(", "));
    }
    let listed = |phase| matches!(phase, Phase::Prefix | Phase::Parallel | Phase::Postfix);
    let calls = record.calls.iter().filter(|call| listed(call.phase)).count();
    if counts.original_calls > calls as u64 {
        text += &format!(", shrunk from {}", count(counts.original_calls, "call"));
    }
    Some(text)
}
