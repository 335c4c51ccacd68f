//! What else the reader of a failure should know, or could try.

use super::Evidence;
use crate::definition::{Pattern, Reference};
use crate::erased::Answer;
use crate::judge::{Explanation, Relaxation};
use threadcheck_runtime::Ending;
use threadcheck_search::Defect;
use threadcheck_trace::Note;

/// Words in a result that says "not now", which real structures often give spuriously.
const REFUSALS: [&str; 6] = ["None", "false", "Err", "Retry", "Empty", "Full"];
/// Words in the name of an operation whose result is often approximate.
const MEASURES: [&str; 7] = ["len", "size", "count", "empty", "full", "capacity", "available"];

fn is_refusal(result: &str) -> bool {
    result.split(|it: char| !it.is_alphanumeric()).any(|word| REFUSALS.contains(&word))
}

pub(super) fn about_culprit(evidence: &Evidence<'_>, explanation: &Explanation) -> Option<Note> {
    let call = &evidence.program.calls()[explanation.culprit];
    let operation = &evidence.test.operations[call.operation];
    let answer = evidence.history.calls[explanation.culprit].answer;
    let (name, result) = (&operation.name, call.show(answer));
    if answer.result().is_some() && !operation.checking.requirements.is_empty() {
        return Some(Note::new(format!(
            "The results of `{name}` must pass the test given to `satisfies`."
        )));
    }
    if answer.result().is_some() && explanation.possible.iter().any(|&it| call.show(it) == result) {
        return Some(Note::new(format!(
            "These results of `{name}` print alike, but `==` tells them apart, as it does two NaNs."
        )));
    }
    let has_model = operation.model.step.is_some();
    let may_wait = operation.model.blocks.is_some() || operation.model.queues.is_some();
    if answer == Answer::PENDING && has_model && !may_wait {
        return Some(Note::hint(
            format!(
                "The model of `{name}` never waits. If it should, say when after declaring it:"
            ),
            ".blocks_while(|model| …)",
        ));
    }
    if explanation.possible == [Answer::PENDING] {
        return Some(Note::new(format!(
            "`{name}` should still be waiting: the specification would block."
        )));
    }
    if answer == Answer::GAVE && !call.gives_guard && explanation.possible.is_empty() {
        return Some(Note::new(about_ids(evidence, explanation.culprit)));
    }
    let is_measure = name.split('_').any(|word| MEASURES.contains(&word));
    match explanation.relaxation {
        Relaxation::Spurious | Relaxation::Unchecked if is_measure => Some(Note::hint(
            format!(
                "If `{name}` is only approximate on purpose, say so after declaring it. That may hide \
                 a real bug, in which values are lost or counted twice:"
            ),
            ".unchecked()",
        )),
        Relaxation::Spurious if is_refusal(&result) => Some(Note::hint(
            format!(
                "If `{name}` may give this spuriously, say so after declaring it. That may hide a \
                 real bug, in which a value is lost:"
            ),
            format!(".spurious({:?})", Pattern::generalising(&result)),
        )),
        Relaxation::Nothing if may_be_a_meeting(evidence, explanation) => Some(Note::hint(
            "If these calls succeed only by meeting, as at a rendezvous, no order of whole calls \
                 can explain them. Test them against a model with threadcheck-stm, and `waits`.",
            "",
        )),
        _ => None,
    }
}

/// The culprit succeeded where it would fail alone, and another call needs it to have done so.
fn may_be_a_meeting(evidence: &Evidence<'_>, explanation: &Explanation) -> bool {
    let (call, history) = (&evidence.program.calls()[explanation.culprit], evidence.history);
    matches!(evidence.test.reference, Reference::Itself)
        && history.overlaps_another(explanation.culprit)
        && !is_refusal(&call.show(history.calls[explanation.culprit].answer))
        && !explanation.possible.is_empty()
        && explanation.possible.iter().all(|&answer| is_refusal(&call.show(answer)))
}

fn about_ids(evidence: &Evidence<'_>, culprit: usize) -> String {
    let history = &evidence.history.calls;
    let mut others =
        (0..history.len()).filter(|&it| it != culprit && history[it].answer == Answer::GAVE);
    let relation = match others.any(|other| history[other].class == history[culprit].class) {
        true => "equals one that the specification keeps apart from it, or the reverse",
        false => "is new, where the specification gives one that is in use",
    };
    format!("Ids are compared up to renaming. The id that this call gave {relation}.")
}

/// One call that waits or spins while all others have returned may simply not be declared blocking.
pub(super) fn about_waiting(evidence: &Evidence<'_>) -> Option<Note> {
    let Some(Defect::Stuck(Ending::Blocked | Ending::Livelock, places)) = evidence.defect else {
        return None;
    };
    let [place] = places[..] else { return None };
    let call = evidence.program.calls().iter().find(|it| it.label.0 == place.label)?;
    let name = &evidence.test.operations[call.operation].name;
    let text = format!("If `{name}` is meant to wait for another call, say so after declaring it:");
    Some(Note::hint(text, ".blocking()"))
}

/// tokio panics in these words when it is used outside a runtime.
pub(super) fn about_tokio(evidence: &Evidence<'_>) -> Option<Note> {
    let Some(Defect::Panic(_, panic)) = evidence.defect else { return None };
    let lacks_runtime = panic.message.contains("must be called from the context of a Tokio 1.x");
    let text = "To give the structure a runtime, turn on threadcheck's feature `tokio`, and add:";
    (lacks_runtime && !evidence.program.has_tasks()).then(|| Note::hint(text, ".tokio()"))
}
