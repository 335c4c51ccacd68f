use threadcheck_lin::{self as lin, Ids};
use threadcheck_stm as stm;

#[derive(Default)]
struct Stack;

impl Stack {
    fn pop(&mut self) -> Option<u8> {
        None
    }

    fn push(&mut self, _: u8) {}

    async fn flush(&mut self) {}
}

fn lin() -> lin::Test<Stack> {
    lin::Test::new(Stack::default)
}

fn stm() -> stm::Test<Stack, ()> {
    stm::Test::new(Stack::default, || ())
}

fn main() {
    _ = lin().op("pop", Stack::pop);
    _ = lin().op_with("push", 0..3u8, Stack::push);
    _ = lin().op_async("flush", Stack::flush);
    _ = lin().giving(&Ids::<u8>::new("k")).op("pop", Stack::pop);

    _ = stm().op("pop", Stack::pop, |_| Some(0));
    _ = stm().op_with("push", 0..3u8, Stack::push, |_, _| ());
    _ = stm().op_async("flush", Stack::flush, |_| ());
    _ = stm().giving(&Ids::<u8>::new("k")).op("pop", Stack::pop, |_| None);
}

// The borrow checker sees this only in a function with no other error.
fn in_a_closure() {
    _ = lin().op("pop", |stack| stack.pop());
}
