//! What an entry did, in words. A phrase begins with a verb in its plain form: `lock self.jobs`.

use super::naming::Namer;
use crate::analysis::{Analysis, Purpose};
use crate::code::expression::WrittenCall;
use crate::record::StepKind;
use crate::wording::{bytes, clip, duration, harmless};
use std::time::Duration;

const LONGEST_TEXT: usize = 280;

/// By the start of a method's name, what it does to its receiver. The first that fits counts.
const VERBS: [(&str, &str); 12] = [
    ("try_recv", "try to receive from"),
    ("try_send", "try to send on"),
    ("recv", "receive from"),
    ("blocking_recv", "receive from"),
    ("send", "send on"),
    ("blocking_send", "send on"),
    ("notify_one", "notify one waiter on"),
    ("notify_", "notify all waiters on"),
    ("notified", "wait on"),
    ("changed", "wait on"),
    ("wait", "wait on"),
    ("unpark", "unpark"),
];

/// `locks self.jobs`.
pub(super) fn third_person(phrase: &str) -> String {
    let (verb, rest) = phrase.split_at(phrase.find(' ').unwrap_or(phrase.len()));
    match verb.strip_suffix('y') {
        Some(stem) => format!("{stem}ies{rest}"),
        None => format!("{verb}s{rest}"),
    }
}

/// The short form, for a row.
pub(super) fn row<'a>(
    analysis: &Analysis<'a>,
    entry: usize,
    namer: &mut Namer<'_, 'a>,
    shows_orderings: bool,
) -> String {
    match of_call(analysis, entry, namer) {
        Some(phrase) if analysis.waits_at(entry) => third_person(&phrase),
        Some(phrase) => phrase.strip_prefix("call ").unwrap_or(&phrase).to_owned(),
        None => {
            let (text, action) =
                (of_step(analysis, entry, namer), &analysis.trace.focus(entry).action);
            match action.ordering().filter(|_| shows_orderings || !action.is_access()) {
                Some(ordering) => format!("{text} ({ordering:?})"),
                None => text,
            }
        }
    }
}

/// The form for a sentence.
pub(super) fn spelled_out<'a>(
    analysis: &Analysis<'a>,
    entry: usize,
    namer: &mut Namer<'_, 'a>,
) -> String {
    if let Some(phrase) = of_call(analysis, entry, namer) {
        return phrase;
    }
    let (step, at) = (analysis.trace.focus(entry), analysis.trace.entries[entry].focus);
    let place = if step.action.is_access() { namer.name(analysis, entry) } else { None };
    let Some(place) = place else {
        let text = of_step(analysis, entry, namer);
        return match step.action {
            StepKind::Io { .. } => format!("call `{text}`"),
            StepKind::Join { .. } => text.replacen("join", "wait for the end of", 1),
            StepKind::Begin | StepKind::Poll { .. } | StepKind::Event { .. } => "go on".to_owned(),
            _ => text,
        };
    };
    let mut value = |value| namer.value(value, at);
    match step.action {
        StepKind::Load { value: seen, .. } | StepKind::Read { value: Some(seen) } => {
            format!("read {place} as {}", value(seen))
        }
        StepKind::Store { value: new, .. } | StepKind::Write { value: Some(new) } => {
            format!("set {place} to {}", value(new))
        }
        StepKind::Update { old, new, .. } if old == new => {
            format!("leave {place} at {}", value(old))
        }
        StepKind::Update { old, new, .. } => {
            format!("change {place} from {} to {}", value(old), value(new))
        }
        StepKind::FailedExchange { expected, found, .. } => {
            format!("fail to change {place} from {} (it is {})", value(expected), value(found))
        }
        _ => format!("{} {place}", step.action.name()),
    }
}

