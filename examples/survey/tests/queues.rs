//! Queues, stacks and deques.

use threadcheck_lin::{Test, Tracked, tracked};

#[test]
fn crossbeam_array_queue() {
    Test::new(|| crossbeam_queue::ArrayQueue::<Tracked>::new(2))
        .op_with("push", tracked(0..4u8), |queue, v| queue.push(v))
        .op("pop", |queue| queue.pop())
        .op("len", |queue| queue.len())
        .op("is_empty", |queue| queue.is_empty())
        .op("is_full", |queue| queue.is_full())
        .check();
}

#[test]
fn crossbeam_seg_queue() {
    Test::new(|| {
        let queue = crossbeam_queue::SegQueue::<Tracked>::new();
        (0..29).for_each(|_| {
            queue.push(Tracked::new(0));
            queue.pop();
        });
        queue
    })
    .op_with("push", tracked(0..4u8), |queue, v| queue.push(v))
    .op("pop", |queue| queue.pop())
    .op("len", |queue| queue.len())
    .op("is_empty", |queue| queue.is_empty())
    .spurious("false") // While a `pop` moves on to the next block.
    .check();
}

type Concurrent = concurrent_queue::ConcurrentQueue<Tracked>;

fn concurrent_queue(make: fn() -> Concurrent) {
    Test::new(make)
        .op_with("push", tracked(0..4u8), |queue, v| queue.push(v))
        .weight(3)
        .op("pop", |queue| queue.pop())
        .weight(3)
        .op("len", |queue| queue.len())
        .op("is_empty", |queue| queue.is_empty())
        .op("is_full", |queue| queue.is_full())
        .op("close", |queue| queue.close())
        .check();
}

#[test]
fn concurrent_queue_single() {
    // A `pop` under way makes the queue look both empty and full.
    Test::new(|| Concurrent::bounded(1))
        .op_with("push", tracked(0..4u8), |queue, v| queue.push(v).map_err(|error| error.is_full()))
        .spurious("Err(true)")
        .op_with("force_push", tracked(0..4u8), |queue, v| queue.force_push(v))
        .op("pop", |queue| queue.pop())
        .op("len", |queue| queue.len())
        .op("close", |queue| queue.close())
        .check();
}

#[test]
fn concurrent_queue_bounded() {
    concurrent_queue(|| Concurrent::bounded(2));
}

#[test]
fn concurrent_queue_unbounded() {
    concurrent_queue(Concurrent::unbounded);
}

#[test]
fn thingbuf() {
    Test::new(|| thingbuf::ThingBuf::<u8>::new(2))
        .op_with("push", 0..4u8, |queue, v| queue.push(v).is_ok())
        .spurious("false")
        .even_alone() // A skipped slot is a finding.
        .op("pop", |queue| queue.pop())
        .spurious("None")
        .one_thread() // Several consumers are a finding.
        .check();
}

#[test]
fn crossbeam_injector() {
    Test::new(crossbeam_deque::Injector::<Tracked>::new)
        .op_with("push", tracked(0..4u8), |queue, v| queue.push(v))
        .op("steal", |queue| queue.steal())
        .spurious("Retry")
        .op("len", |queue| queue.len())
        .op("is_empty", |queue| queue.is_empty())
        .check();
}

fn crossbeam_deque(make: fn() -> crossbeam_deque::Worker<Tracked>) {
    Test::pair(move || {
        let worker = make();
        let stealer = worker.stealer();
        (worker, stealer)
    })
    .first("owner")
    .op_with("push", tracked(0..4u8), |worker, v| worker.push(v))
    .op("pop", |worker| worker.pop())
    .second("thief")
    .cloned(1..=2)
    .op("steal", |stealer| stealer.steal())
    .spurious("Retry")
    .check();
}

#[test]
fn crossbeam_deque_lifo() {
    crossbeam_deque(crossbeam_deque::Worker::new_lifo);
}

#[test]
fn crossbeam_deque_fifo() {
    crossbeam_deque(crossbeam_deque::Worker::new_fifo);
}

macro_rules! scc_list {
    ($name:ident, $list:ty) => {
        #[test]
        fn $name() {
            Test::new(<$list>::default)
                .op_with("push", 0..4u8, |list, v| drop(list.push(v)))
                .op("pop", |list| list.pop().map(|e| **e))
                .op("peek", |list| list.peek_with(|e| e.map(|e| **e)))
                .op("is_empty", |list| list.is_empty())
                .check();
        }
    };
}

scc_list!(scc_queue, scc::Queue<u8>);
scc_list!(scc_stack, scc::Stack<u8>);

#[test]
fn scc_bag() {
    Test::new(scc::Bag::<Tracked, 2>::new)
        .op("push", |bag| bag.push(Tracked::new(0)))
        .op("pop", |bag| bag.pop())
        .spurious("None")
        .allow_leaks()
        .check();
}

/// Apart from the sizes, which are off during a `force_push`.
macro_rules! force_push {
    ($name:ident, $make:expr) => {
        #[test]
        fn $name() {
            Test::new(|| $make)
                .op_with("push", tracked(0..4u8), |queue, v| queue.push(v))
                .op_with("force_push", tracked(0..4u8), |queue, v| queue.force_push(v))
                .op("pop", |queue| queue.pop())
                .check();
        }
    };
}

force_push!(crossbeam_array_queue_force_push, crossbeam_queue::ArrayQueue::<Tracked>::new(2));
force_push!(concurrent_queue_force_push, Concurrent::bounded(2));

#[test]
fn crossbeam_injector_batches_lose_nothing() {
    Test::new(crossbeam_deque::Injector::<Tracked>::new)
        .op_with("push", tracked(0..4u8), |queue, v| queue.push(v))
        .weight(3)
        .op("steal", |queue| queue.steal())
        .op("steal_batch", |queue| queue.steal_batch_and_pop(&crossbeam_deque::Worker::new_lifo()))
        .crash_only()
        .check();
}
