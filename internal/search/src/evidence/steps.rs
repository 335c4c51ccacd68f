//! The runtime's steps and tasks, as the trace's.

use super::memory::mark_stale_reads;
use super::stacks::FrameTable;
use std::collections::HashMap;
use threadcheck_runtime::{
    Action, AtomicOperation, Outcome, Recorded, RecordedStep, Resource, Runtime, StackId, ThreadId,
    WaitingTask, is_downloaded,
};
use threadcheck_trace as trace;

pub(super) fn thread(thread: ThreadId) -> trace::ThreadNumber {
    trace::ThreadNumber(thread.index() as u32)
}

/// Gives the record one step for each that was recorded, so that indices carry over, and their call stacks.
pub(crate) fn add_steps(record: &mut trace::Record, outcome: &Outcome, runtime: &Runtime) {
    let mut table = FrameTable::new(runtime);
    let mut sources: HashMap<(StackId, bool, bool), trace::OptionalLine> = HashMap::new();
    let has_tasks = outcome.steps.iter().any(|it| matches!(it.content, Recorded::Poll { .. }));
    let convert = |step: &RecordedStep| {
        // Where the user's code waits says more than a line deep inside a lock.
        let waits =
            step.action() == Some(Action::Wait) || matches!(step.content, Recorded::Io { .. });
        // So does the line at which a task uses a lock or a channel.
        let synchronises = has_tasks && matches!(step.action(), Some(Action::Atomic { .. }));
        let source = step.stack.and_then(|stack| {
            let resolve = || {
                let frames = runtime.frames(stack);
                let mut callers = frames
                    .iter()
                    .take_while(|it| waits || synchronises && !trace::is_executor(&it.file));
                let own = callers.find(|frame| !is_downloaded(&frame.file));
                own.or(frames.first()).map(|frame| table.line(frame))
            };
            sources.entry((stack, waits, synchronises)).or_insert_with(resolve).clone()
        });
        let (action, address, size) = match step.content {
            Recorded::Event { action: what, resource, value } => {
                let size = if let Resource::Memory(span) = resource { span.size } else { 0 };
                (action(what, resource, value), resource.address().unwrap_or(0), size)
            }
            Recorded::Io { ref text, carries_data } => {
                (trace::StepKind::Io { text: text.clone(), carries_data }, 0, 0)
            }
            Recorded::Poll { task, address, name, is_root, is_put_off } => {
                let task = task_title(task, name, is_root);
                (trace::StepKind::Poll { task, is_put_off }, address, 0)
            }
            Recorded::Note(ref text) => (trace::StepKind::Event { text: text.clone() }, 0, 0),
        };
        trace::Step {
            thread: thread(step.thread),
            call: Some(trace::CallNumber(step.label)),
            task: step.task.map(trace::TaskNumber),
            action,
            address: address as u64,
            size: size as u64,
            source,
            frame: step.stack.and_then(|stack| table.innermost(stack)),
            preempted: step.preempted,
            opens_window: step.opens_window,
            missed: None,
        }
    };
    record.steps = outcome.steps.iter().map(convert).collect();
    record.frames = table.into_frames();
    mark_stale_reads(outcome, &mut record.steps);
}

/// The tasks that wait, each with the last line of the user's that it came to.
pub(crate) fn waiting_tasks(outcome: &Outcome, runtime: &Runtime) -> Vec<trace::RecordedTask> {
    let convert = |task: &WaitingTask| {
        let own = |stack| {
            Vec::from_iter(runtime.frames(stack).into_iter().filter(|it| !is_downloaded(&it.file)))
        };
        // The frames that called `block_on` are not the task's.
        let outer = task.base.map_or(0, |base| own(base).len());
        let frames =
            task.stacks.iter().map(|&stack| own(stack)).find(|frames| frames.len() > outer);
        let frames = frames.or_else(|| task.stacks.first().map(|&stack| runtime.frames(stack)));
        let source = frames.into_iter().flatten().next();
        trace::RecordedTask {
            title: task_title(task.number, task.name, task.root_of.is_some()),
            number: task.root_of.is_none().then_some(trace::TaskNumber(task.number)),
            root_of: task.root_of.map(thread),
            source: source.map(|frame| FrameTable::new(runtime).line(&frame)),
        }
    };
    outcome.waiting_tasks.iter().map(convert).collect()
}

