//! What an [overlay](super::overlay) changes in each crate.
//!
//! Edits go by text and not by version, so they also suit forks and later releases. They apply in order, and call
//! into `embedded/overlay_helpers.rs`, whose path is written as `$`.

/// Replaces every occurrence of a text in a file under `src`. Neither text has a line break.
pub(super) struct Replacement {
    pub(super) file: &'static str,
    pub(super) old: &'static str,
    /// Here `@` stands for the old text.
    pub(super) new: &'static str,
}

/// Applies whole or not at all.
pub(super) type Edit = &'static [Replacement];

pub(super) struct CrateEdits {
    pub(super) package: &'static str,
    /// The forms that an executor's poll of a task has had. If none is found, no other edit is made.
    pub(super) polls: &'static [Edit],
    /// The crate runs tasks only with one of these features, if there are any.
    pub(super) executor_features: &'static [&'static str],
    pub(super) others: &'static [Edit],
}

const fn replace(file: &'static str, old: &'static str, new: &'static str) -> Replacement {
    Replacement { file, old, new }
}

/// Changes nothing, but holds back the rest of its edit where the text is missing.
const fn require(file: &'static str, text: &'static str) -> Replacement {
    replace(file, text, "@")
}

/// The helpers allow some lints, which is an error where the crate forbids them.
pub(super) const RELAX_LINTS: Edit = &[replace("lib.rs", "#![forbid(", "#![deny(")];

pub(super) const CRATES: &[CrateEdits] = &[
    TOKIO,
    ASYNC_TASK,
    seeds_only("async-executor", ASYNC_EXECUTOR_SEEDS),
    seeds_only("rayon-core", RAYON_SEEDS),
    seeds_only("futures-util", FUTURES_SEEDS),
];

const fn seeds_only(package: &'static str, others: &'static [Edit]) -> CrateEdits {
    CrateEdits { package, polls: &[], executor_features: &[], others }
}

const CORE: &str = "runtime/task/core.rs";
const HARNESS: &str = "runtime/task/harness.rs";
/// Where early releases of 0.2 have it.
const OLD_CORE: &str = "task/core.rs";

const TOKIO: CrateEdits = CrateEdits {
    package: "tokio",
    polls: &[
        &[replace(
            CORE,
            "future.poll(&mut cx)",
            "if $::is_blocking::<T>() { @ } else { \
             $::hooked_poll!(self, T, kind_of_scheduler::<S>(), @, requeue!(S, &mut cx)) }",
        )],
        &[replace(
            OLD_CORE,
            "future.poll(&mut cx)",
            "if $::is_blocking::<T>() { @ } else { \
             $::hooked_poll!(&*future, T, kind_of_scheduler::<S>(), @, requeue!(S, &mut cx)) }",
        )],
    ],
    executor_features: &["rt", "rt-core"],
    others: &[
        // From 1.1 to 1.21 the scheduler's type `S` is not in scope at the poll. Two edits pass it down, and the alias
        // stands in for it should they not apply.
        &[replace(CORE, "use std::pin::Pin;", "@ #[allow(dead_code)] type S = ();")],
        &[
            replace(HARNESS, "fn poll_future<T: Future>(", "fn poll_future<T: Future, S>("),
            replace(HARNESS, " poll_future(", " poll_future::<T, S>("),
        ],
        &[
            require(HARNESS, "fn poll_future<T: Future, S"),
            require(HARNESS, "core: &CoreStage<T>"),
            replace(HARNESS, "core.poll(cx)", "core.poll::<S>(cx)"),
            replace(CORE, "fn poll(&self, mut cx", "fn poll<S>(&self, mut cx"),
        ],
        &[replace(
            CORE,
            "fn drop_future_or_output(&self) {",
            "@ if !$::is_blocking::<T>() { $::drop_task(self); }",
        )],
        &[replace(
            OLD_CORE,
            "fn transition_to_consumed(&mut self) {",
            "@ match &mut self.stage { \
             Stage::Running(future) if !$::is_blocking::<T>() => $::drop_task::<T>(future.get_mut()), _ => {} }",
        )],
        &[root_among_tasks("runtime/scheduler/current_thread/mod.rs")],
        &[root_among_tasks("runtime/scheduler/current_thread.rs")],
        // Without `did_wake`, a paused clock would jump ahead while the root is only put off.
        &[
            require("time/driver/mod.rs", "fn did_wake"),
            root_among_tasks("runtime/basic_scheduler.rs"),
        ],
        &[root_alone("runtime/park.rs")],
        &[root_alone("park/thread.rs")],
        &[replace("loom/std/mod.rs", "fn seed() -> u64 {", RETURN_SEED)],
    ],
};

/// A root is known by the address of its context, since the future itself may have no size.
const fn root_among_tasks(file: &'static str) -> Replacement {
    let new = "$::hooked_poll!(&cx, F, ROOT_AMONG_TASKS, @, tokio_yield!(&mut cx))";
    replace(file, "future.as_mut().poll(&mut cx)", new)
}

const fn root_alone(file: &'static str) -> Replacement {
    let new = "$::hooked_poll!(&cx, F, ROOT_ALONE, @, cx.waker().wake_by_ref())";
    replace(file, "f.as_mut().poll(&mut cx)", new)
}

const RETURN_SEED: &str = "@ if let Some(seed) = $::seed() { return seed; }";

const ASYNC_TASK: CrateEdits = CrateEdits {
    package: "async-task",
    polls: &[&[replace(
        "raw.rs",
        "<F as Future>::poll(Pin::new_unchecked(&mut *raw.future), cx)",
        "$::hooked_poll!(ptr, F, TASK, @, cx.waker().wake_by_ref())",
    )]],
    executor_features: &[],
    others: &[
        &[replace("raw.rs", "future_ptr.drop_in_place();", "$::drop_task(ptr); @")],
        &[replace("raw.rs", "raw.future.drop_in_place();", "$::drop_task(ptr); @")],
    ],
};

const ASYNC_EXECUTOR_SEEDS: &[Edit] = &[
    &[replace(
        "lib.rs",
        "fastrand::Rng::new()",
        "$::seed().map_or_else(|| @, fastrand::Rng::with_seed)",
    )],
    &[replace(
        "lib.rs",
        "fastrand::usize(..n)",
        "$::seed().map_or_else(|| @, |seed| seed as usize % n)",
    )],
];

const RAYON_SEEDS: &[Edit] =
    &[&[replace("registry.rs", "let mut seed = 0;", "let mut seed = $::seed().unwrap_or(0);")]];

/// Every draw is replaced, because the generator is thread-local and would outlive an execution.
const FUTURES_SEEDS: &[Edit] =
    &[&[replace("async_await/random.rs", "fn random() -> u64 {", RETURN_SEED)]];
