use threadcheck_lin as lin;
use threadcheck_stm as stm;

#[derive(Default)]
struct Counter(std::cell::Cell<u8>);

fn main() {
    lin::Test::new(Counter::default).op("get", |counter| counter.0.get()).check();
    stm::Test::new(Counter::default, || 0).op("get", |it| it.0.get(), |model| *model).check();
}
