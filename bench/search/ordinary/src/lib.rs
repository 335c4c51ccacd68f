//! A test that knows nothing of threadcheck.

#[test]
fn two_threads() {
    let sum = std::sync::Mutex::new(0);
    std::thread::scope(|scope| {
        scope.spawn(|| *sum.lock().unwrap() += 1);
        scope.spawn(|| *sum.lock().unwrap() += 2);
    });
    assert_eq!(sum.into_inner().unwrap(), 3);
}
