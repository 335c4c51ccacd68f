//! Results against a model, under each criterion.

use crate::Quick;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use threadcheck_stm::{Consistency, FailureKind, Ids, Scenario, Test, choose, yield_point};

type List = Mutex<VecDeque<u8>>;

fn queue(pop: fn(&List) -> Option<u8>) -> Test<List, VecDeque<u8>> {
    Test::new(List::default, VecDeque::<u8>::new)
        .op_with(
            "push",
            0..4u8,
            |list, v| list.lock().unwrap().push_back(v),
            |model, v| model.push_back(v),
        )
        .op("pop", pop, |model| model.pop_front())
        .quick()
}

#[test]
fn a_race_is_not_linearizable() {
    queue(|list| list.lock().unwrap().pop_front()).check();
    let racy = queue(|list| {
        let first = list.lock().unwrap().front().copied()?;
        yield_point();
        list.lock().unwrap().pop_front();
        Some(first)
    });
    let failure = racy.expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::NotLinearizable, 3));
}

#[test]
fn a_bug_on_one_thread_is_not_blamed_on_a_race() {
    let backwards = |list: &List| {
        yield_point();
        list.lock().unwrap().pop_back()
    };
    for seed in 0..10 {
        for threads in [1, 3] {
            let failure = queue(backwards).threads(threads).seed(seed).expect_failure();
            assert_eq!(
                (failure.kind(), failure.operations()),
                (FailureKind::ModelMismatch, 3),
                "{failure}"
            );
        }
    }
}

#[test]
fn a_model_that_panics_is_a_mistake() {
    let test = Test::new(|| (), || 0u8).op(
        "decrement",
        |_| (),
        |count| *count = count.checked_sub(1).unwrap(),
    );
    let payload = catch_unwind(AssertUnwindSafe(|| test.quick().expect_failure())).unwrap_err();
    let message = payload.downcast_ref::<String>().unwrap();
    assert!(message.contains("the model panicked in `decrement()`"), "{message}");
}

#[test]
fn a_declared_panic_must_be_the_models_too() {
    let test = |limit: u32| {
        let bump = move |count: &mut u32| {
            *count += 1;
            assert!(*count <= limit);
        };
        Test::new(AtomicU32::default, || 0)
            .op("bump", |count| assert!(count.fetch_add(1, SeqCst) < 2), bump)
            .may_panic()
            .quick()
    };
    test(2).check();
    assert_eq!(test(3).expect_failure().kind(), FailureKind::ModelMismatch);
}

#[test]
fn a_nondeterministic_model_allows_any_item_but_no_other() {
    let bag = |take: fn(&mut Vec<u8>) -> Option<u8>| {
        Test::new(Mutex::<Vec<u8>>::default, Vec::<u8>::new)
            .op_with("put", 0..4u8, |bag, v| bag.lock().unwrap().push(v), |model, v| model.push(v))
            .op(
                "take",
                move |bag| take(&mut bag.lock().unwrap()),
                |model| (!model.is_empty()).then(|| model.remove(choose(model.len()))),
            )
            .quick()
    };
    bag(Vec::pop).check();
    bag(|items| (!items.is_empty()).then(|| items.swap_remove(items.len() / 2))).check();
    assert_eq!(bag(|items| items.last().copied()).expect_failure().operations(), 3);
}

/// The reader never sees the write, even after it has returned.
#[test]
fn sequential_consistency_ignores_time_between_threads_but_not_between_parts() {
    let test = |scenario: Scenario| {
        Test::new(|| (), || false)
            .op("set", |_| (), |flag| *flag = true)
            .op("get", |_| false, |flag| *flag)
            .scenario(scenario)
            .quick()
    };
    let side_by_side = || Scenario::new().thread(["set()"]).thread(["get()"]);
    test(side_by_side()).expect_failure();
    test(side_by_side()).consistency(Consistency::Quiescent).expect_failure();
    test(side_by_side()).consistency(Consistency::Sequential).check();
    for ordered in [
        Scenario::new().thread(["set()", "get()"]).thread([]),
        Scenario::new().prefix(["set()"]).thread([]).thread(["get()"]),
        Scenario::new().thread([]).thread(["set()"]).postfix(["get()"]),
    ] {
        test(ordered).consistency(Consistency::Sequential).expect_failure();
    }
}

/// A counting network of width two: tickets are unique, but may be out of order while it is busy.
#[test]
fn a_counting_network_is_quiescently_consistent() {
    let test = || {
        let next = |[toggle, wires @ ..]: &[AtomicU32; 3]| {
            let wire = toggle.fetch_xor(1, SeqCst);
            yield_point();
            wire + 2 * wires[wire as usize].fetch_add(1, SeqCst)
        };
        Test::new(Default::default, || 0)
            .op("next", next, |count| std::mem::replace(count, *count + 1))
            .quick()
    };
    assert_eq!(test().expect_failure().kind(), FailureKind::NotLinearizable);
    test().consistency(Consistency::Quiescent).check();
}

#[test]
fn a_spurious_result_needs_an_overlap_unless_it_is_allowed_alone() {
    queue(|_| None).spurious("None").expect_failure();
    queue(|_| None).spurious("None").even_alone().check();
}

#[test]
fn the_model_has_ids_of_its_own() {
    let test = |step: u32| {
        let keys = Ids::new("k");
        Test::new(AtomicU32::default, Vec::<char>::new)
            .giving(&keys)
            .op(
                "fresh",
                move |next| Some(next.fetch_add(step, SeqCst) / 10),
                |model| {
                    model.push('x');
                    Some(String::from_iter(&*model))
                },
            )
            .using(&keys)
            .op("rank", |(_, key)| key as usize + 1, |(_, key)| key.len())
            .quick()
    };
    test(10).check();
    assert!(test(5).expect_failure().to_string().contains("same as k1"));
}

#[test]
fn a_strategy_may_give_a_new_value_each_time() {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use threadcheck_stm::proptest::strategy::{Just, Strategy};
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let unique = Just(()).prop_map(|()| NEXT.fetch_add(1, Relaxed));
    threadcheck_stm::Test::new(std::sync::Mutex::<Vec<u64>>::default, Vec::new)
        .op_with("push", unique, |list, value| list.lock().unwrap().push(value), Vec::push)
        .op("pop", |list| list.lock().unwrap().pop(), Vec::pop)
        .engine(threadcheck_stm::Engine::Scheduled)
        .seed(1)
        .scenarios(60)
        .check();
}
