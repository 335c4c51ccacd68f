//! Works out what the steps of an execution mean, before any is chosen or put into words.
//!
//! 1. [`scope`] decides whose code is looked into: the user's, the crate under test, and any library that
//!    the failure lies in.
//! 2. [`entries`] makes one entry of all the steps of a call into any other library.
//! 3. [`memory`] finds the steps that conflict, [`cause`] those on either side of each race, and [`waits`]
//!    what each stuck thread waits for.
//! 4. [`relevance`] ranks the entries.
//!
//! Apart from sorting, each stage takes time in proportion to the number of steps. They only choose what a
//! report shows, and no verdict depends on them.

mod cause;
mod entries;
mod library;
mod memory;
mod race;
mod relevance;
mod scope;
mod waits;
mod windows;

pub(crate) use cause::Cause;
pub(crate) use entries::{Entry, Trace};
pub(crate) use library::Purpose;
pub(crate) use memory::BlockAddress;
pub(crate) use relevance::Relevance;
pub(crate) use waits::Standstill;

use crate::code::Part;
use crate::lookup::Lookup;
use crate::record::Problem;
use scope::Scope;
use waits::Waits;
use windows::Window;

pub(crate) struct Analysis<'a> {
    pub(crate) trace: Trace<'a>,
    /// The one that explains most comes last.
    pub(crate) causes: Vec<Cause>,
    pub(crate) waits: Waits,
    /// One for each entry.
    pub(crate) ranks: Vec<Relevance>,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(lookup: &'a Lookup<'a>) -> Self {
        let windows = windows::find(lookup.record);
        let (trace, causes) = explain(lookup, Scope::of_failure(lookup), &windows);
        let mut scope = trace.scope.clone();
        let is_stuck_in_pool = causes.is_empty()
            && !windows.is_empty()
            && lookup.record.waiting_tasks.is_empty()
            && matches!(lookup.record.problem, Problem::Deadlock(_));
        let is_wider = match lookup.record.calls.is_empty() {
            true => (is_stuck_in_pool || oversleeps(&trace)) && scope.open_all(Part::Executor),
            false => is_test_of_lock(&trace) && scope.open_all(Part::Locks),
        };
        let (trace, causes) =
            if is_wider { explain(lookup, scope, &windows) } else { (trace, causes) };
        Self::rank(causes, trace)
    }

    /// The same execution with every library looked into, and the same steps as its causes.
    pub(crate) fn whole(&self) -> Self {
        let lookup = self.trace.lookup;
        let trace = Trace::new(lookup, Scope::of_everything(lookup));
        let causes = self.causes.iter().map(|cause| cause.carried_over(&self.trace, &trace));
        Self::rank(causes.collect(), trace)
    }

    fn rank(causes: Vec<Cause>, trace: Trace<'a>) -> Self {
        let waits = waits::find(&trace);
        let ranks = relevance::ranks(&trace, &causes, &waits.stuck);
        Self { trace, causes, waits, ranks }
    }

    /// Whether an entry ends in a wait, be it for a while or for good.
    pub(crate) fn waits_at(&self, entry: usize) -> bool {
        let stuck = self.waits.stuck.get(&self.trace.focus(entry).actor());
        let is_awaited = self
            .trace
            .library_call(self.trace.focus(entry))
            .is_some_and(|it| it.written.is_awaited);
        self.trace.entries[entry].waits || (is_awaited && stuck.is_some_and(|it| it.entry == entry))
    }
}

/// Widens a scope until it shows the cause.
fn explain<'a>(
    lookup: &'a Lookup<'a>,
    scope: Scope<'a>,
    windows: &[Window],
) -> (Trace<'a>, Vec<Cause>) {
    /// A schedule with more has hardly been shrunk, so its windows mean little.
    const MOST_PREEMPTIONS: usize = 3;
    let preemptions = windows.iter().filter(|it| it.edges.is_some()).count();
    let mut wider = scope.clone();
    let may_widen = preemptions <= MOST_PREEMPTIONS && wider.widen(windows);
    if may_widen && preemptions == 1 {
        return explain(lookup, wider, windows);
    }
    let trace = Trace::new(lookup, scope);
    let causes = cause::find(&trace, windows);
    // One of several preemptions may be held inside a library only by the others.
    match !may_widen || causes.iter().any(|cause| cause.spans_calls(&trace)) {
        true => (trace, causes),
        false => explain(lookup, wider, windows),
    }
}

/// Whether the operations share nothing but a lock, which must then be what gave a wrong result.
fn is_test_of_lock(trace: &Trace<'_>) -> bool {
    let mut shared = (0..trace.entries.len())
        .filter(|&it| trace.sharing.variables[trace.entries[it].focus] != 0);
    !matches!(trace.lookup.record.problem, Problem::Deadlock(_))
        && shared.all(|entry| {
            let step = trace.focus(entry);
            trace.library_call(step).is_some_and(|call| call.is_about_lock())
                && trace.scope.is_in_closures(step.frame)
        })
}

/// Whether a task is stuck in a sleep, which only its runtime can be to blame for.
fn oversleeps(trace: &Trace<'_>) -> bool {
    let waits = waits::find(trace).stuck.into_values();
    let mut calls = waits.filter_map(|it| trace.library_call(trace.focus(it.entry)));
    calls.any(|call| call.written.is_awaited && call.written.name.starts_with("sleep"))
}
