//! The random strategies. Whatever is in `MIX` is tested here, each on its own.

use crate::brute_force::interleave;
use crate::program::{Feature, Outcome, Program, untimed};
use crate::simulator::{
    Code, INSTRUMENTED, Policy, RANDOM, SAMPLING, Simulator, UNINSTRUMENTED, named,
};
use crate::spy::Spy;
use std::collections::BTreeSet;
use threadcheck_scheduler::*;

#[test]
fn each_strategy_reaches_only_what_brute_force_does() {
    let simulators = Vec::from_iter(Simulator::of_each_strategy());
    for seed in 0..120 {
        let features = &Feature::ALL[..6 + seed as usize % 2];
        let program = Program::random(seed, 5, features);
        let (all, code) = (interleave(&program, None), program.code());
        let possible = untimed(&all.outcomes);
        for (strategy, simulator) in simulators.iter().filter(|_| !all.may_spin) {
            for run in 0..20 {
                let outcome = Outcome::of(&simulator.execute(&code, RANDOM, run)).untimed();
                assert!(possible.contains(&outcome), "{strategy}: {outcome:?} of {program:?}");
            }
        }
    }
}

/// Executes small programs until all their outcomes within a bound have shown.
///
/// The rarest outcome has a chance above 1 in 2,000 under any strategy that this is used for, and
/// there are fewer than 1,000 in all. So the chance to miss one is below 1e-18.
fn assert_reaches_all(simulator: &Simulator, policy: Policy<'_>, bound: Option<u32>, name: &str) {
    use Feature::*;
    for seed in 0..40 {
        let program = Program::random(seed, 4, &[Choices, Spins, Locks, Futexes]);
        let (all, code) = (interleave(&program, bound), program.code());
        if interleave(&program, None).may_spin {
            continue;
        }
        let mut missing = untimed(&all.outcomes);
        let is_done = (0..100_000).any(|run| {
            missing.remove(&Outcome::of(&simulator.execute(&code, policy, run)).untimed());
            missing.is_empty()
        });
        assert!(is_done, "{name} misses {missing:?} of {program:?}");
    }
}

/// A strategy may leave out schedules by design, as the slow thread does, but not these.
#[test]
fn each_strategy_reaches_all_that_takes_one_preemption() {
    for (strategy, simulator) in Simulator::of_each_strategy() {
        assert_reaches_all(&simulator, RANDOM, Some(1), &format!("strategy {strategy}"));
    }
}

#[test]
fn the_mix_and_each_named_strategy_reach_everything() {
    use RandomStrategy::*;
    for strategy in [Mix, RandomWalk { switch_rate: 0.4 }, Pct { depth: 4 }, PartialOrder] {
        assert_reaches_all(&Simulator::new(), named(strategy), None, &format!("{strategy:?}"));
    }
}

/// How many of so many executions log in an order that `is_hit` accepts.
fn hits(
    simulator: &Simulator,
    code: &Code,
    policy: Policy<'_>,
    runs: u64,
    is_hit: fn(&[usize]) -> bool,
) -> u64 {
    (0..runs).filter(|&seed| is_hit(&simulator.execute(code, policy, seed).order())).count() as u64
}

/// Each thread takes so many steps that touch nothing, and logs each.
fn marks(steps: &'static [u64]) -> Code {
    Code::new(steps.len(), async move |me| {
        for step in 0..steps[me.number] {
            if step > 0 {
                me.allocate(8).await;
            }
            me.log(step);
        }
    })
}

/// PCT as the mix has it, but with these hints in place of the sampler's.
struct InformedPct(Box<dyn Strategy>, Hints);

impl Strategy for InformedPct {
    fn begin(&mut self, _hints: Hints, rng: &mut Rng) {
        self.0.begin(self.1, rng);
    }

    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        self.0.pick(state, rng)
    }
}

