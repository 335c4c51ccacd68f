//! The numbers and names that stand for the record's values. None of them may ever change.

use crate::record::{Criterion::*, *};
use std::convert::identity;
use std::iter::repeat_n;
use std::time::Duration;

/// A value that is stored as one unsigned number. Zero stands for its default.
pub(super) trait Code {
    fn code(&self) -> u128;
    /// Gives `None` if the number is out of range.
    fn set(&mut self, code: u128) -> Option<()>;
}

/// Each line gives a type, the integer that stands for it, and the conversions to and from that.
macro_rules! codes {
    ($($type:ty as $integer:ty: $to:expr, $from:expr;)*) => {$(
        impl Code for $type {
            fn code(&self) -> u128 {
                u128::from($to(*self))
            }

            fn set(&mut self, code: u128) -> Option<()> {
                <$integer>::try_from(code).ok().map(|code| *self = $from(code))
            }
        }
    )*};
}

codes! {
    u8 as u8: identity, identity;
    u32 as u32: identity, identity;
    u64 as u64: identity, identity;
    u128 as u128: identity, identity;
    bool as u8: u8::from, |code| code != 0;
    CallNumber as u32: |CallNumber(number)| number, CallNumber;
    ThreadNumber as u32: |ThreadNumber(number)| number, ThreadNumber;
    TaskNumber as u32: |TaskNumber(number)| number, TaskNumber;
    FrameNumber as u32: |FrameNumber(number)| number, FrameNumber;
    Duration as u128: |time: Duration| time.as_nanos(), duration;
    NoteKind as u8: |kind| kind == NoteKind::Hint, |code| NOTE_KINDS[usize::from(code != 0)];
    Phase as u8: |phase| position(&PHASES, &phase), |code| entry(&PHASES, code);
}

impl<T: Code + Default> Code for Option<T> {
    fn code(&self) -> u128 {
        self.as_ref().map_or(0, |value| value.code() + 1)
    }

    fn set(&mut self, code: u128) -> Option<()> {
        *self = (code > 0).then(T::default);
        self.as_mut().map_or(Some(()), |value| value.set(code - 1))
    }
}

const NOTE_KINDS: [NoteKind; 2] = [NoteKind::Note, NoteKind::Hint];

const PHASES: [Phase; 5] =
    [Phase::Parallel, Phase::Setup, Phase::Prefix, Phase::Postfix, Phase::Teardown];

const ORDERINGS: [Ordering; 5] =
    [Ordering::SeqCst, Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcqRel];

fn position<T: PartialEq>(table: &[T], value: &T) -> u8 {
    table.iter().position(|entry| entry == value).unwrap_or_default() as u8
}

/// The first entry stands in for a code that a newer writer added.
fn entry<T: Clone>(table: &[T], code: u8) -> T {
    table.get(usize::from(code)).unwrap_or(&table[0]).clone()
}

/// The outcomes in the order of their codes. Those that hold a text get this one.
fn outcomes(text: &str) -> [CallOutcome; 7] {
    use CallOutcome::*;
    [Unknown, Returned(text.into()), Panicked(text.into()), Blocked, Running, Cancelled, NotStarted]
}

pub(super) fn split_outcome(outcome: &CallOutcome) -> (u8, &str) {
    let text = match outcome {
        CallOutcome::Returned(text) | CallOutcome::Panicked(text) => text,
        _ => "",
    };
    (position(&outcomes(text), outcome), text)
}

pub(super) fn join_outcome(code: u8, text: &str) -> CallOutcome {
    entry(&outcomes(text), code)
}

/// What an action holds beside its code and its ordering.
#[derive(Default, PartialEq)]
pub(super) struct Operands {
    pub(super) first: u128,
    pub(super) second: u128,
    pub(super) text: String,
}

