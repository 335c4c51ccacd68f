//! Thread pools.

use crate::{fails, passes, program};
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use threadcheck_lin::FailureKind::{Deadlock, Panic};
use threadpool::ThreadPool;

/// Gives each word a number, in parallel.
fn intern(looks_again: bool) {
    let table = Mutex::new(HashMap::new());
    let number_of = |word: &&str| {
        let next = table.lock().unwrap().len();
        let word = word.to_uppercase();
        let mut table = table.lock().unwrap();
        let next = if looks_again { table.len() } else { next };
        *table.entry(word).or_insert(next)
    };
    let mut numbers: Vec<_> = ["to", "be", "or", "not"].par_iter().map(number_of).collect();
    numbers.sort();
    assert_eq!(numbers, [0, 1, 2, 3], "two words have one number");
}

/// A process has one global pool, so no other test here may use it.
#[test]
fn the_global_pool_of_rayon_stays_under_control() {
    static START: std::sync::Once = std::sync::Once::new();
    let test = |looks_again| {
        program(move || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(2);
            START.call_once(|| pool.build_global().unwrap());
            intern(looks_again);
        })
    };
    for _ in 0..2 {
        let report = passes(test(true));
        let is_about_build = |warning: &String| warning.contains("this build");
        assert!(
            report.distinct_schedules() > 20 && report.warnings().iter().all(is_about_build),
            "{report}"
        );
        assert!(report.to_string().contains("of 3 threads"), "{report}");
        fails(test(false), Panic, "two words have one number");
    }
    // Outside a search it is an ordinary pool again.
    intern(true);
}

#[test]
fn a_pool_of_rayon_may_be_built_in_each_execution() {
    let test = |looks_again| {
        program(move || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
            pool.install(|| intern(looks_again));
        })
    };
    fails(test(false), Panic, "two words have one number");
    passes(test(true));
}

/// One of three images is corrupt, and its job panics. The pool replaces that worker.
fn thumbnails(drops_its_sender: bool) {
    let (pool, (results, finished)) = (ThreadPool::new(2), mpsc::channel());
    for width in [640, 0, 320] {
        let results = results.clone();
        pool.execute(move || {
            assert!(width > 0, "a corrupt image");
            results.send(width / 10).unwrap();
        });
    }
    let _sender = (!drops_its_sender).then_some(results);
    assert_eq!(finished.iter().sum::<u32>(), 96);
    pool.join();
}

#[test]
fn a_pool_outlives_a_job_that_panics() {
    fails(program(|| thumbnails(false)), Deadlock, "a corrupt image");
    passes(program(|| thumbnails(true)));
}

/// Each job waits for a part of its work, which it has given to the same pool.
fn nested_jobs(workers: usize) {
    let (pool, done) = (ThreadPool::new(workers), Arc::new(Mutex::new(0)));
    for _ in 0..2 {
        let (same_pool, done) = (pool.clone(), Arc::clone(&done));
        pool.execute(move || {
            let (part, result) = mpsc::channel();
            same_pool.execute(move || _ = part.send(1));
            let amount = result.recv_timeout(Duration::from_secs(5)).unwrap_or(0);
            *done.lock().unwrap() += amount;
        });
    }
    pool.join();
    assert_eq!(*done.lock().unwrap(), 2, "the pool starved");
}

#[test]
fn a_timeout_fires_only_if_the_pool_starves() {
    fails(program(|| nested_jobs(2)), Panic, "the pool starved");
    passes(program(|| nested_jobs(3)));
}