/// Each order is a bug of some depth, which must show in 1 of `n * k^(depth - 1)` executions. The
/// test asks for a count five standard deviations below that, so the chance to miss is under 1e-6.
#[test]
fn pct_meets_its_bound_if_it_knows_the_number_of_points() {
    type Bug = (u32, &'static [u64], fn(&[usize]) -> bool);
    let bugs: [Bug; 4] = [
        (1, &[8, 1, 1], |order| order[..8] == [0; 8]),
        (2, &[8, 1], |order| order[5] == 1),
        (3, &[3, 3], |order| order == [0, 0, 1, 0, 1, 1]),
        (4, &[2, 2, 1], |order| order == [0, 1, 2, 1, 0]),
    ];
    for (depth, steps, is_hit) in bugs {
        let (n, k) = (steps.len() as u64, steps.iter().sum::<u64>());
        let (expected, deviation) = (49, 7);
        let runs = expected * n * k.pow(depth - 1);
        let hints = Hints { expected_picks: k as u32, intensity: depth.saturating_sub(2) };
        let simulator =
            Simulator::with(vec![Box::new(InformedPct(MIX[1](), hints))], UNINSTRUMENTED);
        // The mix has no depth below 2, and there the number of points does not matter.
        let strategy = if depth == 1 { RandomStrategy::Pct { depth } } else { RandomStrategy::Mix };
        let sampling =
            Sampling { strategy, allocation_rate: Some(1.0), times_out_early: false, ..SAMPLING };
        let hits = hits(&simulator, &marks(steps), Policy::Random(sampling), runs, is_hit);
        assert!(hits >= expected - 5 * deviation, "depth {depth}: {hits} of {runs}");
    }
}

fn additions(threads: usize, each: usize) -> Code {
    Code::new(threads, async move |me| {
        for _ in 0..each {
            me.log(me.add(0, 1).await.value);
        }
    })
}

fn preemptions(simulator: &Simulator) -> usize {
    let scheduler = simulator.scheduler();
    scheduler.schedule.decisions.iter().filter(|it| matches!(it.pick, Pick::Preempt(_))).count()
}

#[test]
fn pct_preempts_one_time_less_than_its_depth() {
    let (simulator, code) = (Simulator::new(), additions(2, 30));
    for depth in 1..=4 {
        let counts = (0..100).map(|seed| {
            simulator.execute(&code, named(RandomStrategy::Pct { depth }), seed);
            preemptions(&simulator)
        });
        assert_eq!(counts.max(), Some(depth as usize - 1));
    }
}

/// A change is lost only if a thread has ended by then, as in a fifth of the executions. The limit is
/// eight standard deviations below that.
#[test]
fn pct_preempts_at_a_change_even_if_the_other_thread_has_dropped_further() {
    let (simulator, code) = (Simulator::new(), additions(2, 30));
    let twice = (0..2000).filter(|&seed| {
        simulator.execute(&code, named(RandomStrategy::Pct { depth: 3 }), seed);
        preemptions(&simulator) == 2
    });
    assert!(twice.count() > 1450);
}

#[test]
fn a_random_walk_switches_at_its_rate() {
    let (simulator, code) = (Simulator::new(), additions(2, 3));
    let orders = |switch_rate| {
        let policy = named(RandomStrategy::RandomWalk { switch_rate });
        BTreeSet::from_iter((0..50).map(|seed| simulator.execute(&code, policy, seed).order()))
    };
    assert_eq!(orders(0.0), [vec![0, 0, 0, 1, 1, 1], vec![1, 1, 1, 0, 0, 0]].into());
    assert_eq!(orders(1.0), [vec![0, 1, 0, 1, 0, 1], vec![1, 0, 1, 0, 1, 0]].into());
}

/// One step is to come after all 12 of another thread. A uniform pick gives that once in 4,096
/// executions, and steps that draw again only on a conflict about once in 40. The chance to miss is
/// below 1e-6.
#[test]
fn partial_order_sampling_holds_back_a_step_while_nothing_conflicts_with_it() {
    let count = |is_shared: bool, writes: bool| {
        let code = Code::new(2, async move |me| {
            let variable = if is_shared { 0 } else { me.number };
            if me.number == 1 {
                me.load(variable).await;
                return;
            }
            for line in 0..12 {
                // New values all the time, so that the thread does not seem to spin.
                me.poke(variable, 100 + line);
                _ = if writes { me.add(variable, 1).await } else { me.load(variable).await };
            }
        });
        let simulator = Simulator::new();
        let is_held_back = |&seed: &u64| {
            let events = simulator.execute(&code, named(RandomStrategy::PartialOrder), seed).events;
            let mut steps =
                events.iter().filter(|event| matches!(event.action, Action::Atomic { .. }));
            let first_call = events.iter().find(|event| event.action == Action::Call);
            [first_call, steps.next_back()].iter().all(|it| it.unwrap().place.thread.index() == 1)
        };
        (0..3000).filter(is_held_back).count()
    };
    let (apart, reading, conflicting) = (count(false, true), count(true, false), count(true, true));
    assert!(apart > 30 && reading > 30 && conflicting < 10, "{apart}, {reading}, {conflicting}");
}

/// The mix must fail every exchange of one call, which takes 12 preemptions in the right places.
/// It does so about once in 90 executions, so the chance to miss is below 1e-9.
#[test]
fn the_mix_starves_a_lock_free_call() {
    let code = Code::new(2, async |me| {
        for round in 0..[6, 30][me.number] {
            if me.number == 0 {
                let old = me.load(0).await.value;
                me.log((me.exchange(0, old, old + 1).await.value == old).into());
                continue;
            }
            if round > 0 {
                me.call().await;
            }
            for _ in 0..10 {
                me.add(1, 1).await;
            }
            me.add(0, 1).await;
            // Its next call must not begin before the other thread has looked again.
            me.add(1, 1).await;
        }
    });
    let simulator = Simulator::new();
    let starved =
        (0..3000).filter(|&seed| simulator.execute(&code, RANDOM, seed).values() == [0; 6]);
    assert!(starved.count() >= 4);
}

#[test]
fn a_seed_gives_the_same_execution_in_another_scheduler() {
    let (first, second) = (Simulator::new(), Simulator::new());
    for seed in 0..100 {
        let code =
            Program::random(seed, 8, &[Feature::Choices, Feature::Locks, Feature::Timers]).code();
        assert_eq!(first.execute(&code, RANDOM, seed), second.execute(&code, RANDOM, seed));
    }
}

#[test]
fn a_strategy_hears_every_event_and_the_ending_once() {
    let (spy, mut endings) = (Spy::default(), Vec::new());
    let simulator = spy.simulator();
    for seed in 0..100 {
        let execution =
            simulator.execute(&Program::random(seed, 6, &Feature::ALL).code(), RANDOM, seed);
        let heard = spy.heard();
        assert_eq!(heard.events, execution.events);
        assert!(matches!(heard.endings[..], [(ending, _)] if ending == execution.ending));
        endings.push(execution.ending);
    }
    assert!(
        [Ending::Finished, Ending::Blocked, Ending::Livelock].iter().all(|it| endings.contains(it))
    );
}

/// After 100,000 steps on variables of their own, two threads meet and race to add one 20 times.
fn late_race() -> Code {
    Code::new(2, async |me| {
        for _ in 0..50_000 {
            me.add(2 + me.number, 1).await;
        }
        me.store(4 + me.number, 1).await;
        me.spin(5 - me.number).await;
        for _ in 0..20 {
            me.store(0, me.load(0).await.value + 1).await;
        }
        me.log(me.peek(0));
    })
}

/// The mix finds the race in more than a third of its executions, so the chance to miss is below 1e-7.
#[test]
fn a_race_is_found_and_replayed_after_100_000_steps() {
    let (simulator, code) = (Simulator::new(), late_race());
    let (seed, execution) = (0..40)
        .map(|seed| (seed, simulator.execute(&code, RANDOM, seed)))
        .find(|(_, execution)| !execution.values().contains(&40))
        .expect("an update is lost");
    let schedule = simulator.scheduler().schedule.clone();
    assert!(simulator.scheduler().is_exact);
    assert!(Simulator::new().execute(&code, Policy::Replay(&schedule), seed) == execution);
}

#[test]
fn a_strategy_is_still_asked_after_100_000_steps() {
    let spy = Spy::default();
    let execution = spy.simulator().execute(&late_race(), RANDOM, 0);
    let heard = spy.heard();
    assert!(heard.picks.iter().filter(|(point, _)| point.place.steps > 50_002).count() >= 40);
    assert_eq!(heard.events.len(), execution.events.len());
}

/// Each value has a chance of a third, so the chance to miss is below 1e-16.
#[test]
fn each_strategy_gives_every_answer_to_a_choice() {
    let code =
        Code::new(1, async |me| me.log((10 * me.choose(3) + me.choose(1) + me.choose(0)).into()));
    for make in MIX {
        let simulator = Simulator::with(vec![make()], INSTRUMENTED);
        let answers = (0..100).flat_map(|seed| simulator.execute(&code, RANDOM, seed).values());
        assert_eq!(BTreeSet::from_iter(answers), [0, 10, 20].into());
    }
}

#[test]
fn a_serial_execution_never_preempts() {
    let code = Code::new(3, async |me| {
        me.log(0);
        me.pass_by(Action::Yield).await;
        me.log(me.choose(2).into());
    });
    let simulator = Simulator::new();
    assert_eq!(
        simulator.execute(&code, Policy::Serial, 0).log,
        [0, 0, 1, 1, 2, 2].map(|it| (it, 0))
    );
    assert_eq!(preemptions(&simulator), 0);
    // From the controller, through the threads, and back.
    assert_eq!(simulator.scheduler().switches, 4);
}

/// Left to itself, partial-order sampling starves the holder in about one execution of fifty.
#[test]
fn no_strategy_starves_the_holder_of_a_spin_lock() {
    let code = Code::new(4, async |me| {
        while me.swap(0, 1).await.value == 1 {}
        me.store(1, 1).await;
        me.store(0, 0).await;
    });
    for (index, simulator) in Simulator::of_each_strategy() {
        for seed in 0..500 {
            let ending = simulator.execute(&code, RANDOM, seed).ending;
            assert_eq!(ending, Ending::Finished, "strategy {index}, seed {seed}");
        }
    }
}
