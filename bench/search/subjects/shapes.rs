//! Whole programs with the shapes of SCTBench's `reorder` and `twostage`: one window, among many equal threads.

use super::super::sync::{AtomicUsize, Mutex, Ordering::SeqCst, spawn};
use std::sync::Arc;

pub const SHAPES: [(&str, fn()); 5] = [
    ("reorder_3", || reorder(2)),
    ("reorder_10", || reorder(9)),
    ("reorder_100", || reorder(99)),
    ("two_stage_20", || two_stage(10, 10)),
    ("two_stage_100", || two_stage(99, 1)),
];

pub fn named(name: &str) -> fn() {
    SHAPES.iter().find(|shape| shape.0 == name).expect("a shape's name").1
}

/// How many threads there are of one kind, and what each does.
type Group<S> = (usize, fn(&S));

fn run<S: Send + Sync + 'static>(state: S, groups: [Group<S>; 2]) {
    let state = Arc::new(state);
    let works = groups.into_iter().flat_map(|(count, work)| std::iter::repeat_n(work, count));
    let threads = Vec::from_iter(works.map(|work| {
        let state = Arc::clone(&state);
        spawn(move || work(&state))
    }));
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

/// It fails if the reader comes after some writer's first store, and before any writer's second.
fn reorder(writers: usize) {
    let write = |[flag, data]: &[AtomicUsize; 2]| {
        flag.store(1, SeqCst);
        data.store(1, SeqCst);
    };
    let read = |[flag, data]: &[AtomicUsize; 2]| assert!(flag.load(SeqCst) <= data.load(SeqCst));
    run([0, 0].map(AtomicUsize::new), [(writers, write), (1, read)]);
}

/// The same, with each value behind a lock of its own.
fn two_stage(writers: usize, readers: usize) {
    let write = |stages: &[Mutex<bool>; 2]| {
        *stages[0].lock().unwrap() = true;
        *stages[1].lock().unwrap() = true;
    };
    let read = |stages: &[Mutex<bool>; 2]| {
        let has_begun = *stages[0].lock().unwrap();
        assert!(*stages[1].lock().unwrap() || !has_begun);
    };
    run([false, false].map(Mutex::new), [(writers, write), (readers, read)]);
}
