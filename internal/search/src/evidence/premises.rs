//! What a failure rests on besides the code under test: settings, earlier panics, and whatever was
//! outside the schedule.

use crate::execution::{Defect, Execution};
use threadcheck_runtime::{Finding, Outcome, Panic, ThreadId};
use threadcheck_trace::Note;

/// What the messages of std, tokio and the usual channels have in them, when the thread or task at the
/// other end has died.
const CONSEQUENCES: [&str; 9] = [
    "a scoped thread panicked",
    "Any { .. }",
    "PoisonError",
    "poisoned",
    "JoinError::Panic",
    "RecvError",
    "SendError",
    "Disconnected",
    "Canceled",
];

/// The earlier panic that this one only passes on, if there is one.
pub(super) fn cause<'a>(last: &Panic, outcome: &'a Outcome) -> Option<&'a (ThreadId, Panic)> {
    let earlier = || outcome.panics.iter().take_while(|(_, it)| it != last);
    // `resume_unwind` keeps the message, and has no place of its own.
    let resumed = earlier().find(|(_, it)| last.location.is_none() && it.message == last.message);
    let is_consequence = CONSEQUENCES.iter().any(|text| last.message.contains(text));
    resumed.or(earlier().next().filter(|_| is_consequence))
}

fn leading(note: Note) -> Note {
    Note { comes_first: true, ..note }
}

/// `has_calls` says that a panic may be the result of a call, which the history shows.
pub(super) fn notes(execution: &Execution, has_calls: bool) -> Vec<Note> {
    let (outcome, mut notes) = (&execution.outcome, Vec::new());
    if outcome.premises.early_timeout {
        let text = "This needs a sleep or a timeout to end while another thread could still run. If they \
            are only safety nets here, or stand for a wait that is surely long enough, add:";
        notes.push(leading(Note::hint(text, ".timeouts(Timeouts::WhenIdle)")));
    }
    if outcome.premises.reordered_tasks {
        let text = "This needs tasks to run in an order that their runtime allows, but does not take \
            today. To keep to that one, use:";
        notes.push(leading(Note::hint(text, ".reorder_tasks(false)")));
    }
    if outcome.is_stale_unasked() {
        let text = "This needs a stale value, which the declared orderings allow, though x86 may never \
            give it. To have every load see the newest store, add:";
        notes.push(leading(Note::hint(text, ".memory(Memory::Sequential)")));
    }
    let is_unexplained = match &execution.defect {
        Some(Defect::Finding(Finding::SpawnedThreadPanicked(_))) => false,
        Some(Defect::Panic(_, last)) => {
            cause(last, outcome).is_none() && outcome.panics.first().is_some_and(|it| it.1 != *last)
        }
        _ => true,
    };
    if execution.has_survived_panic {
        let text = "The program caught this panic, or never joined its thread, and went on to its end. \
            If that is meant, add:";
        notes.push(leading(Note::hint(text, ".allow_caught_panics()")));
    } else if let Some((_, first)) = outcome.panics.first().filter(|_| is_unexplained && !has_calls)
    {
        let place = first.location.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
        let text = format!("An earlier panic{place} was caught, and may be the cause:");
        notes.push(leading(Note { code: first.message.clone(), ..Note::new(text) }));
    }
    if outcome.was_ticking {
        notes.push(Note::new("A timer in the background kept firing, but that led nowhere."));
    }
    notes
}

/// Why the schedule does not account for all that happened, if it does not.
pub(super) fn inexactness(outcome: &Outcome) -> Option<Note> {
    let participants = outcome.participants;
    let text = match participants.has_outside_peer {
        _ if outcome.exact => return None,
        true => {
            "Replay may differ: a child process or a peer outside the schedule took part, in real time."
        }
        false => {
            "Replay is not exact: a thread waited for something that the scheduler cannot see."
        }
    };
    Some(Note::new(text))
}
