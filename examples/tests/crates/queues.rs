//! Queues whose two ends are different types.

use crossbeam_deque::{Steal, Worker};
use std::collections::VecDeque;
use threadcheck_stm::{self as stm, models::Queue};

#[test]
fn crossbeam_deque() {
    let ends = || {
        let worker = Worker::<u8>::new_lifo();
        let stealer = worker.stealer();
        (worker, stealer)
    };
    let steal = |model: &mut VecDeque<u8>| model.pop_front().map_or(Steal::Empty, Steal::Success);
    let test = stm::Test::pair(ends, VecDeque::new)
        .first("worker")
        .op_with("push", 0..4u8, |worker, v| worker.push(v), VecDeque::push_back)
        .op("pop", |worker| worker.pop(), VecDeque::pop_back)
        .second("stealer")
        .cloned(1..=2)
        .op("steal", |stealer| stealer.steal(), steal)
        .spurious("Retry");
    check!(test);
}

#[test]
fn rtrb_ring_buffer() {
    let test = stm::Test::pair(|| rtrb::RingBuffer::<u8>::new(2), || Queue::bounded(2))
        .first("producer")
        .op_with("push", 0..4u8, |it, v| it.push(v).is_ok(), |it, v| it.try_push(v).is_ok())
        .second("consumer")
        .op("pop", |consumer| consumer.pop().ok(), Queue::pop);
    // With release and acquire alone, the ring may seem full to one end and empty to the other.
    let is_weak = std::env::var("THREADCHECK_MEMORY").is_ok_and(|mode| mode == "weak");
    let test = if is_weak { test.spurious("None") } else { test };
    check!(test);
}
