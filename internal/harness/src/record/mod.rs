//! What the record of a failure says of its calls.

mod hints;

use crate::call::{ObservedCall, ObservedHistory};
use crate::definition::Definition;
use crate::erased::Answer;
use crate::execution::Program;
use crate::judge::Explanation;
use crate::scenario::Label;
use threadcheck_history::Consistency;
use threadcheck_runtime::Panic;
use threadcheck_search::{Activity, Defect, FailureKind};
use threadcheck_trace::{
    CallOutcome, Criterion, Note, OrderExplanation, Problem, Record, RecordedCall, Spot,
    ThreadNumber,
};

/// All that is known of a failing execution.
pub(crate) struct Evidence<'a> {
    pub test: &'a Definition,
    pub program: &'a Program,
    pub history: &'a ObservedHistory,
    pub panics: &'a [(usize, Panic)],
    pub defect: Option<&'a Defect>,
}

impl Evidence<'_> {
    /// Says what came of each call, and adds any other work that panicked or got stuck.
    pub(crate) fn add_outcomes(&self, record: &mut Record) {
        for (index, call) in self.program.calls().iter().enumerate() {
            let ObservedCall { start, end, answer, class, .. } = self.history.calls[index];
            let outcome = match answer {
                Answer::NOT_STARTED => CallOutcome::NotStarted,
                Answer::PENDING => self.unfinished(),
                Answer::CANCELLED => CallOutcome::Cancelled,
                Answer::PANICKED => CallOutcome::Panicked(self.panic_message(index)),
                Answer::GAVE if class != index && !call.gives_guard => {
                    CallOutcome::Returned(format!("same as {}", record.calls[class].binds))
                }
                Answer::GAVE => CallOutcome::Returned(String::new()),
                _ => CallOutcome::Returned(call.show(answer)),
            };
            let recorded = &mut record.calls[index];
            (recorded.outcome, recorded.start) = (outcome, start.into());
            recorded.end = (end != ObservedCall::NEVER).then_some(end.into());
        }
        let (activities, outcome) = match self.defect {
            Some(Defect::Panic(activity, panic)) => {
                (std::slice::from_ref(activity), CallOutcome::Panicked(panic.message.clone()))
            }
            Some(Defect::Stuck(_, activities)) => (activities.as_slice(), self.unfinished()),
            _ => return,
        };
        record.calls.extend(activities.iter().filter_map(|&Activity { thread, label }| {
            let ((phase, text), id) = (Label(label).work()?, Label(label).number());
            let (thread, text, outcome) =
                (ThreadNumber(thread.index() as u32), text.to_owned(), outcome.clone());
            Some(RecordedCall { id, phase, thread, text, outcome, ..RecordedCall::default() })
        }));
        record.notes.extend(hints::about_waiting(self));
        record.notes.extend(hints::about_tokio(self));
    }

    fn unfinished(&self) -> CallOutcome {
        match self.defect {
            Some(it @ (Defect::Stuck(..) | Defect::Other(..)))
                if it.kind() != FailureKind::Deadlock =>
            {
                CallOutcome::Running
            }
            _ => CallOutcome::Blocked,
        }
    }

    fn panic_message(&self, call: usize) -> String {
        let panic = match self.defect {
            Some(Defect::Panic(at, panic)) if at.label == self.program.calls()[call].label.0 => {
                Some(panic)
            }
            _ => self.panics.iter().find(|(index, _)| *index == call).map(|(_, panic)| panic),
        };
        panic.map(|panic| panic.message.clone()).unwrap_or_default()
    }

    /// Says why the history has no order.
    pub(crate) fn add_explanation(
        &self,
        record: &mut Record,
        kind: FailureKind,
        explanation: &Explanation,
    ) {
        let (calls, culprit) = (self.program.calls(), &self.program.calls()[explanation.culprit]);
        let returns = explanation.possible.iter().filter(|&&answer| answer != Answer::PENDING);
        let mut possible = Vec::from_iter(returns.map(|&answer| culprit.show(answer)));
        possible.sort_by(|first, second| (first.len(), first).cmp(&(second.len(), second)));
        record.explanation = Some(OrderExplanation {
            order: explanation.order.iter().map(|&call| calls[call].label.number()).collect(),
            culprit: Some(culprit.label.number()),
            possible,
            state: explanation.state.clone(),
            ..OrderExplanation::default()
        });
        record.problem = match (kind, self.test.settings.consistency) {
            (FailureKind::ModelMismatch, _) => Problem::ModelMismatch,
            (FailureKind::LostWakeUp, _) => {
                let thread = ThreadNumber(culprit.thread as u32);
                // A future waits in our code, so its last line of its own says the most.
                let mut own = record.steps.iter().rev().filter(|step| step.thread == thread);
                let source = own.find_map(|step| step.source.clone());
                let call = Some(culprit.label.number());
                Problem::LostWakeUp(vec![Spot { thread, call, source }])
            }
            (_, Consistency::Sequential) => Problem::Inconsistent(Criterion::Sequential),
            _ if self.history.causal.is_some() => Problem::Inconsistent(Criterion::HappensBefore),
            (_, Consistency::Quiescent) => Problem::Inconsistent(Criterion::Quiescent),
            _ => Problem::Inconsistent(Criterion::Linearizable),
        };
        record.notes.extend(hints::about_culprit(self, explanation));
        if self.history.calls.iter().any(|call| call.answer == Answer::CANCELLED) {
            let text = "A cancelled call must have no effect. If it may have one, remove `.cancellable()`.";
            record.notes.push(Note::hint(text, ""));
        }
    }
}
