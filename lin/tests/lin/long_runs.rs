//! Bugs that lie past a size which random calls do not reach.

use std::sync::Mutex;
use threadcheck_lin::{Engine, Test, yield_point};

/// A stack that moves when it grows past 64 values, or when it has done so and shrinks to 16.
#[derive(Default)]
struct Stack {
    values: Mutex<Vec<u8>>,
    is_large: Mutex<bool>,
}

impl Stack {
    /// Whoever moves the values without the lock loses what another thread does meanwhile.
    fn change<T>(&self, racy_size: usize, change: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let mut values = self.values.lock().unwrap();
        let (result, mut is_large) = (change(&mut values), self.is_large.lock().unwrap());
        if values.len() == if *is_large { 16 } else { 65 } {
            *is_large = !*is_large;
            if values.len() == racy_size {
                let copy = values.clone();
                drop((is_large, values));
                yield_point();
                *self.values.lock().unwrap() = copy;
            }
        }
        result
    }
}

fn stack(racy_size: usize) -> Test<Stack> {
    Test::new(Stack::default)
        .op_with("push", 0..4u8, move |it, value| it.change(racy_size, |it| it.push(value)))
        .op("pop", move |it| it.change(racy_size, Vec::pop))
        .op("len", |it| it.values.lock().unwrap().len())
        .engine(Engine::Scheduled)
        .seed(1)
}

/// A search needs about 300 scenarios, so the chance to miss is below 1e-5.
#[test]
fn a_race_in_growing_is_found_and_shrunk() {
    let failure = stack(65).scenarios(5_000).expect_failure();
    assert!(failure.operations() <= 68, "{failure}");
    let report = failure.to_string();
    assert!(report.contains("more calls of push") && report.lines().count() < 90, "{report}");
}

/// A search needs about 1,000 scenarios, so the chance to miss is below 1e-5.
#[test]
fn a_race_in_shrinking_is_found() {
    let test = stack(16).scenarios(20_000).shrink_time(std::time::Duration::ZERO);
    assert!(test.expect_failure().operations() > 65 + 48);
}

#[test]
fn the_mended_twin_passes() {
    stack(usize::MAX).scenarios(150).schedules(4).check();
}

#[test]
fn a_prefix_that_the_test_sets_is_kept_to() {
    stack(65).prefix(0..=8).scenarios(300).schedules(4).check();
}

#[test]
fn the_calls_of_a_default_scenario_can_be_counted_in_a_byte() {
    // Each count has a path of its own, so that the search goes back to the last calls again and again.
    fn count(calls: &Mutex<u8>) {
        let mut calls = calls.lock().unwrap();
        *calls = calls.checked_add(1).unwrap();
        fn descend(depth: u8) {
            if depth == 0 { yield_point() } else { descend(std::hint::black_box(depth - 1)) }
        }
        descend(*calls);
    }
    let test = Test::new(Mutex::<u8>::default).op("add", count).op("add_too", count).crash_only();
    test.engine(Engine::Scheduled).seed(1).scenarios(1_500).schedules(1).check();
}
