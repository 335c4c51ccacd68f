//! The strategies that aim at conflicts, within the mix.
//!
//! Each limit is on the median of 15 searches, and nine searches in ten stay within it. So the chance to miss
//! is below 1e-4.

use crate::simulator::*;
use std::collections::BTreeMap;
use threadcheck_scheduler::*;

const BUG: u64 = 99;

fn shows_bug(execution: &Execution) -> bool {
    execution.values().contains(&BUG)
}

/// The median number of executions until a thread logs the bug.
fn executions_to_bug(code: &Code) -> u64 {
    let search = |search: u64| {
        let simulator = Simulator::new();
        let is_found = |&run: &u64| shows_bug(&simulator.execute(code, RANDOM, search << 32 | run));
        (1..1_000).find(is_found).unwrap_or(u64::MAX)
    };
    let mut counts = Vec::from_iter((0..15).map(search));
    counts.sort_unstable();
    counts[counts.len() / 2]
}

async fn publish(me: &Thread) {
    me.at(1).store(0, 1).await;
    me.at(2).store(1, 1).await;
}

async fn check(me: &Thread) {
    if me.at(3).load(0).await.value == 1 && me.at(4).load(1).await.value == 0 {
        me.log(BUG);
    }
}

async fn make_noise(me: &Thread, steps: usize) {
    for _ in 0..steps {
        me.at(5).add(2, 1).await;
    }
}

/// The check must come after some first store, and before every second one.
fn crowd(publishers: usize) -> Code {
    Code::new(1 + publishers, async |me| match me.number {
        0 => check(me).await,
        _ => publish(me).await,
    })
}

#[test]
fn many_equal_threads_are_no_harder_than_few() {
    assert!(executions_to_bug(&crowd(2)) <= 25);
    assert!(executions_to_bug(&crowd(15)) <= 25);
}

#[test]
fn a_late_window_among_noisy_threads_is_as_easy_as_an_early_one() {
    let code = Code::new(6, async |me| {
        make_noise(me, 300).await;
        match me.number {
            0 => check(me).await,
            1 => publish(me).await,
            _ => {}
        }
    });
    assert!(executions_to_bug(&code) <= 25);
}

#[test]
fn the_acquisition_of_a_lock_is_aimed_at_too() {
    let code = Code::new(12, async |me| {
        let mut seen = [0; 2];
        for (stage, seen) in seen.iter_mut().enumerate() {
            let site = (10 + stage + 2 * me.number.min(1)) as u64;
            while me.at(site).exchange(4 + stage, 0, 1).await.value != 0 {}
            *seen = if me.number == 0 { me.peek(stage) } else { me.poke(stage, 1) };
            me.at(20).store(4 + stage, 0).await;
        }
        me.log(if me.number == 0 && seen == [1, 0] { BUG } else { 0 });
    });
    assert!(executions_to_bug(&code) <= 60);
}

#[test]
fn goals_carry_over_to_a_scheduler_in_another_process() {
    let (code, mut lessons) = (crowd(15), None);
    let is_found = (0..200).any(|seed| {
        let simulator = Simulator::new();
        lessons.iter().for_each(|it| simulator.scheduler().take_over(it));
        let execution = simulator.execute(&code, RANDOM, seed);
        lessons = Some(simulator.scheduler().lessons());
        shows_bug(&execution)
    });
    assert!(is_found);
}

#[test]
fn goals_are_dropped_with_their_program() {
    let simulator = Simulator::new();
    let goals_after = |program, code: &Code| {
        simulator.execute(code, Policy::Random(Sampling { program, ..SAMPLING }), 0);
        simulator.scheduler().lessons().conflicts.goals.len()
    };
    assert!(goals_after(Some(1), &crowd(2)) > 0);
    assert_eq!(goals_after(Some(2), &Code::new(2, async |me| _ = me.load(0).await)), 0);
}

/// Each of the 70 orders is expected 100 times, and the limits are five standard deviations from that. A plain
/// random walk gives the two orders without a preemption four times as often as that.
#[test]
fn some_strategy_samples_the_orders_on_one_location_uniformly() {
    let code = Code::new(2, async |me| {
        for _ in 0..4 {
            me.log(me.add(0, 1).await.value);
        }
    });
    let is_uniform = |(_, simulator): (usize, Simulator)| {
        let mut counts = BTreeMap::new();
        for seed in 0..7_000 {
            *counts.entry(simulator.execute(&code, RANDOM, seed).values()).or_insert(0) += 1;
        }
        counts.len() == 70 && counts.values().all(|count| (50..=150).contains(count))
    };
    assert!(Simulator::of_each_strategy().any(is_uniform));
}
