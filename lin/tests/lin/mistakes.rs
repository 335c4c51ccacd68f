//! A mistake in the test is a panic that names it, never a failure.

use crate::counter::{atomic_add, counter};
use crate::{Quick, panic_of};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use threadcheck_lin::proptest::strategy::Strategy;
use threadcheck_lin::{Ids, Scheduler, Test};

#[test]
fn each_mistake_is_named() {
    let (test, empty) = (|| counter(atomic_add), || Test::new(AtomicU64::default));
    let keys = Ids::<u8>::new("k");
    let never = || (0..3u8).prop_filter("nothing will do", |_| false);
    let cases: [(&dyn Fn() -> Test<AtomicU64>, &str); 15] = [
        (&empty, "no operations"),
        (&|| test().threads(0), "`threads` must be from 1 to 8, not 0"),
        (&|| test().threads(2..=9), "not 9"),
        (&|| test().prefix(3..3), "`prefix` is empty"),
        (&|| test().scenarios(0), "judged nothing"),
        (&|| test().schedules(0), "judged nothing"),
        (&|| test().ops_per_thread(0).prefix(0).postfix(0), "judged nothing"),
        (&|| test().allocation_rate(f64::NAN), "`allocation_rate`"),
        (&|| test().scheduler(Scheduler::Pct { depth: 0 }), "`depth`"),
        (&|| empty().blocking(), "`blocking` must follow"),
        (&|| test().cancellable(), "`get` is not async"),
        (&|| test().satisfies(|_: &u8| true), "the result of `get` is a `u64`"),
        (&|| test().using(&keys).op("remove", |_| ()), "`remove` uses a `k`"),
        (&|| empty().op_with("put", never(), |_, _| ()), "`put` gave no value"),
        (&|| empty().op_with("put", 0..0u8, |_, _| ()), "`put` gave no value: it panicked"),
    ];
    for (build, expected) in cases {
        let message = panic_of(|| build().run());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_specification_that_disagrees_with_itself_is_a_mistake() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    for period in [1, 2, 50] {
        let test = Test::new(|| ()).op("next", move |_| CALLS.fetch_add(1, SeqCst) % 100 / period);
        let message = panic_of(|| test.quick().expect_failure());
        assert!(
            message.contains("disagrees with itself") && message.contains("next()"),
            "{message}"
        );
    }
    Test::new(|| ()).op("next", |_| CALLS.fetch_add(1, SeqCst)).unchecked().quick().check();
}

#[test]
fn expecting_a_failure_of_correct_code_panics() {
    let message = panic_of(|| counter(atomic_add).quick().scenarios(2).expect_failure());
    assert!(message.contains("expected a failure"), "{message}");
}

#[test]
fn a_memory_mode_that_could_check_nothing_is_refused() {
    use threadcheck_lin::{Engine, Memory};
    let test = || counter(atomic_add).memory(Memory::Races);
    let message = panic_of(|| test().engine(Engine::Stress).run());
    let cause = if cfg!(threadcheck) { "`Engine::Stress`" } else { "needs an instrumented build" };
    assert!(message.contains(cause), "{message}");
    assert!(panic_of(|| test().ignore_races_at("lib.rs:x").run()).contains("`ignore_races_at`"));
}
