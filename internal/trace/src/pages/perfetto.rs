//! The Trace Event Format, which Perfetto and `chrome://tracing` open.
//!
//! Only the order of things is known, so each moment and each step lasts one tick. Calls and steps
//! are on different clocks, and so appear as two processes.

use super::json::write_json;
use crate::analysis::Analysis;
use crate::interleaving::RowKind;
use crate::lookup::Lookup;
use crate::report::{in_full, summary::headline};
use crate::timeline::{Bar, bars};
use crate::{Record, ThreadNumber};
use serde::Serialize;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::ops::Range;

const HISTORY: u32 = 1;
const INTERLEAVING: u32 = 2;
/// In microseconds.
const TICK: usize = 10;

impl Record {
    /// Writes the history and the interleaving, as JSON for Perfetto.
    pub fn write_perfetto(&self, out: &mut dyn Write) -> io::Result<()> {
        let lookup = Lookup::new(self);
        out.write_all(br#"{"otherData":"#)?;
        write_json(out, &json!({"test": self.test, "problem": headline(self)}))?;
        out.write_all(br#","traceEvents":["#)?;
        let mut slices = SliceWriter { out, lookup: &lookup, tracks: BTreeSet::new() };
        for Bar { call, start, end } in bars(&self.shown_calls()) {
            let name =
                if lookup.blames(call) { format!("✗ {}", call.label()) } else { call.label() };
            let args = json!({"phase": call.phase.name(), "outcome": call.ending(), "result": call.result()});
            slices.write(HISTORY, call.thread, &name, start..end, &args)?;
        }
        let mut now = 0;
        for mut run in in_full(&Analysis::new(&lookup)).runs {
            run.rows.retain(|row| row.kind != RowKind::Call);
            let Some(thread) = run.thread else { continue };
            let name = lookup.call(run.call).map_or("running".to_owned(), |call| call.title());
            let end = now + run.rows.len().max(1);
            slices.write(
                INTERLEAVING,
                thread,
                &name,
                now..end,
                &json!({"continued": run.continued}),
            )?;
            for (tick, row) in (now..).zip(&run.rows) {
                let place = row.source.map(|source| lookup.place(source));
                let code = row.source.and_then(|source| lookup.code(source));
                let args = BTreeMap::from([("place", place), ("code", code)]);
                slices.write(INTERLEAVING, thread, &row.text, tick..tick + 1, &args)?;
            }
            now = end;
        }
        out.write_all(b"]}")
    }
}

struct SliceWriter<'a> {
    out: &'a mut dyn Write,
    lookup: &'a Lookup<'a>,
    /// Those that have been named.
    tracks: BTreeSet<u64>,
}

impl SliceWriter<'_> {
    fn write(
        &mut self,
        pid: u32,
        thread: ThreadNumber,
        name: &str,
        ticks: Range<usize>,
        args: &impl Serialize,
    ) -> io::Result<()> {
        let (out, tid) = (&mut *self.out, tid(pid, thread));
        if !self.tracks.is_empty() {
            out.write_all(b",")?;
        }
        if self.tracks.insert(tid) {
            let process = if pid == HISTORY { "history" } else { "interleaving" };
            for (kind, name) in
                [("process_name", process), ("thread_name", &self.lookup.thread(thread))]
            {
                let event = json!({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}});
                write_json(out, &event)?;
                out.write_all(b",")?;
            }
        }
        let (start, length) = (ticks.start * TICK, ticks.len() * TICK);
        write!(out, r#"{{"ph":"X","pid":{pid},"tid":{tid},"ts":{start},"dur":{length},"name":"#)?;
        write_json(out, &name)?;
        out.write_all(br#","args":"#)?;
        write_json(out, args)?;
        out.write_all(b"}")
    }
}

/// Perfetto expects a thread id to belong to one process, and to differ from the process ids.
fn tid(pid: u32, thread: ThreadNumber) -> u64 {
    10 + 2 * u64::from(thread.0) + u64::from(pid)
}
