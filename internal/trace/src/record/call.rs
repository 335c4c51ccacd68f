//! The scenario, its history, and why it cannot be explained.

use crate::wording::{VALUE_LIMIT, clip};

/// Any number that tells threads apart. Thread 0 is shown as "thread 1".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadNumber(pub u32);

/// Any number that tells calls apart. It is never shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallNumber(pub u32);

/// The number of a task of an async runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskNumber(pub u32);

/// Whoever takes a step. The root future of a `block_on` counts as its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Actor {
    Thread(ThreadNumber),
    Task(TaskNumber),
}

/// What is special about a thread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedThread {
    /// Which thread.
    pub id: ThreadNumber,
    /// A name such as `writer` or `process 3`, or empty. Equal names are numbered.
    pub name: String,
    /// Whether the code under test spawned it. These are numbered after the others, without gaps.
    pub spawned: bool,
}

/// An operation with its arguments, and what came of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedCall {
    /// What steps, problems and the explanation know it by.
    pub id: CallNumber,
    /// The part of the scenario that it belongs to.
    pub phase: Phase,
    /// The thread that made it.
    pub thread: ThreadNumber,
    /// Such as `insert(1, 2)` or `remove(k1)`.
    pub text: String,
    /// The name that later calls know its result by, such as `k1`, or empty.
    pub binds: String,
    /// What came of it.
    pub outcome: CallOutcome,
    /// When it began, on any clock that all calls of the phase share. Only the order matters.
    pub start: u64,
    /// When it ended, if it did. A call precedes another if its `end` is less than that `start`.
    pub end: Option<u64>,
}

impl RecordedCall {
    /// The call with the name that it binds, in full.
    pub fn statement(&self) -> String {
        if self.binds.is_empty() {
            self.text.clone()
        } else {
            format!("{} = {}", self.binds, self.text)
        }
    }

    /// The name of its operation.
    pub fn operation(&self) -> &str {
        self.text.split_once('(').map_or(&self.text, |(name, _)| name)
    }

    /// `insert(7)`, or `k1 = insert(7)`.
    pub(crate) fn title(&self) -> String {
        let text = clip(&self.text, VALUE_LIMIT);
        if self.binds.is_empty() { text } else { format!("{} = {text}", clip(&self.binds, 30)) }
    }

    /// The title with what came of it: `get(0) → None`, or `recv() still blocked`.
    #[cfg(feature = "pages")]
    pub(crate) fn label(&self) -> String {
        crate::wording::harmless(&match self.result() {
            Some(result) => format!("{} → {}", self.title(), clip(result, VALUE_LIMIT)),
            None if self.has_returned() => self.title(),
            None => format!("{} {}", self.title(), self.ending()),
        })
    }

    /// The result, unless it says nothing.
    pub(crate) fn result(&self) -> Option<&str> {
        let CallOutcome::Returned(value) = &self.outcome else { return None };
        Some(value.as_str()).filter(|value| !["", "()", &self.binds].contains(value))
    }

    /// A word or two for how it ended.
    pub(crate) fn ending(&self) -> &'static str {
        match self.outcome {
            CallOutcome::Returned(_) => "returns",
            CallOutcome::Panicked(_) => "panics",
            CallOutcome::Blocked => "still blocked",
            CallOutcome::Running => "still running",
            CallOutcome::Cancelled => "cancelled",
            CallOutcome::Unknown => "outcome unknown",
            CallOutcome::NotStarted => "never started",
        }
    }

    pub(crate) fn has_returned(&self) -> bool {
        matches!(self.outcome, CallOutcome::Returned(_))
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(
            self.outcome,
            CallOutcome::Panicked(_) | CallOutcome::Blocked | CallOutcome::Running
        )
    }

    /// Building and dropping the structure are noise, unless that is where it went wrong.
    pub(crate) fn is_shown(&self) -> bool {
        !matches!(self.phase, Phase::Setup | Phase::Teardown)
            || !matches!(self.outcome, CallOutcome::Returned(_) | CallOutcome::NotStarted)
    }
}

/// A part of a scenario.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Building the structure or a handle. Shown only when it did not return.
    Setup,
    /// The calls that run alone, first.
    Prefix,
    /// The calls that run side by side.
    #[default]
    Parallel,
    /// The calls that run alone, last.
    Postfix,
    /// Checking invariants and dropping the structure. Shown only when it did not return.
    Teardown,
}

impl Phase {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// What came of a call.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum CallOutcome {
    /// It returned this. Neither `()` nor the empty text is shown.
    Returned(String),
    /// It panicked with this message.
    Panicked(String),
    /// It was still waiting at the end.
    Blocked,
    /// It was still running at the end: a livelock, a timeout or a crash.
    Running,
    /// Its future was dropped.
    Cancelled,
    /// Nobody knows whether it took effect, or what it returned.
    #[default]
    Unknown,
    /// The execution ended before it began. Its stamps mean nothing.
    NotStarted,
}

/// Why no order of the calls gives their results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OrderExplanation {
    /// The longest order that worked, prefix included.
    pub order: Vec<CallNumber>,
    /// The call whose result no order explains.
    pub culprit: Option<CallNumber>,
    /// What it could have returned instead.
    pub possible: Vec<String>,
    /// The model's state after `order`, or empty.
    pub state: String,
    /// A few calls that fail even without the others, for a long history.
    pub core: Vec<CallNumber>,
}