/// The codes of the action and of its ordering, and its operands.
pub(super) fn split_action(action: &StepKind) -> (u8, u8, Operands) {
    let (code, first, second, text) = match *action {
        StepKind::Begin => (0, 0, 0, ""),
        StepKind::Load { value, .. } => (1, value, 0, ""),
        StepKind::Store { value, .. } => (2, value, 0, ""),
        StepKind::Update { ref operation, old, new, .. } => (3, old, new, operation.as_str()),
        StepKind::FailedExchange { expected, found, .. } => (4, expected, found, ""),
        StepKind::Fence { .. } => (5, 0, 0, ""),
        StepKind::Read { value: Some(value) } => (6, value, 0, ""),
        StepKind::Read { value: None } => (7, 0, 0, ""),
        StepKind::Write { value: Some(value) } => (8, value, 0, ""),
        StepKind::Write { value: None } => (9, 0, 0, ""),
        StepKind::Allocate => (10, 0, 0, ""),
        StepKind::Free => (11, 0, 0, ""),
        StepKind::Wait => (12, 0, 0, ""),
        StepKind::Wake => (13, 0, 0, ""),
        StepKind::TimedOut => (14, 0, 0, ""),
        StepKind::Sleep { nanoseconds } => (15, nanoseconds.into(), 0, ""),
        StepKind::Yield => (16, 0, 0, ""),
        StepKind::Spawn { child } => (17, child.0.into(), 0, ""),
        StepKind::Join { child } => (18, child.0.into(), 0, ""),
        StepKind::Event { ref text } => (19, 0, 0, text.as_str()),
        StepKind::Io { ref text, carries_data } => (20, carries_data.into(), 0, text.as_str()),
        StepKind::Poll { ref task, is_put_off } => (21, is_put_off.into(), 0, task.as_str()),
    };
    let ordering = action.ordering().map_or(0, |ordering| position(&ORDERINGS, &ordering));
    (code, ordering, Operands { first, second, text: text.to_owned() })
}

/// None for an action that a newer writer added.
pub(super) fn join_action(code: u8, ordering: u8, operands: Operands) -> Option<StepKind> {
    let Operands { first, second, text } = operands;
    let ordering = entry(&ORDERINGS, ordering);
    Some(match code {
        0 => StepKind::Begin,
        1 => StepKind::Load { value: first, ordering },
        2 => StepKind::Store { value: first, ordering },
        3 => StepKind::Update { operation: text, old: first, new: second, ordering },
        4 => StepKind::FailedExchange { expected: first, found: second, ordering },
        5 => StepKind::Fence { ordering },
        6 | 7 => StepKind::Read { value: (code == 6).then_some(first) },
        8 | 9 => StepKind::Write { value: (code == 8).then_some(first) },
        10 => StepKind::Allocate,
        11 => StepKind::Free,
        12 => StepKind::Wait,
        13 => StepKind::Wake,
        14 => StepKind::TimedOut,
        15 => StepKind::Sleep { nanoseconds: first.try_into().ok()? },
        16 => StepKind::Yield,
        17 => StepKind::Spawn { child: ThreadNumber(first.try_into().ok()?) },
        18 => StepKind::Join { child: ThreadNumber(first.try_into().ok()?) },
        19 => StepKind::Event { text },
        20 => StepKind::Io { text, carries_data: first != 0 },
        21 => StepKind::Poll { task: text, is_put_off: first != 0 },
        _ => return None,
    })
}

fn duration(nanoseconds: u128) -> Duration {
    let seconds = u64::try_from(nanoseconds / 1_000_000_000).unwrap_or(u64::MAX);
    Duration::new(seconds, (nanoseconds % 1_000_000_000) as u32)
}

/// The roles of a problem's spots.
const SUBJECT: u8 = 0;
const EARLIER: u8 = 1;
const ALLOCATION: u8 = 2;
const TOO_WEAK: u8 = 3;

/// A problem of any kind in one shape, without its spots.
#[derive(Default)]
pub(super) struct FlatProblem {
    pub(super) kind: String,
    pub(super) subject: String,
    pub(super) detail: String,
    pub(super) number: u128,
}

