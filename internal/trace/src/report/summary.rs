//! The first lines of a report, which say what went wrong.

use super::text::{Document, FAINT, PLACE, PLAIN, RIGHT, STRONG, SWITCH, Styled, WRONG};
use super::{waits, write_source};
use crate::interleaving::Interleaving;
use crate::lookup::Lookup;
use crate::record::*;
use crate::wording::{VALUE_LIMIT, bytes, clip, count, duration, one_of};
use anstyle::Style;

/// The culprit's results are shown at length: they may differ in one character.
const RESULT_LIMIT: usize = 1_000;
const MOST_POSSIBLE: usize = 6;
const MOST_IN_ORDER: usize = 12;
pub(super) const MOST_MESSAGE_LINES: usize = 30;

pub(crate) fn headline(record: &Record) -> &str {
    if record.waiting_tasks.is_empty() { title(&record.problem) } else { "deadlock among tasks" }
}

fn title(problem: &Problem) -> &str {
    match problem {
        Problem::Inconsistent(Criterion::Linearizable) => "not linearizable",
        Problem::Inconsistent(Criterion::Sequential) => "not sequentially consistent",
        Problem::Inconsistent(Criterion::Quiescent) => "not quiescently consistent",
        Problem::Inconsistent(Criterion::HappensBefore) => "not linearizable under weak memory",
        Problem::ModelMismatch => "disagreement with the model",
        Problem::Panic { .. } => "panic",
        Problem::Deadlock(_) => "deadlock",
        Problem::LostWakeUp(_) => "lost wake-up",
        Problem::Livelock(_) => "livelock",
        Problem::Timeout { .. } => "timeout",
        Problem::Crash { .. } => "crash",
        Problem::MemoryCap { .. } => "memory cap passed",
        Problem::Invariant { .. } => "broken invariant",
        Problem::Leak(_) => "leak or double drop",
        Problem::Obstruction(_) => "not obstruction-free",
        Problem::UseAfterFree { access, .. } if access.action == StepKind::Free => "double free",
        Problem::UseAfterFree { .. } => "use after free",
        Problem::DataRace { .. } => "data race",
        Problem::Other { title, .. } => title,
    }
}

pub(crate) fn write(document: &mut Document, lookup: &Lookup<'_>, interleaving: &Interleaving<'_>) {
    let mut out = SummaryWriter { document, lookup, interleaving };
    match &lookup.record.problem {
        Problem::Inconsistent(_) => out.inconsistent(),
        Problem::ModelMismatch => out.mismatch(),
        Problem::Panic { spot, message, location } => out.panic(spot.as_ref(), message, location),
        Problem::Deadlock(spots) if !lookup.record.waiting_tasks.is_empty() => {
            out.say("No task or thread can go on, and nothing is left to wake one.");
            out.stuck(spots, CallOutcome::Blocked, "waits");
        }
        Problem::Deadlock(spots) => {
            out.say("No thread can go on, and nothing is left to wake one.");
            out.stuck(spots, CallOutcome::Blocked, "waits");
        }
        Problem::LostWakeUp(spots) => {
            out.say("A call is still blocked, where the specification would have returned.");
            out.stuck(spots, CallOutcome::Blocked, "waits");
            out.document.gap();
            if lookup.record.explanation.as_ref().is_some_and(|it| it.possible != ["()"]) {
                out.alternatives("It should have returned ");
            }
        }
        Problem::Livelock(spots) => {
            out.say("A loop does not end, even when every thread gets its turn.");
            out.stuck(spots, CallOutcome::Running, "spins");
        }
        Problem::Timeout { limit, .. } => {
            out.say(format!("One execution did not finish within {}.", duration(*limit)));
            out.stuck(&[], CallOutcome::Running, "is still running");
        }
        Problem::Crash { cause, .. } => out.say(format!("The process died: {cause}.")),
        Problem::MemoryCap { limit, .. } => {
            out.say(format!("One execution needed more than the cap of {}.", bytes(*limit)));
        }
        Problem::Invariant { name, message } => {
            let which =
                if name.is_empty() { "An invariant" } else { &format!("The invariant `{name}`") };
            out.say(format!("{which} does not hold after these calls."));
            out.quote(message);
        }
        Problem::Leak(message) | Problem::Other { message, .. } => {
            message.lines().for_each(|line| out.say(line.replace('\t', "    ")));
        }
        Problem::Obstruction(spot) => {
            out.say("A call cannot finish while the other threads are frozen.");
            out.stuck(std::slice::from_ref(spot), CallOutcome::Running, "waits");
        }
        Problem::UseAfterFree { allocation, free, access } => {
            let misuse = if access.action == StepKind::Free { "freed again" } else { "used" };
            out.say(format!("A block of memory was {misuse} after it had been freed."));
            out.document.gap();
            allocation.iter().chain([free]).for_each(|step| out.access(PLAIN, step));
            out.access(WRONG, access);
        }
        Problem::DataRace { first, second, too_weak } => {
            out.say(
                "Two threads access the same memory, and neither access happens before the other.",
            );
            out.document.gap();
            [first, second].into_iter().for_each(|access| out.access(WRONG, access));
            if !too_weak.is_empty() {
                out.document.gap();
                out.say("Too weak to order them (that takes a Release, read by an Acquire):");
                out.document.gap();
                too_weak.iter().for_each(|access| out.access(SWITCH, access));
            }
        }
    }
    document.gap();
    let mut lead = Styled::new(STRONG, "  Cause: ");
    for sentence in &interleaving.cause {
        let indent = Styled::default().pad(lead.width());
        document.hang(std::mem::replace(&mut lead, indent), &Styled::plain(sentence));
    }
}

