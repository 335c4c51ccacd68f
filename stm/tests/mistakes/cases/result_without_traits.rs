use threadcheck_lin as lin;
use threadcheck_stm as stm;

#[derive(Debug)]
struct NoPartialEq;

#[derive(PartialEq)]
struct NoDebug;

fn make(_: &()) -> NoDebug {
    NoDebug
}

fn main() {
    let lin = || lin::Test::new(|| ());
    _ = lin().op("bare", |_| NoPartialEq);
    _ = lin().op("path", make);
    _ = lin().op_with("nested", 0..3u8, |_, _| Some(NoPartialEq));
    _ = lin().op_async("async", async |_| Err::<(), _>(NoDebug));
    _ = lin::Test::new(std::sync::Mutex::<u8>::default).op("guard", |it| it.lock().unwrap());

    let stm = || stm::Test::new(|| (), || ());
    _ = stm().op("bare", |_| NoPartialEq, |_| NoPartialEq);
    _ = stm().op_async_with("nested", 0..3u8, async |_, _| Some(NoDebug), |_, _| None);
}
