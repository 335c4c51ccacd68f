//! Random records of every shape, sensible or not, full of awkward text.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Select, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::sync::Arc;
use std::time::Duration;
use threadcheck_trace::*;

/// Runs `check` on the same `cases` values every time.
pub(crate) fn for_all<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let config =
        Config { cases, max_shrink_iters: 200, failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let result = TestRunner::new_with_rng(config, rng).run(&strategy, |value| {
        check(value);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn text() -> BoxedStrategy<String> {
    let long = "a_long_name_without_any_space_in_it_";
    let pieces = vec![
        "get(0)",
        " ",
        "\n",
        "\r\t\0",
        "\x1b[2J",
        "\u{202e}",
        "並行",
        "e\u{301}",
        "</script>",
        long,
        "a[(*b)].lock().await",
    ];
    vec(select(pieces), 0..8).prop_map(|pieces| pieces.concat()).boxed()
}

/// Mostly small, so that ids and addresses meet.
fn number() -> BoxedStrategy<u64> {
    prop_oneof![8 => 0..4u64, 2 => 5_000..5_020u64, 1 => Just(u64::MAX), 1 => any::<u64>()].boxed()
}

fn thread() -> impl Strategy<Value = ThreadNumber> {
    number().prop_map(|id| ThreadNumber(id as u32))
}

fn task() -> impl Strategy<Value = TaskNumber> {
    (0..3u32).prop_map(TaskNumber)
}

const FRAMES: u32 = 8;

fn frames() -> impl Strategy<Value = Vec<StackFrame>> {
    let frame = |(number, (source, caller)): (u32, (OptionalLine, u32))| StackFrame {
        source: source.unwrap_or_default(),
        caller: number.checked_sub(caller).map(FrameNumber),
    };
    vec((source(), 1..4u32), FRAMES as usize)
        .prop_map(move |all| (0..).zip(all).map(frame).collect())
}

fn call_id() -> impl Strategy<Value = CallNumber> {
    number().prop_map(|id| CallNumber(id as u32))
}

fn maybe<S: Strategy>(strategy: S) -> impl Strategy<Value = Option<S::Value>> {
    proptest::option::of(strategy)
}

fn source() -> BoxedStrategy<OptionalLine> {
    let file = select(vec![
        "src/lib.rs",
        "/registry/src/index/queue-1.0.0/src/lib.rs",
        "/registry/src/index/queue-1.0.0/src/mutex.rs",
        "/registry/src/index/tokio-1.0.0/src/runtime/mod.rs",
        "/rustc/0/library/core/src/panicking.rs",
    ]);
    let function = select(vec!["lock", "Guard::drop", "recv", "pop::{closure}", "load"]);
    let or_any =
        |it: Select<&'static str>| prop_oneof![3 => it.prop_map(String::from), 1 => text()];
    let line = |(file, line, column, function)| {
        Arc::new(SourceLine { file, line: line as u32, column, function })
    };
    maybe((or_any(file), number(), 0..12u32, or_any(function)).prop_map(line)).boxed()
}

fn action() -> BoxedStrategy<StepKind> {
    use Ordering::*;
    let value = || prop_oneof![number().prop_map(u128::from), any::<u128>()];
    let ordering = select(vec![Relaxed, Acquire, Release, AcqRel, SeqCst]);
    let all = |(value, other, ordering, child, text): (u128, u128, _, _, String)| {
        select(vec![
            StepKind::Begin,
            StepKind::Load { value, ordering },
            StepKind::Store { value, ordering },
            StepKind::Update { operation: text.clone(), old: value, new: other, ordering },
            StepKind::FailedExchange { expected: value, found: other, ordering },
            StepKind::Fence { ordering },
            StepKind::Read { value: (other % 2 == 0).then_some(value) },
            StepKind::Write { value: (other % 2 == 0).then_some(value) },
            StepKind::Allocate,
            StepKind::Free,
            StepKind::Wait,
            StepKind::Wake,
            StepKind::TimedOut,
            StepKind::Sleep { nanoseconds: value as u64 },
            StepKind::Yield,
            StepKind::Spawn { child },
            StepKind::Join { child },
            StepKind::Io { text: text.clone(), carries_data: value % 2 == 0 },
            StepKind::Poll { task: text.clone(), is_put_off: value % 2 == 0 },
            StepKind::Event { text },
        ])
    };
    (value(), value(), ordering, thread(), text()).prop_flat_map(all).boxed()
}

fn access() -> BoxedStrategy<RecordedAccess> {
    let build = |(thread, call, source, action, address, size)| RecordedAccess {
        spot: Spot { thread, call, source },
        action,
        address,
        size,
    };
    (thread(), maybe(call_id()), source(), action(), number(), number()).prop_map(build).boxed()
}

/// Steps, some of which repeat as in a loop.
fn steps() -> impl Strategy<Value = Vec<Step>> {
    let missed = (thread(), any::<u128>(), source());
    let missed = missed.prop_map(|(thread, value, source)| MissedStore { thread, value, source });
    let build =
        |(access, preempted, missed, (task, frame, opens_window)): (RecordedAccess, _, _, _)| {
            let RecordedAccess { spot: Spot { thread, call, source }, action, address, size } =
                access;
            Step {
                thread,
                call,
                action,
                address,
                size,
                source,
                preempted,
                missed,
                task,
                frame,
                opens_window,
            }
        };
    let context = (maybe(task()), maybe((0..FRAMES).prop_map(FrameNumber)), any::<bool>());
    let step =
        (access(), any::<bool>(), proptest::option::weighted(0.1, missed), context).prop_map(build);
    let looped = |(round, times): (Vec<Step>, usize)| {
        let alone =
            |step: &Step| Step { thread: round[0].thread, call: round[0].call, ..step.clone() };
        round.iter().map(alone).cycle().take(times).collect::<Vec<_>>()
    };
    vec((vec(step, 1..4), 1..16usize).prop_map(looped), 0..6).prop_map(|runs| runs.concat())
}

fn call() -> impl Strategy<Value = RecordedCall> {
    use {CallOutcome::*, Phase::*};
    let phase = select(vec![Setup, Prefix, Parallel, Parallel, Parallel, Postfix, Teardown]);
    let outcome = prop_oneof![
        text().prop_map(Returned),
        text().prop_map(Panicked),
        select(vec![Blocked, Running, Cancelled, Unknown, NotStarted]),
    ];
    let fields = (call_id(), phase, thread(), text(), text(), outcome, number(), maybe(number()));
    fields.prop_map(|(id, phase, thread, text, binds, outcome, start, end)| RecordedCall {
        id,
        phase,
        thread,
        text,
        binds,
        outcome,
        start,
        end,
    })
}

fn problem() -> impl Strategy<Value = Problem> {
    use Criterion::*;
    let criterion = select(vec![Linearizable, Sequential, Quiescent, HappensBefore]);
    let parts = (criterion, text(), text(), number(), access(), access(), vec(access(), 0..3));
    parts.prop_flat_map(|(criterion, a, b, limit, first, second, more)| {
        let spots = || more.iter().map(|access| access.spot.clone()).collect::<Vec<_>>();
        let (a, b) = (|| a.clone(), || b.clone());
        let allocation = more.first().cloned();
        select(vec![
            Problem::Inconsistent(criterion),
            Problem::ModelMismatch,
            Problem::Panic { spot: spots().pop(), message: a(), location: b() },
            Problem::Deadlock(spots()),
            Problem::LostWakeUp(spots()),
            Problem::Livelock(spots()),
            Problem::Timeout { limit: Duration::new(limit, 7), output: a() },
            Problem::Crash { cause: a(), output: b() },
            Problem::MemoryCap { limit, output: a() },
            Problem::Invariant { name: a(), message: b() },
            Problem::Leak(a()),
            Problem::Obstruction(first.spot.clone()),
            Problem::UseAfterFree { allocation, free: first.clone(), access: second.clone() },
            Problem::DataRace { first, second, too_weak: more.clone() },
            Problem::Other { title: a(), message: b() },
        ])
    })
}

pub(crate) fn record() -> impl Strategy<Value = Record> {
    let threads = (thread(), text(), any::<bool>())
        .prop_map(|(id, name, spawned)| RecordedThread { id, name, spawned });
    let ids = || vec(call_id(), 0..4);
    let explanation = (ids(), maybe(call_id()), vec(text(), 0..8), text(), ids()).prop_map(
        |(order, culprit, possible, state, core)| OrderExplanation {
            order,
            culprit,
            possible,
            state,
            core,
        },
    );
    let note = (select(vec![NoteKind::Note, NoteKind::Hint]), text(), text(), any::<bool>());
    let note =
        note.prop_map(|(kind, text, code, comes_first)| Note { kind, text, code, comes_first });
    let task = (text(), maybe(task()), maybe(thread()), source()).prop_map(
        |(title, number, root_of, source)| RecordedTask { title, number, root_of, source },
    );
    let replay = (maybe(number()), text(), text(), text(), text()).prop_map(
        |(seed, token, command, log, regression)| Reproduction {
            seed,
            token,
            command,
            log,
            regression,
        },
    );
    let counts = (number(), number(), number(), number().prop_map(Duration::from_nanos), text())
        .prop_map(|(scenarios, executions, original_calls, elapsed, engine)| SearchCounts {
            scenarios,
            executions,
            original_calls,
            elapsed,
            engine,
        });
    let file = prop_oneof![Just("src/lib.rs".to_owned()), text()];
    let excerpt = (file, number(), text()).prop_map(|(file, line, text)| Excerpt {
        file,
        first_line: line as u32,
        text,
    });
    let what =
        (text(), problem(), vec(threads, 0..3), vec(call(), 0..7), maybe(explanation), steps());
    let rest = (vec(note, 0..3), replay, counts, vec(excerpt, 0..3), text(), vec(task, 0..2));
    (what, rest, frames()).prop_map(
        |(what, (notes, replay, counts, excerpts, root, waiting_tasks), frames)| {
            let (test, problem, threads, calls, explanation, steps) = what;
            Record {
                test,
                problem,
                waiting_tasks,
                threads,
                calls,
                explanation,
                steps,
                frames,
                notes,
                replay,
                counts,
                excerpts,
                root,
            }
        },
    )
}
