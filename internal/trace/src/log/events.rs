//! The one description of every type of event: what it holds, and which of its fields stands for
//! which part of that. The header, the writer and the reader all follow from it.

use super::codes::{Code, FlatProblem, Operands};
use crate::record::*;

/// A part of an event, which the writer reads and the reader sets. Each is stored as one number.
pub(super) enum EventField<'a> {
    Number(&'a mut dyn Code),
    Text(&'a mut String),
    Line(&'a mut OptionalLine),
    Optional(&'a mut dyn Code),
}

impl EventField<'_> {
    /// What the number means, for tools that know no names.
    pub(super) fn meaning(&self) -> u8 {
        match self {
            Self::Number(_) => 0,
            Self::Text(_) => 1,
            Self::Line(_) => 2,
            Self::Optional(_) => 3,
        }
    }
}

macro_rules! events {
    ($($name:literal => $event:ident($($member:ident: $type:ty),*) {
        $($field:ident: $meaning:ident($part:expr)),*
    })*) => {
        pub(super) enum LogEvent {
            $($event($($type),*),)*
        }

        /// The types of event in the order of the header: the name of each, and a blank one.
        pub(super) const TYPES: &[(&str, fn() -> LogEvent)] =
            &[$(($name, || LogEvent::$event($(<$type>::default()),*)),)*];

        impl LogEvent {
            pub(super) fn name(&self) -> &'static str {
                match self {
                    $(Self::$event(..) => $name,)*
                }
            }

            pub(super) fn fields(&mut self) -> Vec<(&'static str, EventField<'_>)> {
                match self {
                    $(Self::$event($($member),*) => {
                        vec![$((stringify!($field), EventField::$meaning(&mut $part))),*]
                    })*
                }
            }
        }
    };
}

// Names are for ever. A change may only add a type, or a field at the end of one.
events! {
    "text" => Text(length: u64) { length: Number(*length) }
    "source" => Source(it: SourceLine) {
        file: Text(it.file), line: Number(it.line), column: Number(it.column),
        function: Text(it.function)
    }
    "test" => Test(name: String, root: String) { name: Text(*name), root: Text(*root) }
    "operands" => Operands(it: Operands) {
        first: Number(it.first), second: Number(it.second), text: Text(it.text)
    }
    "spot" => Spot(role: u8, it: RecordedAccess, action: u8, ordering: u8) {
        role: Number(*role), thread: Number(it.spot.thread.0), call: Optional(it.spot.call),
        source: Line(it.spot.source), action: Number(*action), ordering: Number(*ordering),
        address: Number(it.address), size: Number(it.size)
    }
    "problem" => Problem(it: FlatProblem) {
        kind: Text(it.kind), subject: Text(it.subject), detail: Text(it.detail),
        number: Number(it.number)
    }
    "replay" => Replay(it: Reproduction) {
        seed: Optional(it.seed), token: Text(it.token), command: Text(it.command),
        log: Text(it.log), regression: Text(it.regression)
    }
    "counts" => Counts(it: SearchCounts) {
        scenarios: Number(it.scenarios), executions: Number(it.executions),
        original_calls: Number(it.original_calls), nanoseconds: Number(it.elapsed),
        engine: Text(it.engine)
    }
    "thread" => Thread(it: RecordedThread) {
        id: Number(it.id.0), name: Text(it.name), spawned: Number(it.spawned)
    }
    "call" => Call(it: RecordedCall, outcome: u8, result: String) {
        id: Number(it.id), phase: Number(it.phase), thread: Number(it.thread.0),
        text: Text(it.text), binds: Text(it.binds), outcome: Number(*outcome),
        result: Text(*result), start: Number(it.start), end: Optional(it.end)
    }
    "explanation" => Explanation(it: OrderExplanation) {
        culprit: Optional(it.culprit), state: Text(it.state)
    }
    "ordered" => Ordered(call: CallNumber) { call: Number(*call) }
    "possible" => Possible(result: String) { result: Text(*result) }
    "core" => Core(call: CallNumber) { call: Number(*call) }
    "note" => Note(it: Note) {
        hint: Number(it.kind), text: Text(it.text), code: Text(it.code),
        first: Number(it.comes_first)
    }
    "excerpt" => Excerpt(it: Excerpt) {
        file: Text(it.file), first_line: Number(it.first_line), text: Text(it.text)
    }
    "missed" => Missed(it: MissedStore) {
        thread: Number(it.thread.0), value: Number(it.value), source: Line(it.source)
    }
    "step" => Step(it: Step, action: u8, ordering: u8) {
        thread: Number(it.thread.0), call: Optional(it.call), source: Line(it.source),
        action: Number(*action), ordering: Number(*ordering), address: Number(it.address),
        size: Number(it.size), preempted: Number(it.preempted), frame: Optional(it.frame),
        task: Optional(it.task), window: Number(it.opens_window)
    }
    "end" => End() {}
    "task" => Task(it: RecordedTask) {
        title: Text(it.title), root_of: Optional(it.root_of), source: Line(it.source),
        number: Optional(it.number)
    }
    "frame" => Frame(source: OptionalLine, caller: Option<FrameNumber>) {
        source: Line(*source), caller: Optional(*caller)
    }
}
