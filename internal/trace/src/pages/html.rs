//! One self-contained page. Users' text reaches it only as JSON, which the script shows as text.

use super::json::{Streamed, write_json};
use crate::analysis::Analysis;
use crate::interleaving::{Interleaving, RowKind, ShownRun, StepRow};
use crate::lookup::Lookup;
use crate::report::text::Document;
use crate::report::{closing, fit, in_full, summary};
use crate::timeline::bars;
use crate::wording::harmless;
use crate::{CallNumber, Colour, Problem, Record};
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

impl Record {
    /// Writes a page with the timeline of the calls, and the interleaving beside its source lines.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let page = format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            data = '\0',
            timeline = include_str!("timeline.js"),
            tree = include_str!("tree.js"),
            stepper = include_str!("stepper.js"),
            script = include_str!("page.js"),
        );
        let (before, after) = page.split_once('\0').expect("the page has a place for its data");
        out.write_all(before.as_bytes())?;
        write_data(out, &Lookup::new(self))?;
        out.write_all(after.as_bytes())
    }
}

/// `[overview, calls, brief interleaving, full interleaving]`. Only the first is ever whole in memory.
fn write_data<'a>(out: &mut dyn Write, lookup: &'a Lookup<'a>) -> io::Result<()> {
    let (record, analysis) = (lookup.record, Analysis::new(lookup));
    let (brief, _) = fit(&analysis);
    let bars = bars(&record.shown_calls());
    let lanes = Vec::from_iter(BTreeSet::from_iter(bars.iter().map(|bar| bar.call.thread)));
    let index: HashMap<CallNumber, usize> = (bars.iter().map(|bar| bar.call.id)).zip(0..).collect();
    let indices =
        |ids: &[CallNumber]| ids.iter().filter_map(|id| index.get(id)).collect::<Vec<_>>();
    let calls = bars.iter().map(|bar| {
        json!({
            "lane": lanes.partition_point(|&id| id < bar.call.thread),
            "start": bar.start,
            "end": bar.end,
            "label": bar.call.label(),
            "phase": bar.call.phase.name(),
            "state": match bar.call {
                call if call.has_returned() => "returned",
                call if call.has_failed() => "stuck",
                _ => "vague",
            },
        })
    });
    let explanation = record.explanation.clone().unwrap_or_default();
    let excerpts = record.excerpts.iter().map(|excerpt| {
        let lines = excerpt.text.split('\n').map(|line| harmless(&line.replace('\t', "    ")));
        let (file, lines) = (harmless(lookup.path(&excerpt.file)), lines.collect::<Vec<_>>());
        json!({"file": file, "first": excerpt.first_line, "lines": lines})
    });
    let overview = json!({
        "title": harmless(summary::headline(record)),
        "test": harmless(&record.test),
        "failed": explanation.culprit.is_some() || !matches!(record.problem, Problem::Other { .. }),
        "summary": text(|out| summary::write(out, lookup, &brief)),
        "closing": text(|out| closing::write(out, lookup)),
        "state": harmless(&explanation.state),
        "lanes": lanes.iter().map(|&id| harmless(&lookup.thread(id))).collect::<Vec<_>>(),
        "order": indices(&explanation.order),
        "core": indices(&explanation.core),
        "culprit": explanation.culprit.and_then(|id| index.get(&id)),
        "excerpts": excerpts.collect::<Vec<_>>(),
    });
    out.write_all(b"[")?;
    write_json(out, &overview)?;
    out.write_all(b",")?;
    write_json(out, &Streamed(calls))?;
    for interleaving in [brief, in_full(&analysis)] {
        out.write_all(b",")?;
        write_interleaving(out, lookup, &interleaving, &index)?;
    }
    out.write_all(b"]")
}

/// A part of the text report, left for the browser to wrap.
fn text(write: impl FnOnce(&mut Document)) -> String {
    let mut out = Document::new(usize::MAX, Colour::Never);
    write(&mut out);
    out.finish()
}

/// `[runs, files, legend]`. A run is `[heading, call, rows]`, and a row
/// `[kind, text, file, line, depth, step]`.
fn write_interleaving(
    out: &mut dyn Write,
    lookup: &Lookup<'_>,
    interleaving: &Interleaving<'_>,
    index: &HashMap<CallNumber, usize>,
) -> io::Result<()> {
    let mut files = BTreeSet::new();
    let rows = interleaving.runs.iter().flat_map(|run| &run.rows);
    files.extend(rows.filter_map(|row| Some(&row.source?.file)));
    let files = Vec::from_iter(files);
    let row = |row: &StepRow<'_>| {
        let file = row.source.map(|source| files.partition_point(|&file| *file < source.file));
        let line = row.source.map(|source| source.line);
        (class(row.kind), harmless(&row.text), file, line, row.depth, row.step)
    };
    let heading = |run: &ShownRun<'_>| {
        run.thread.map(|_| harmless(&format!("{}{}", run.heading.0, run.heading.1)))
    };
    let runs = interleaving.runs.iter().map(|run| {
        (heading(run), run.call.and_then(|id| index.get(&id)), Streamed(run.rows.iter().map(row)))
    });
    let paths = files.iter().map(|file| harmless(lookup.path(file)));
    let legend = interleaving.legend.iter().map(|(name, text)| harmless(&format!("{name} {text}")));
    write_json(out, &(Streamed(runs), Streamed(paths), Streamed(legend)))
}

fn class(kind: RowKind) -> &'static str {
    match kind {
        RowKind::Step => "step",
        RowKind::Call => "branch",
        RowKind::Cause => "cause",
        RowKind::Event => "event",
        RowKind::Fault => "fault",
        RowKind::Preemption => "preemption",
        RowKind::Fold => "fold",
    }
}
