//! An executor that is built on async-task.

use crate::{passes, program};
use async_executor::{Executor, LocalExecutor};
use futures_lite::future::{block_on, yield_now};
use std::cell::Cell;
use std::sync::Mutex;
use std::thread;
use threadcheck_lin::FailureKind::Panic;

/// Two tasks number an invoice each. The second is late, so today's order hides the fault.
fn invoices(reserves_first: bool) {
    let next = Cell::new(1);
    let issue = async |lateness| {
        for _ in 0..lateness {
            yield_now().await;
        }
        let number = next.get();
        if reserves_first {
            next.set(number + 1);
        }
        // The invoice is rendered here.
        yield_now().await;
        next.set(next.get().max(number + 1));
        number
    };
    let executor = LocalExecutor::new();
    let (first, second) = (executor.spawn(issue(0)), executor.spawn(issue(3)));
    let numbers = block_on(executor.run(async { (first.await, second.await) }));
    assert_ne!(numbers.0, numbers.1, "two invoices have one number");
}

#[test]
fn the_tasks_of_one_thread_are_reordered() {
    #[cfg(threadcheck)]
    crate::fails(program(|| invoices(false)), Panic, "two invoices have one number");
    passes(program(|| invoices(false)).reorder_tasks(false));
    passes(program(|| invoices(true)));
}

/// Two threads run one executor, whose tasks append to a journal.
fn journal(holds_the_lock: bool) {
    let entries = Mutex::new(Vec::new());
    let append = async || {
        let mut journal = entries.lock().unwrap();
        let offset = journal.len();
        if !holds_the_lock {
            drop(journal);
            let entry = format!("at {offset}");
            return entries.lock().unwrap().push(entry);
        }
        journal.push(format!("at {offset}"));
    };
    let executor = Executor::new();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| block_on(executor.run(executor.spawn(append()))));
        }
    });
    assert_eq!(*entries.lock().unwrap(), ["at 0", "at 1"], "an offset is wrong");
}

#[test]
fn the_tasks_of_two_threads_interleave() {
    crate::fails(program(|| journal(false)), Panic, "an offset is wrong");
    passes(program(|| journal(true)));
}
