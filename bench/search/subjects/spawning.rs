//! Whole programs that do little but spawn two threads and join them.

use super::super::sync::{AtomicUsize, Ordering::SeqCst, spawn, thread_local};
use std::cell::RefCell;
use std::sync::Arc;

pub fn named(name: &str) -> fn() {
    match name {
        "bare" => || on_two_threads(|| {}),
        "locals" => || on_two_threads(use_thread_local),
        other => panic!("no program is called {other}"),
    }
}

fn on_two_threads(work: fn()) {
    let count = Arc::new(AtomicUsize::new(0));
    let threads = [Arc::clone(&count), Arc::clone(&count)].map(|count| {
        spawn(move || {
            work();
            count.fetch_add(1, SeqCst);
        })
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!(count.load(SeqCst), 2);
}

/// It has a destructor, and each thread must find it fresh.
fn use_thread_local() {
    thread_local!(static VISITS: RefCell<Vec<u8>> = RefCell::default());
    VISITS.with(|visits| {
        visits.borrow_mut().push(1);
        assert_eq!(visits.borrow().len(), 1);
    });
}