/// Such as `task 2 (transfer)`. The root of a `block_on` is called the main future.
fn task_title(number: u32, type_name: &str, is_root: bool) -> String {
    let paths = || {
        type_name
            .split(['<', '>', ',', ' ', '&', '(', ')', '[', ']'])
            .filter(|it| it.contains("::"))
    };
    let is_wrapper = |path: &&str| ["core::", "alloc::"].iter().any(|it| path.starts_with(it));
    let path = paths()
        .find(|it| it.ends_with("{{closure}}"))
        .or_else(|| paths().find(|it| !is_wrapper(it)));
    match path.and_then(|path| path.rsplit("::").find(|it| !it.is_empty() && !it.starts_with('{')))
    {
        _ if is_root => "the main future".to_owned(),
        Some(name) => format!("task {number} ({name})"),
        None => format!("task {number}"),
    }
}

fn action(action: Action, resource: Resource, value: Option<u64>) -> trace::StepKind {
    use trace::StepKind as To;
    let child =
        if let Resource::Thread(child) = resource { thread(child) } else { Default::default() };
    match action {
        Action::Atomic { operation, ordering, old, new } => {
            let old = u128::from(old);
            let update = |name: &str, new: u64| To::Update {
                operation: name.to_owned(),
                old,
                new: new.into(),
                ordering,
            };
            match (operation, new) {
                (AtomicOperation::Exchange { expected }, None) => {
                    To::FailedExchange { expected: expected.into(), found: old, ordering }
                }
                (AtomicOperation::Load, _) | (_, None) => To::Load { value: old, ordering },
                (AtomicOperation::Store, Some(new)) => To::Store { value: new.into(), ordering },
                (AtomicOperation::Update(name), Some(new)) => update(name, new),
                (AtomicOperation::Exchange { .. }, Some(new)) => update("compare_exchange", new),
            }
        }
        Action::Fence { ordering } => To::Fence { ordering },
        Action::Plain { writes: false } | Action::VolatileRead { .. } => {
            To::Read { value: value.map(u128::from) }
        }
        Action::Plain { writes: true } | Action::VolatileWrite => {
            To::Write { value: value.map(u128::from) }
        }
        Action::Allocate => To::Allocate,
        Action::Free => To::Free,
        Action::Wait => To::Wait,
        Action::Wake { .. } => To::Wake,
        Action::Resume { .. } => To::TimedOut,
        Action::Sleep { nanoseconds } => To::Sleep { nanoseconds },
        Action::Yield | Action::YieldPoint => To::Yield,
        Action::Spawn => To::Spawn { child },
        Action::Join => To::Join { child },
        // The recorder keeps no other.
        _ => To::Begin,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_task_is_named_after_the_function_that_makes_it() {
        for (type_name, title) in [
            ("bank::tests::pay::{{closure}}::transfer::{{closure}}", "task 1 (transfer)"),
            ("core::pin::Pin<&mut bank::serve::{{closure}}::{{closure}}>", "task 1 (serve)"),
            (
                "executor::Guard<bank::audit::{{closure}}, executor::spawn::{{closure}}>",
                "task 1 (audit)",
            ),
            ("alloc::boxed::Box<hyper::Connection<u8>>", "task 1 (Connection)"),
            ("core::pin::Pin<alloc::boxed::Box<dyn core::future::Future>>", "task 1"),
        ] {
            assert_eq!(super::task_title(1, type_name, false), title);
        }
    }
}
