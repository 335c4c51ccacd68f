//! Drains, against a search through every order.

use fastrand::Rng;
use std::collections::VecDeque;
use threadcheck_history::models::{DrainedQueue, QueueOp, Reply};
use threadcheck_history::{Call, History, Verdict, check};

type QueueHistory = History<QueueOp<u8>, Reply<u8>>;
type QueueCall = Call<QueueOp<u8>, Reply<u8>>;

fn precedes(first: &QueueCall, second: &QueueCall) -> bool {
    match (first.input(), second.input()) {
        (QueueOp::Drain { drain, turn }, QueueOp::Drain { drain: other, turn: later })
            if drain == other =>
        {
            turn < later
        }
        _ => first.end().is_some_and(|end| end < second.start()),
    }
}

/// Makes the call at `index` the next one, if it can be.
fn place(left: &mut Vec<&QueueCall>, index: usize, queue: &mut VecDeque<u8>) -> bool {
    let call = left.remove(index);
    let reply = match *call.input() {
        QueueOp::Enqueue(value) => {
            queue.push_back(value);
            Reply::Done
        }
        _ => queue.pop_front().map_or(Reply::Empty, Reply::Value),
    };
    call.output().is_none_or(|output| *output == reply) && !left.iter().any(|it| precedes(it, call))
}

fn has_order(left: &[&QueueCall], queue: &VecDeque<u8>) -> bool {
    left.iter().all(|call| call.end().is_none())
        || (0..left.len()).any(|index| {
            let (mut left, mut queue) = (left.to_vec(), queue.clone());
            place(&mut left, index, &mut queue) && has_order(&left, &queue)
        })
}

/// The values are shared out at random among two drains, a dequeue and nobody.
fn random_history(rng: &mut Rng) -> QueueHistory {
    let mut history = History::new();
    let mut values = Vec::from_iter(0..rng.u8(1..5));
    if rng.u8(..8) == 0 {
        values.push(0);
    }
    let times = |rng: &mut Rng, from: u64| {
        let start = from + rng.u64(..8);
        start..=start + rng.u64(..6)
    };
    for &value in &values {
        match rng.u8(..8) {
            0 => history.unknown(0, rng.u64(..8), QueueOp::Enqueue(value)),
            _ => history.returned(0, times(rng, 0), QueueOp::Enqueue(value), Reply::Done),
        };
    }
    rng.shuffle(&mut values);
    for drain in 0..2 {
        let (taken, time) = (values.split_off(rng.usize(..=values.len())), times(rng, 3));
        let replies = taken.into_iter().map(Reply::Value).chain([Reply::Empty]);
        for (turn, reply) in (0..).zip(replies) {
            history.returned(1, time.clone(), QueueOp::Drain { drain, turn }, reply);
        }
    }
    match values.pop().filter(|_| rng.bool()) {
        Some(value) => history.returned(2, times(rng, 2), QueueOp::Dequeue, Reply::Value(value)),
        None => history.unknown(2, rng.u64(..20), QueueOp::Dequeue),
    };
    history
}

#[test]
fn a_drain_keeps_its_order_and_lets_other_calls_in() {
    let mut passes = 0;
    for seed in 0..4000 {
        let history = random_history(&mut Rng::with_seed(seed));
        let passes_alone =
            |history: &QueueHistory| has_order(&Vec::from_iter(history.calls()), &VecDeque::new());
        match check(DrainedQueue::new(), &history) {
            Verdict::Linearizable(order) => {
                assert!(passes_alone(&history), "{seed}");
                let ordered = history.select(&order);
                let (mut left, mut queue) = (Vec::from_iter(ordered.calls()), VecDeque::new());
                assert!(order.iter().all(|_| place(&mut left, 0, &mut queue)), "{seed}");
                passes += 1;
            }
            Verdict::NotLinearizable(violation) => {
                assert!(!passes_alone(&history), "{seed}");
                assert!(!passes_alone(&history.select(&violation.core)), "{seed}");
            }
            other => panic!("{seed}: {other:?}"),
        }
    }
    assert!((800..3200).contains(&passes), "{passes}");
}
