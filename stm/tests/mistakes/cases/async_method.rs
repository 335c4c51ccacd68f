use threadcheck_lin::{self as lin, Ids};
use threadcheck_stm as stm;

#[derive(Default)]
struct Queue;

impl Queue {
    async fn pop(&self) -> Option<u8> {
        None
    }

    async fn push(&self, _: u8) {}
}

fn main() {
    let lin = || lin::Test::new(Queue::default);
    _ = lin().op("pop", Queue::pop);
    _ = lin().op("pop", |queue| queue.pop());
    _ = lin().op_with("push", 0..3u8, async |queue, value| queue.push(value).await);
    _ = lin().giving(&Ids::<u8>::new("k")).op("pop", Queue::pop);

    let stm = || stm::Test::new(Queue::default, Vec::<u8>::new);
    _ = stm().op("pop", |queue| queue.pop(), |model| model.pop());
    _ = stm().op_with("push", 0..3u8, Queue::push, Vec::push);
}
