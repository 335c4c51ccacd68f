//! What is known about one failure: text and numbers, never the user's values.

mod call;
mod problem;
mod source;
mod step;

pub(crate) use call::Actor;
pub use call::{
    CallNumber, CallOutcome, OrderExplanation, Phase, RecordedCall, RecordedThread, TaskNumber,
    ThreadNumber,
};
pub use problem::{Criterion, Problem, RecordedAccess, RecordedTask, Spot};
pub use source::{Excerpt, FrameNumber, OptionalLine, SourceLine, StackFrame};
pub use std::sync::atomic::Ordering;
pub use step::{MissedStore, Step, StepKind};

/// One failure. Every rendering is made from this alone, so a log prints the same report again.
///
/// Whatever is empty is left out of the renderings: fill in what you know, and end with
/// `..Record::default()`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The name of the test, or of the file that a history came from.
    pub test: String,
    /// What went wrong.
    pub problem: Problem,
    /// The threads that have a name or were spawned. Others need no entry.
    pub threads: Vec<RecordedThread>,
    /// The tasks of an async runtime that wait, if the problem is a deadlock.
    pub waiting_tasks: Vec<RecordedTask>,
    /// The scenario and its history. Calls of one thread and phase are in program order.
    /// Empty for a plain closure.
    pub calls: Vec<RecordedCall>,
    /// Why no order of the calls gives these results.
    pub explanation: Option<OrderExplanation>,
    /// The raw interleaving, in the order in which it happened.
    pub steps: Vec<Step>,
    /// The call stacks of the steps.
    pub frames: Vec<StackFrame>,
    /// What else the reader should know or could try.
    pub notes: Vec<Note>,
    /// How to see the failure again.
    pub replay: Reproduction,
    /// What it took to find the failure.
    pub counts: SearchCounts,
    /// Source text around the lines that are mentioned; see [`Record::embed_sources`].
    pub excerpts: Vec<Excerpt>,
    /// The folder that paths are shown relative to; see [`Record::embed_sources`].
    pub root: String,
}

/// A remark in the report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    /// Whether it is a fact or a suggestion.
    pub kind: NoteKind,
    /// Prose, which the report wraps.
    pub text: String,
    /// Lines to paste, which the report neither wraps nor cuts.
    pub code: String,
    /// Whether it stands under the headline, and not at the end, since the failure rests on it.
    pub comes_first: bool,
}

/// The word that a [`Note`] starts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NoteKind {
    /// A fact, such as that replay is not exact.
    #[default]
    Note,
    /// A suggestion, such as how to allow a weak result.
    Hint,
}

/// How to see a failure again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reproduction {
    /// The seed of the search.
    pub seed: Option<u64>,
    /// The failure's portable name.
    pub token: String,
    /// The shell line to paste. Without one, the report shows `.replay("TOKEN")`.
    pub command: String,
    /// The path of the event log.
    pub log: String,
    /// The path of the regression file that holds the failure.
    pub regression: String,
}

/// What it took to find a failure. Zero means not counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SearchCounts {
    /// Scenarios, up to and including the first that failed.
    pub scenarios: u64,
    /// Executions, up to and including the first that failed.
    pub executions: u64,
    /// Calls in the failing scenario before shrinking.
    pub original_calls: u64,
    /// Real time for the search and for shrinking.
    pub elapsed: std::time::Duration,
    /// The engine that found it, such as `scheduled` or `stress`.
    pub engine: String,
}

impl Note {
    /// A remark with no code.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Something to try, with the code for it.
    pub fn hint(text: impl Into<String>, code: impl Into<String>) -> Self {
        Self { kind: NoteKind::Hint, code: code.into(), ..Self::new(text) }
    }
}

impl Record {
    /// The call with this id.
    pub fn call(&self, id: CallNumber) -> Option<&RecordedCall> {
        self.calls.iter().find(|call| call.id == id)
    }

    pub(crate) fn shown_calls(&self) -> Vec<&RecordedCall> {
        self.calls.iter().filter(|call| call.is_shown()).collect()
    }
}
