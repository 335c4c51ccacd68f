//! The Trace Event Format, which Perfetto and `chrome://tracing` open.
//!
//! Only the order of things is known, so each moment and each step lasts one tick. Calls and steps
//! are on different clocks, and so appear as two processes.

use crate::interleaving::Interleaving;
use crate::lookup::Lookup;
use crate::report::summary::headline;
use crate::timeline::{Bar, bars};
use crate::{Record, StepDetail, ThreadNumber};
use serde_json::json;
use std::collections::BTreeSet;
use std::ops::Range;

const HISTORY: u32 = 1;
const INTERLEAVING: u32 = 2;
/// In microseconds.
const TICK: usize = 10;

impl Record {
    /// The history and the interleaving, as JSON for Perfetto.
    pub fn perfetto(&self) -> String {
        let lookup = Lookup::new(self);
        let (mut events, mut tracks) = (Vec::new(), BTreeSet::new());
        let mut add = |pid: u32, thread: ThreadNumber, name: &str, ticks: Range<usize>, args| {
            tracks.insert((pid, thread));
            events.push(json!({
                "ph": "X", "name": name, "pid": pid, "tid": tid(pid, thread),
                "ts": ticks.start * TICK, "dur": ticks.len() * TICK, "args": args,
            }));
        };
        for Bar { call, start, end } in bars(&self.shown_calls()) {
            let name =
                if lookup.blames(call) { format!("✗ {}", call.label()) } else { call.label() };
            let args = json!({"phase": call.phase.name(), "outcome": call.ending(), "result": call.result()});
            add(HISTORY, call.thread, &name, start..end, args);
        }
        let mut now = 0;
        for run in Interleaving::new(&lookup, StepDetail::Full).runs {
            let Some(thread) = run.thread else { continue };
            let name = lookup.call(run.call).map_or("running".to_owned(), |call| call.title());
            let end = now + run.rows.len().max(1);
            add(INTERLEAVING, thread, &name, now..end, json!({"continued": run.continued}));
            for (tick, row) in (now..).zip(&run.rows) {
                let place = row.source.map(|source| lookup.place(source));
                let code = row.source.and_then(|source| lookup.code(source));
                let args = json!({"place": place, "code": code});
                add(INTERLEAVING, thread, &row.text, tick..tick + 1, args);
            }
            now = end;
        }

        for (pid, thread) in tracks {
            let process = if pid == HISTORY { "history" } else { "interleaving" };
            let names =
                [("process_name", process.to_owned()), ("thread_name", lookup.thread(thread))];
            events.extend(names.map(|(kind, name)| {
                json!({"ph": "M", "name": kind, "pid": pid, "tid": tid(pid, thread), "args": {"name": name}})
            }));
        }
        let about = json!({"test": self.test, "problem": headline(self)});
        json!({"traceEvents": events, "otherData": about}).to_string()
    }
}

/// Perfetto expects a thread id to belong to one process, and to differ from the process ids.
fn tid(pid: u32, thread: ThreadNumber) -> u64 {
    10 + 2 * u64::from(thread.0) + u64::from(pid)
}