/// For a call into a closed library, unless one of its steps says more.
fn of_call<'a>(analysis: &Analysis<'a>, entry: usize, namer: &mut Namer<'_, 'a>) -> Option<String> {
    let (trace, waits) = (&analysis.trace, analysis.waits_at(entry));
    let step = trace.focus(entry);
    if trace.entries[entry].panics {
        return Some("panic".to_owned());
    }
    let Some(call) = trace.library_call(step) else {
        // A function of std's that ends by jumping to the system call leaves no frame.
        let written =
            trace.lookup.snippet(trace.source(step).filter(|_| step.action == StepKind::Wake)?);
        return written?.call("").filter(|it| it.is_method).map(|it| of_other_call(&it, ""));
    };
    let is_operator =
        !call.is_written && call.purpose == Purpose::Other && !step.action.synchronises();
    if is_operator && step.action.is_access() && !waits && namer.knows_name(analysis, entry) {
        return None;
    }
    let speaks_for_itself = trace.is_notable(trace.entries[entry].focus)
        || matches!(step.action, StepKind::Allocate | StepKind::Free) && !call.is_about_lock();
    if call.purpose == Purpose::Access || (speaks_for_itself && !waits) {
        return None;
    }
    let (method, lock) =
        (&*call.written.name, call.is_about_lock().then(|| namer.name(analysis, entry)));
    let taken = analysis.waits.acquisitions.get(&trace.entries[entry].first_part);
    let was_only_waiting = || taken.is_some_and(|it| analysis.waits.in_vain.contains(it));
    let phrase = match (call.purpose, lock.flatten()) {
        (Purpose::Acquire { is_shared }, Some(lock)) => {
            let verb = match is_shared {
                true if method.contains("acquire") => "acquire",
                true => "read-lock",
                false if method.contains("write") => "write-lock",
                false => "lock",
            };
            format!("{}{verb} {lock}", if method.starts_with("try_") { "try to " } else { "" })
        }
        (Purpose::Release, Some(lock)) if was_only_waiting() => format!("stop waiting for {lock}"),
        (Purpose::Release, Some(lock)) if call.callee.file.contains("semaphore") => {
            format!("release {lock}")
        }
        (Purpose::Release, Some(lock)) => format!("unlock {lock}"),
        _ if matches!(step.action, StepKind::Join { .. }) => return None,
        _ => of_other_call(&call.written, call.callee.function_around()),
    };
    Some(match phrase.strip_prefix("call ") {
        _ if !waits || phrase.starts_with("wait ") => phrase,
        Some("scope()" | "thread::scope()") => "wait for the threads of its scope".to_owned(),
        Some(call) => format!("wait in {call}"),
        None => format!("wait to {phrase}"),
    })
}

fn of_other_call(written: &WrittenCall, function: &str) -> String {
    let (method, function) = (clip(&written.name, 40), clip(function, 60));
    let verb = VERBS.iter().find(|(start, _)| method.starts_with(start));
    match (written.subject.as_deref(), verb) {
        (Some(subject), _) if method.is_empty() => format!("wait for {subject}"),
        (Some(subject), Some((_, verb))) if written.is_method => format!("{verb} {subject}"),
        (Some(subject), _) if written.is_method => format!("call {subject}.{method}()"),
        (Some(subject), _) if method == "drop" => format!("drop {subject}"),
        _ if method == "drop" => match function.split_once("::") {
            Some((owner, _)) => format!("drop its {owner}"),
            None => "drop a value".to_owned(),
        },
        _ if method.ends_with('!') => format!("call {method}"),
        _ if written.is_awaited && written.owner.is_none() => format!("call {method}()"),
        _ => match &written.owner {
            Some(owner) => format!("call {}::{method}()", clip(owner, 40)),
            None => format!("call {function}()"),
        },
    }
}

/// Such as `load self.head → 0`.
fn of_step<'a>(analysis: &Analysis<'a>, entry: usize, namer: &mut Namer<'_, 'a>) -> String {
    let (trace, at) = (&analysis.trace, analysis.trace.entries[entry].focus);
    let step = &trace.steps[at];
    if let Some(task) = trace.task_spawned_by(at) {
        return format!("spawn {}", trace.lookup.actor(task));
    }
    let verb = match step.action.name() {
        name if name.starts_with("compare_exchange") => "CAS".to_owned(),
        name => harmless(&clip(name, 30)),
    };
    let place = namer.name(analysis, entry).map(|name| format!(" {name}")).unwrap_or_default();
    let mut value = |value| namer.value(value, at);
    match step.action {
        StepKind::Load { value: seen, .. } | StepKind::Read { value: Some(seen) } => {
            format!("{verb}{place} → {}", value(seen))
        }
        StepKind::Store { value: new, .. } | StepKind::Write { value: Some(new) } => {
            format!("{verb}{place} = {}", value(new))
        }
        StepKind::Update { old, new, .. } => {
            format!("{verb}{place}: {} → {}", value(old), value(new))
        }
        StepKind::FailedExchange { expected, found, .. } if expected == found => {
            format!("{verb}{place} fails spuriously")
        }
        StepKind::FailedExchange { found, .. } => {
            format!("{verb}{place} fails on {}", value(found))
        }
        StepKind::Allocate => format!("{verb}{place} ({})", bytes(step.size)),
        StepKind::Wait if !place.is_empty() => format!("wait on{place}"),
        StepKind::Sleep { nanoseconds: time @ 1.. } => {
            format!("sleep {}", duration(Duration::from_nanos(time)))
        }
        StepKind::Spawn { child } | StepKind::Join { child } => {
            format!("{verb} {}", trace.lookup.thread(child))
        }
        StepKind::Event { ref text } => format!("log: {}", clip(text, LONGEST_TEXT)),
        StepKind::Io { ref text, .. } => harmless(&clip(text, LONGEST_TEXT)),
        StepKind::Poll { is_put_off: true, .. } => {
            "put off, so that other tasks run first".to_owned()
        }
        StepKind::Poll { .. } => "polled".to_owned(),
        _ => format!("{verb}{place}"),
    }
}
