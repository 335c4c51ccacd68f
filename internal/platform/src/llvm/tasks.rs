//! The functions that async runtimes call where `cargo threadcheck` has overlaid their source.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "`TaskHooks` says what each is for")]

use crate::{TaskHooks, TaskKind};

/// # Safety
/// It must be a `&'static str` in two parts.
unsafe fn text(start: *const u8, length: usize) -> &'static str {
    // SAFETY: the caller's promise.
    unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, length)) }
}

pub unsafe extern "C" fn begin_poll<H: TaskHooks>(
    task: usize,
    name: *const u8,
    length: usize,
    kind: u32,
) -> bool {
    let kind = match kind {
        0 => TaskKind::OnOneThread,
        1 => TaskKind::OnManyThreads,
        2 => TaskKind::RootAmongTasks,
        _ => TaskKind::RootAlone,
    };
    // SAFETY: the overlay passes the name of a type.
    H::enter().is_some_and(|hooks| hooks.begin_poll(task, unsafe { text(name, length) }, kind))
}

pub extern "C" fn end_poll<H: TaskHooks>(task: usize, is_over: bool) {
    H::enter().inspect(|hooks| hooks.end_poll(task, is_over));
}

pub extern "C" fn drop_task<H: TaskHooks>(task: usize) {
    H::enter().inspect(|hooks| hooks.drop_task(task));
}

pub extern "C" fn seed<H: TaskHooks>(seed: &mut std::mem::MaybeUninit<u64>) -> bool {
    H::enter().and_then(|hooks| hooks.seed()).map(|it| seed.write(it)).is_some()
}

pub unsafe extern "C" fn note_unhooked<H: TaskHooks>(name: *const u8, length: usize) {
    // SAFETY: the overlay passes a literal.
    H::note_unhooked(unsafe { text(name, length) });
}
