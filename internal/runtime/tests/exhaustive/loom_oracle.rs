//! Loom as an independent oracle. docs/validation.md explains each way in which it differs.

use crate::reduction::seeds;
use crate::rig::{Log, Rig};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, Mutex, atomic};
use threadcheck_runtime::{Memory, Rng};

#[derive(Clone, Copy, Debug)]
enum Step {
    Load(usize, Ordering),
    Store(usize, u64, Ordering),
    Add(usize, Ordering),
    Fence(Ordering),
}

use Step::*;

/// What the loads and additions of each thread gave, one thread after the other.
type Outcomes = BTreeSet<Vec<u64>>;

/// Does a step on std's atomics or on loom's.
macro_rules! perform {
    ($step:expr, $variables:expr, $fence:path) => {
        match $step {
            Load(at, ordering) => Some($variables[at].load(ordering)),
            Add(at, ordering) => Some($variables[at].fetch_add(100, ordering)),
            Store(at, value, ordering) => {
                $variables[at].store(value, ordering);
                None
            }
            Fence(ordering) => {
                $fence(ordering);
                None
            }
        }
    };
}

fn ours(rig: &mut Rig, memory: Memory, threads: &[Vec<Step>]) -> Outcomes {
    (rig.threads, rig.memory, rig.reach.real_time) = (threads.len(), memory, false);
    let threads = threads.to_vec();
    let body = move |(variables, log): &([atomic::AtomicU64; 2], Log), thread: usize| {
        for &step in &threads[thread] {
            perform!(step, variables, atomic::fence).inspect(|&value| log.write(thread, value));
        }
    };
    rig.survey(Default::default, body, |(_, log)| log.by_thread()).sound().into_iter().collect()
}

/// How much loom is left to itself.
#[derive(Clone, Copy, PartialEq)]
enum Loom {
    AsItIs,
    /// Each step follows a relaxed update of one more variable. That orders nothing, but makes loom
    /// try every interleaving.
    Prodded,
}

/// What each execution came to.
fn loom_executions(manner: Loom, threads: &[Vec<Step>]) -> Vec<Vec<u64>> {
    let all = Arc::new(Mutex::new(Vec::new()));
    let (threads, logs) = (threads.to_vec(), Arc::clone(&all));
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = None;
    builder.check(move || {
        let variables = Arc::new([0; 3].map(loom::sync::atomic::AtomicU64::new));
        let log = Arc::new(Log::default());
        // Joining the threads would only multiply loom's executions.
        for (thread, steps) in threads.iter().cloned().enumerate() {
            let (variables, log) = (Arc::clone(&variables), Arc::clone(&log));
            loom::thread::spawn(move || {
                for step in steps {
                    if manner == Loom::Prodded {
                        variables[2].fetch_add(1, Relaxed);
                    }
                    perform!(step, variables, loom::sync::atomic::fence)
                        .inspect(|&value| log.write(thread, value));
                }
            });
        }
        logs.lock().unwrap().push(log);
    });
    all.lock().unwrap().iter().map(|log| log.by_thread()).collect()
}

fn looms(manner: Loom, threads: &[Vec<Step>]) -> Outcomes {
    loom_executions(manner, threads).into_iter().collect()
}

/// Two threads. `step` is given the thread, and a value that no other step has.
fn random(seed: u64, steps: usize, step: impl Fn(&mut Rng, usize, u64) -> Step) -> Vec<Vec<Step>> {
    let (mut rng, mut threads) = (Rng::seed_from_u64(seed), vec![Vec::new(); 2]);
    (0..steps)
        .for_each(|index| threads[index % 2].push(step(&mut rng, index % 2, index as u64 + 1)));
    threads
}

fn any_load(rng: &mut Rng) -> Step {
    Load(rng.random_range(0..2), *[Relaxed, Acquire].choose(rng).unwrap())
}

fn any_store(rng: &mut Rng, at: usize, value: u64) -> Step {
    Store(at, value, *[Relaxed, Release].choose(rng).unwrap())
}

#[test]
fn updates_have_the_same_outcomes() {
    let mut rig = Rig::new(0);
    for seed in seeds(20) {
        let threads = random(seed, 6, |rng, _, _| Add(rng.random_range(0..2), AcqRel));
        let theirs = looms(Loom::AsItIs, &threads);
        assert_eq!(ours(&mut rig, Memory::Sequential, &threads), theirs, "{threads:?}");
        assert_eq!(ours(&mut rig, Memory::Weak, &threads), theirs, "{threads:?}");
    }
}

#[test]
fn stale_loads_have_the_same_outcomes_if_each_variable_has_one_writer() {
    let mut rig = Rig::new(0);
    for seed in seeds(25) {
        let threads = random(seed, 5, |rng, thread, value| match rng.random_range(0..5) {
            0 => Fence(*[Acquire, Release, AcqRel].choose(rng).unwrap()),
            1 | 2 => any_load(rng),
            _ => any_store(rng, thread, value),
        });
        assert_eq!(
            ours(&mut rig, Memory::Weak, &threads),
            looms(Loom::Prodded, &threads),
            "{threads:?}"
        );
    }
}