/// The problem, and its spots with their roles.
pub(super) fn split_problem(problem: &Problem) -> (FlatProblem, Vec<(u8, RecordedAccess)>) {
    let (kind, subject, detail, number): (_, &str, &str, _) = match problem {
        Problem::Inconsistent(Linearizable) => ("not linearizable", "", "", 0),
        Problem::Inconsistent(Sequential) => ("not sequentially consistent", "", "", 0),
        Problem::Inconsistent(Quiescent) => ("not quiescently consistent", "", "", 0),
        Problem::Inconsistent(HappensBefore) => ("not linearizable by happens-before", "", "", 0),
        Problem::ModelMismatch => ("model mismatch", "", "", 0),
        Problem::Panic { message, location, .. } => ("panic", location, message, 0),
        Problem::Deadlock(_) => ("deadlock", "", "", 0),
        Problem::LostWakeUp(_) => ("lost wake-up", "", "", 0),
        Problem::Livelock(_) => ("livelock", "", "", 0),
        Problem::Timeout { limit, output } => ("timeout", "", output, limit.as_nanos()),
        Problem::Crash { cause, output } => ("crash", cause, output, 0),
        Problem::MemoryCap { limit, output } => ("memory cap", "", output, (*limit).into()),
        Problem::Invariant { name, message } => ("invariant", name, message, 0),
        Problem::Leak(message) => ("leak", "", message, 0),
        Problem::Obstruction(_) => ("obstruction", "", "", 0),
        Problem::UseAfterFree { .. } => ("use after free", "", "", 0),
        Problem::DataRace { .. } => ("data race", "", "", 0),
        Problem::Other { title, message } => ("other", title, message, 0),
    };
    let other = if matches!(problem, Problem::DataRace { .. }) { TOO_WEAK } else { ALLOCATION };
    let accesses = problem.accesses();
    let roles = repeat_n(other, accesses.len().saturating_sub(2)).chain([EARLIER, SUBJECT]);
    let mut spots: Vec<_> = roles.zip(accesses.into_iter().cloned()).collect();
    let bare = |spot: &Spot| RecordedAccess { spot: spot.clone(), ..RecordedAccess::default() };
    spots.extend(problem.threads().iter().map(|spot| (SUBJECT, bare(spot))));
    let (kind, subject, detail) = (kind.into(), subject.into(), detail.into());
    (FlatProblem { kind, subject, detail, number }, spots)
}

pub(super) fn join_problem(flat: FlatProblem, spots: &[(u8, RecordedAccess)]) -> Problem {
    let FlatProblem { kind, subject, detail, number } = flat;
    let all = |role| spots.iter().filter(move |spot| spot.0 == role).map(|spot| spot.1.clone());
    let one = |role| all(role).next().unwrap_or_default();
    let subjects = || all(SUBJECT).map(|access| access.spot);
    match kind.as_str() {
        "not linearizable" => Problem::Inconsistent(Linearizable),
        "not sequentially consistent" => Problem::Inconsistent(Sequential),
        "not quiescently consistent" => Problem::Inconsistent(Quiescent),
        "not linearizable by happens-before" => Problem::Inconsistent(HappensBefore),
        "model mismatch" => Problem::ModelMismatch,
        "panic" => Problem::Panic { spot: subjects().next(), message: detail, location: subject },
        "deadlock" => Problem::Deadlock(subjects().collect()),
        "lost wake-up" => Problem::LostWakeUp(subjects().collect()),
        "livelock" => Problem::Livelock(subjects().collect()),
        "timeout" => Problem::Timeout { limit: duration(number), output: detail },
        "crash" => Problem::Crash { cause: subject, output: detail },
        "memory cap" => {
            Problem::MemoryCap { limit: number.try_into().unwrap_or(u64::MAX), output: detail }
        }
        "invariant" => Problem::Invariant { name: subject, message: detail },
        "leak" => Problem::Leak(detail),
        "obstruction" => Problem::Obstruction(one(SUBJECT).spot),
        "use after free" => Problem::UseAfterFree {
            allocation: all(ALLOCATION).next(),
            free: one(EARLIER),
            access: one(SUBJECT),
        },
        "data race" => Problem::DataRace {
            first: one(EARLIER),
            second: one(SUBJECT),
            too_weak: all(TOO_WEAK).collect(),
        },
        "other" => Problem::Other { title: subject, message: detail },
        _ => Problem::Other { title: kind, message: detail },
    }
}
