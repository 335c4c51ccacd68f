//! The list of those that are stuck: where each waits, for what, and who holds that.

use super::text::{Document, FAINT, PLAIN, STRONG, Styled, WRONG};
use super::write_source;
use crate::interleaving::{Interleaving, Waiter};
use crate::lookup::Lookup;
use crate::record::*;
use crate::wording::count;
use std::collections::HashMap;

/// So many are listed that stand at one line.
const MOST_ALIKE: usize = 2;

/// Lists the waiting tasks, and the threads at `spots` or else those whose call has this `outcome`.
pub(super) fn write(
    out: &mut Document,
    (lookup, interleaving): (&Lookup<'_>, &Interleaving<'_>),
    (spots, outcome): (&[Spot], CallOutcome),
    verb: &str,
) {
    let record = lookup.record;
    let calls = record.calls.iter().filter(|call| spots.is_empty() && call.outcome == outcome);
    let implied = calls.map(|call| Spot { thread: call.thread, call: Some(call.id), source: None });
    let spots = Vec::from_iter(spots.iter().cloned().chain(implied));
    let last: HashMap<_, _> = record.steps.iter().map(|it| (it.thread, &it.source)).collect();

    let tasks = record.waiting_tasks.iter().map(|task| {
        let thread = task.root_of.map(|it| format!(" of {}", lookup.thread(it)));
        (
            task.actor(),
            (lookup.task(&task.title) + &thread.unwrap_or_default(), None),
            task.source.as_deref(),
        )
    });
    let threads = spots.iter().map(|spot| {
        let source = spot.source.as_deref().or_else(|| last.get(&spot.thread)?.as_deref());
        (
            Some(Actor::Thread(spot.thread)),
            (lookup.thread(spot.thread), lookup.call(spot.call)),
            source,
        )
    });
    let mut listed = HashMap::<_, usize>::new();
    out.gap();
    for (actor, who, source) in tasks.chain(threads) {
        let waiter = actor.and_then(|actor| interleaving.waiters.get(&actor));
        let source = waiter.and_then(|it| it.source).or(source);
        let alike = listed.entry(source).or_default();
        *alike += usize::from(source.is_some() && waiter.is_none_or(|it| it.remarks.is_empty()));
        if *alike <= MOST_ALIKE {
            write_one(out, lookup, who, (waiter, source), verb);
        }
    }
    if let more @ 1.. = listed.values().map(|alike| alike.saturating_sub(MOST_ALIKE)).sum::<usize>()
    {
        out.prose(
            4,
            &Styled::new(FAINT, format!("and {} at the same lines", count(more, "other"))),
        );
    }
}

fn write_one(
    out: &mut Document,
    lookup: &Lookup<'_>,
    (who, call): (String, Option<&RecordedCall>),
    (waiter, source): (Option<&Waiter<'_>>, Option<&SourceLine>),
    verb: &str,
) {
    let action =
        waiter.and_then(|it| it.action.as_deref()).filter(|_| verb == "waits").unwrap_or(verb);
    let function = waiter.and_then(|it| it.function.clone());
    let within =
        Vec::from_iter(call.map(RecordedCall::title).into_iter().chain(function)).join(" › ");
    let text = Styled::new(STRONG, who).and(PLAIN, " ").and(WRONG, action);
    out.prose(4, &text.and(PLAIN, if within.is_empty() { "" } else { " in " }).and(STRONG, within));
    source.inspect(|source| write_source(out, lookup, 6, source));
    waiter.iter().flat_map(|it| &it.remarks).for_each(|it| out.prose(6, &Styled::plain(it)));
}