#[test]
fn message_passing_has_the_same_outcomes_under_every_ordering() {
    let mut rig = Rig::new(0);
    let publishers = [
        vec![Store(1, 1, Relaxed)],
        vec![Store(1, 1, Release)],
        vec![Fence(Release), Store(1, 1, Relaxed)],
    ];
    let receivers =
        [vec![Load(1, Relaxed)], vec![Load(1, Acquire)], vec![Load(1, Relaxed), Fence(Acquire)]];
    for (publisher, receiver) in
        publishers.iter().flat_map(|it| receivers.iter().map(move |other| (it, other)))
    {
        let threads = [
            [&[Store(0, 1, Relaxed)], &publisher[..]].concat(),
            [&receiver[..], &[Load(0, Relaxed)]].concat(),
        ];
        assert_eq!(
            ours(&mut rig, Memory::Weak, &threads),
            looms(Loom::AsItIs, &threads),
            "{threads:?}"
        );
    }
}

#[test]
fn loom_allows_whatever_an_interleaving_gives() {
    let mut rig = Rig::new(0);
    for seed in seeds(15) {
        let threads = random(seed, 5, |rng, _, value| {
            match (rng.random_range(0..3), rng.random_range(0..2)) {
                (0, at) => Add(at, Relaxed),
                (1, at) => any_store(rng, at, value),
                _ => any_load(rng),
            }
        });
        let theirs = looms(Loom::Prodded, &threads);
        assert!(ours(&mut rig, Memory::Sequential, &threads).is_subset(&theirs), "{threads:?}");
    }
}

/// Whether the outcome appears under `Memory::Weak`, and under loom.
fn who_allows(outcome: &[u64], manner: Loom, threads: &[Vec<Step>]) -> (bool, bool) {
    (
        ours(&mut Rig::new(0), Memory::Weak, threads).contains(outcome),
        looms(manner, threads).contains(outcome),
    )
}

#[test]
fn loom_misses_a_store_that_follows_a_load() {
    let threads = [vec![Load(0, SeqCst)], vec![Load(0, SeqCst), Store(0, 1, SeqCst)]];
    assert_eq!(who_allows(&[1, 0], Loom::AsItIs, &threads), (true, false));
    assert_eq!(who_allows(&[1, 0], Loom::Prodded, &threads), (true, true));
}

#[test]
fn loom_buffers_seq_cst_stores_unless_they_are_fenced() {
    let plain = [0, 1].map(|at| vec![Store(at, 1, SeqCst), Load(1 - at, SeqCst)]);
    assert_eq!(who_allows(&[0, 0], Loom::AsItIs, &plain), (false, true));
    let fenced = [0, 1].map(|at| vec![Store(at, 1, Relaxed), Fence(SeqCst), Load(1 - at, Relaxed)]);
    assert_eq!(who_allows(&[0, 0], Loom::AsItIs, &fenced), (false, false));
}

#[test]
fn loom_lets_a_store_split_an_update() {
    let threads = [vec![Store(0, 3, Relaxed), Load(0, Relaxed)], vec![Add(0, Relaxed)]];
    assert_eq!(who_allows(&[100, 0], Loom::AsItIs, &threads), (false, true));
}

#[test]
fn loom_gives_an_update_only_the_newest_store() {
    let threads =
        [vec![Add(1, Relaxed), Add(0, Relaxed)], vec![Store(0, 2, Relaxed), Store(1, 4, Relaxed)]];
    assert_eq!(who_allows(&[4, 0], Loom::Prodded, &threads), (true, false));
}

#[test]
fn neither_buffers_loads() {
    let threads = [0, 1].map(|at| vec![Load(at, Relaxed), Store(1 - at, 1, Relaxed)]);
    assert_eq!(who_allows(&[1, 1], Loom::Prodded, &threads), (false, false));
}

#[test]
fn loom_runs_some_orders_twice() {
    let executions =
        loom_executions(Loom::AsItIs, &[vec![Add(0, SeqCst); 5], vec![Add(0, SeqCst); 5]]);
    assert_eq!((executions.len(), Outcomes::from_iter(executions).len()), (462, 252));
}

#[test]
fn the_reduction_loses_no_weak_outcome() {
    let (mut reduced, mut unreduced) = (Rig::new(0), Rig::new(0));
    unreduced.reach.reduces = false;
    for seed in seeds(40) {
        let threads = random(seed, 6, |rng, _, value| {
            let (at, is_strict) = (rng.random_range(0..2), rng.random_ratio(1, 3));
            match rng.random_range(0..7) {
                0 => Fence(if is_strict { AcqRel } else { SeqCst }),
                1 => Add(at, if is_strict { SeqCst } else { Relaxed }),
                2..4 if is_strict => Load(at, SeqCst),
                2..4 => any_load(rng),
                _ if is_strict => Store(at, value, SeqCst),
                _ => any_store(rng, at, value),
            }
        });
        let all = ours(&mut unreduced, Memory::Weak, &threads);
        assert_eq!(ours(&mut reduced, Memory::Weak, &threads), all, "{threads:?}");
    }
}