/// The longest order that worked, and where it left the model.
pub(crate) fn write_order(document: &mut Document, lookup: &Lookup<'_>) {
    let Some(explanation) = &lookup.record.explanation else { return };
    let order: Vec<_> = explanation.order.iter().filter_map(|&id| lookup.call(Some(id))).collect();
    // An order of calls that ran alone only repeats the table.
    if order.iter().any(|call| call.phase == Phase::Parallel) {
        let skipped = order.len().saturating_sub(MOST_IN_ORDER);
        let mut calls: Vec<_> = order[skipped..].iter().map(|call| lookup.mention(call)).collect();
        if skipped > 0 {
            calls.insert(0, count(skipped, "earlier call"));
        }
        let lead = Styled::new(FAINT, "  Longest order that works: ");
        document.hang_list(lead, calls.iter().map(Styled::plain));
    }
    if !explanation.state.is_empty() {
        let lead = Styled::new(FAINT, "  The model at that point:  ");
        document.hang(lead, &Styled::plain(clip(&explanation.state, RESULT_LIMIT)));
    }
}

struct SummaryWriter<'a> {
    document: &'a mut Document,
    lookup: &'a Lookup<'a>,
    interleaving: &'a Interleaving<'a>,
}

impl SummaryWriter<'_> {
    fn say(&mut self, sentence: impl AsRef<str>) {
        self.document.prose(2, &Styled::plain(sentence));
    }

    fn quote(&mut self, message: &str) {
        self.document.gap();
        for line in message.lines().take(MOST_MESSAGE_LINES) {
            let line = clip(&line.replace('\t', "    "), RESULT_LIMIT);
            self.document.prose(4, &Styled::new(WRONG, line));
        }
        if let more @ 1.. = message.lines().skip(MOST_MESSAGE_LINES).count() {
            self.document.prose(4, &Styled::new(FAINT, format!("… {}", count(more, "more line"))));
        }
    }

    /// "get(0) on thread 2 returned None".
    fn culprit(&self) -> Option<Styled> {
        let call = self.lookup.culprit()?;
        let (verb, what) = match &call.outcome {
            CallOutcome::Returned(value) if !value.is_empty() => (" returned ", value.as_str()),
            CallOutcome::Returned(_) => (" ", "returned"),
            CallOutcome::Panicked(message) => (" panicked with ", message.as_str()),
            _ => (" ended as ", call.ending()),
        };
        let text = Styled::new(STRONG, self.lookup.single_out(call)).and(PLAIN, verb);
        Some(text.and(WRONG, clip(what, RESULT_LIMIT)))
    }

    fn alternatives(&mut self, lead: &str) {
        let Some(explanation) = &self.lookup.record.explanation else { return };
        let all = &explanation.possible;
        let limit = if all.len() > 2 { VALUE_LIMIT } else { RESULT_LIMIT };
        let mut shown: Vec<_> = all.iter().take(MOST_POSSIBLE).map(|it| clip(it, limit)).collect();
        if all.len() > shown.len() {
            shown.push(count(all.len() - shown.len(), "other result"));
        }
        if !shown.is_empty() {
            let text = Styled::plain(lead).and(RIGHT, one_of(&shown));
            self.document.prose(2, &text.and(PLAIN, "."));
        }
    }

    fn inconsistent(&mut self) {
        let Some(culprit) = self.culprit() else {
            return self.say("No order of these calls explains their results.");
        };
        self.document.prose(2, &culprit.and(PLAIN, ", which no order of these calls explains."));
        self.alternatives("It could have returned ");
    }

    fn mismatch(&mut self) {
        if let Some(culprit) = self.culprit() {
            self.document.prose(2, &culprit.and(PLAIN, "."));
        }
        self.alternatives("The model gives ");
        self.say(match self.lookup.record.threads.iter().any(|thread| thread.spawned) {
            true => "The calls ran one at a time, but beside threads that the structure started.",
            false => "This is not a race: the calls ran one at a time.",
        });
    }

    fn panic(&mut self, spot: Option<&Spot>, message: &str, location: &str) {
        let lookup = self.lookup;
        let panicked = |call: &&RecordedCall| matches!(call.outcome, CallOutcome::Panicked(_));
        let call =
            spot.map_or(lookup.record.calls.iter().find(panicked), |it| lookup.call(it.call));
        let who = match (call, spot) {
            (Some(call), _) => lookup.single_out(call),
            (None, Some(spot)) => lookup.thread(spot.thread),
            (None, None) => "The code under test".to_owned(),
        };
        self.document.prose(2, &Styled::new(STRONG, who).and(PLAIN, " panicked:"));
        self.quote(message);
        let named = lookup.record.problem.panic_line();
        let last_seen = spot.and_then(|spot| spot.source.as_deref());
        let in_std = |line: &&SourceLine| line.file.starts_with("/rustc/");
        match named.as_ref().filter(|line| last_seen.is_none() || !in_std(line)).or(last_seen) {
            Some(line) => write_source(self.document, lookup, 4, line),
            None => self.document.prose(4, &Styled::new(PLACE, lookup.path(location))),
        }
    }

    fn stuck(&mut self, spots: &[Spot], outcome: CallOutcome, verb: &str) {
        waits::write(self.document, (self.lookup, self.interleaving), (spots, outcome), verb);
    }

    fn access(&mut self, style: Style, access: &RecordedAccess) {
        let size = if access.size == 0 { "memory".to_owned() } else { bytes(access.size) };
        let name = access.action.name();
        let action = match (&access.action, access.action.ordering()) {
            (StepKind::Free, _) => "frees the block".to_owned(),
            (_, Some(ordering)) => format!("does an atomic {name} ({ordering:?})"),
            (StepKind::Read { .. } | StepKind::Write { .. } | StepKind::Allocate, _) => {
                format!("{name}s {size}")
            }
            _ => format!("does a {name}"),
        };
        self.spot(&access.spot, Styled::new(style, action));
    }

    fn spot(&mut self, spot: &Spot, action: Styled) {
        let who = Styled::new(STRONG, self.lookup.thread(spot.thread));
        let mut text = who.and(PLAIN, " ").then(&action);
        if let Some(call) = self.lookup.call(spot.call) {
            text = text.and(PLAIN, " in ").and(STRONG, call.title());
        }
        self.document.prose(4, &text);
        if let Some(source) = &spot.source {
            write_source(self.document, self.lookup, 6, source);
        }
    }
}
