use threadcheck_lin::{self as lin, Ids};
use threadcheck_stm as stm;

#[derive(Default)]
struct Names(String);

impl Names {
    fn first(&self) -> &str {
        &self.0
    }

    fn get(&self, _: u8) -> Option<&str> {
        Some(&self.0)
    }

    async fn next(&self) -> &str {
        &self.0
    }

    async fn wait_for(&self, _: u8) -> &str {
        &self.0
    }
}

fn lin() -> lin::Test<Names> {
    lin::Test::new(Names::default)
}

fn stm() -> stm::Test<Names, ()> {
    stm::Test::new(Names::default, || ())
}

fn main() {
    _ = lin().op("first", Names::first);
    _ = lin().op_with("get", 0..3u8, Names::get);
    _ = lin().op_async("next", Names::next);
    _ = lin().op_async_with("wait_for", 0..3u8, Names::wait_for);
    _ = lin().giving(&Ids::new("k")).op_with("get", 0..3u8, Names::get);

    _ = stm().op("first", Names::first, |_| "");
    _ = stm().op_with("get", 0..3u8, Names::get, |_, _| None);
    _ = stm().op_from("get", |_| 0..3u8, Names::get, |_, _| None);
    _ = stm().op_checked("get", |_| 0..3u8, Names::get, |_, _| (), |_, _, _| true);
    _ = stm().op_async("next", Names::next, |_| "");
    _ = stm().op_async_with("wait_for", 0..3u8, Names::wait_for, |_, _| "");
    _ = stm().giving(&Ids::new("k")).op_with("get", 0..3u8, Names::get, |_, at| Some(at));
}

// The borrow checker sees this only in a function with no other error.
fn in_a_closure() {
    _ = lin().op("first", |names| names.first());
}
