//! One self-contained page. Users' text reaches it only as JSON, which the script shows as text.

use crate::interleaving::{Interleaving, StepRow};
use crate::lookup::Lookup;
use crate::report::text::Document;
use crate::report::{closing, summary};
use crate::timeline::bars;
use crate::wording::harmless;
use crate::{CallNumber, Colour, Problem, Record, StepDetail};
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};

impl Record {
    /// A page with the timeline of the calls, and the interleaving beside its source lines.
    pub fn html(&self) -> String {
        // Without `<`, nothing in the data can close its element or open a comment.
        let data = data(&Lookup::new(self)).to_string().replace('<', "\\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            data = data,
            timeline = include_str!("timeline.js"),
            stepper = include_str!("stepper.js"),
            script = include_str!("page.js"),
        )
    }
}

fn data(lookup: &Lookup<'_>) -> Value {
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
    json!({
        "title": harmless(summary::headline(record)),
        "test": harmless(&record.test),
        "failed": explanation.culprit.is_some() || !matches!(record.problem, Problem::Other { .. }),
        "summary": text(lookup, summary::write),
        "closing": text(lookup, closing::write),
        "state": harmless(&explanation.state),
        "lanes": lanes.iter().map(|&id| harmless(&lookup.thread(id))).collect::<Vec<_>>(),
        "calls": calls.collect::<Vec<_>>(),
        "order": indices(&explanation.order),
        "core": indices(&explanation.core),
        "culprit": explanation.culprit.and_then(|id| index.get(&id)),
        "brief": interleaving(lookup, StepDetail::Brief, &index),
        "full": interleaving(lookup, StepDetail::Full, &index),
        "excerpts": excerpts.collect::<Vec<_>>(),
    })
}

/// A part of the text report, left for the browser to wrap.
fn text(lookup: &Lookup<'_>, write: fn(&mut Document, &Lookup<'_>)) -> String {
    let mut out = Document::new(usize::MAX);
    write(&mut out, lookup);
    out.render(Colour::Never)
}

fn interleaving(
    lookup: &Lookup<'_>,
    detail: StepDetail,
    index: &HashMap<CallNumber, usize>,
) -> Value {
    let row = |row: &StepRow<'_>| {
        json!({
            "kind": format!("{:?}", row.kind).to_lowercase(),
            "text": harmless(&row.text),
            "file": row.source.map(|source| harmless(lookup.path(&source.file))),
            "line": row.source.map(|source| source.line),
        })
    };
    let interleaving = Interleaving::new(lookup, detail);
    let runs = interleaving.runs.iter().map(|run| {
        json!({
            "heading": run.heading(lookup).map(|(thread, rest)| harmless(&(thread + &rest))),
            "call": run.call.and_then(|id| index.get(&id)),
            "rows": run.rows.iter().map(row).collect::<Vec<_>>(),
        })
    });
    let legend = interleaving.legend.iter().map(|(name, text)| harmless(&format!("{name} {text}")));
    json!({"runs": runs.collect::<Vec<_>>(), "legend": legend.collect::<Vec<_>>()})
}
