//! One self-contained page. Users' text reaches it only as JSON, which the script shows as text.

use super::json::{Streamed, write_json};
use crate::interleaving::{Interleaving, RowKind, ShownRun, StepRow};
use crate::lookup::Lookup;
use crate::report::text::Document;
use crate::report::{closing, summary};
use crate::timeline::bars;
use crate::wording::harmless;
use crate::{CallNumber, Colour, Problem, Record, StepDetail};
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
fn write_data(out: &mut dyn Write, lookup: &Lookup<'_>) -> io::Result<()> {
    let record = lookup.record;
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
        "summary": text(lookup, summary::write),
        "closing": text(lookup, closing::write),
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
    for detail in [StepDetail::Brief, StepDetail::Full] {
        out.write_all(b",")?;
        write_interleaving(out, lookup, detail, &index)?;
    }
    out.write_all(b"]")
}

/// A part of the text report, left for the browser to wrap.
fn text(lookup: &Lookup<'_>, write: fn(&mut Document, &Lookup<'_>)) -> String {
    let mut out = Document::new(usize::MAX, Colour::Never);
    write(&mut out, lookup);
    out.finish()
}

/// `[runs, files, legend]`. A run is `[heading, call, rows]`, and a row `[kind, text, file, line]`.
fn write_interleaving(
    out: &mut dyn Write,
    lookup: &Lookup<'_>,
    detail: StepDetail,
    index: &HashMap<CallNumber, usize>,
) -> io::Result<()> {
    let interleaving = Interleaving::new(lookup, detail);
    let mut files = BTreeSet::new();
    let rows = interleaving.runs.iter().flat_map(|run| &run.rows);
    files.extend(rows.filter_map(|row| Some(&row.source?.file)));
    let files = Vec::from_iter(files);
    let row = |row: &StepRow<'_>| {
        let file = row.source.map(|source| files.partition_point(|&file| *file < source.file));
        (class(row.kind), harmless(&row.text), file, row.source.map(|source| source.line))
    };
    let heading =
        |run: &ShownRun<'_>| run.heading(lookup).map(|(thread, rest)| harmless(&(thread + &rest)));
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
        RowKind::Event => "event",
        RowKind::Fault => "fault",
        RowKind::Preemption => "preemption",
        RowKind::Fold => "fold",
    }
}
