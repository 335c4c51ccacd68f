//! The bugs that take a longer search.

#[path = "../../lists/deep.rs"]
pub mod lists;
#[path = "../../lists/programs.rs"]
pub mod programs;

threadcheck_case::cases! {
    // The buffer must grow past 64 tasks, and then be drained until it shrinks.
    deque: lists::deque() => fails_instrumented(DoubleDrop | UseAfterFree, 120);
    quick_cache: lists::quick_cache() => fails_instrumented(Panic, 6);
    thread_local: lists::thread_local() => fails_instrumented(DataRace, 3);
    arc_swap: lists::arc_swap() => fails_instrumented(UseAfterFree, 4);
    rayon_broadcast: programs::rayon_broadcast() => fails_instrumented(Deadlock, 1);
    tokio_timer: programs::tokio_timer() => fails_instrumented(Deadlock, 1);
    bb8: programs::bb8() => fails_instrumented(Panic, 1);
}
