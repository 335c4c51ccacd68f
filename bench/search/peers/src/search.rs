//! shuttle's search for a failure, with one of its strategies.

use crate::rate::run_shuttle;
use cpu_time::ProcessTime;
use shuttle::scheduler::{PctScheduler, RandomScheduler, UrwRandomScheduler};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Runs `body` until it panics or the time is over, and ends the process.
pub fn measure(strategy: &str, seed: u64, seconds: u64, body: impl Fn() + Send + Sync + 'static) {
    static EXECUTIONS: AtomicU64 = AtomicU64::new(0);
    let body = move || {
        EXECUTIONS.fetch_add(1, Relaxed);
        body();
    };
    let (wall, cpu, limit) = (Instant::now(), ProcessTime::now(), Duration::from_secs(seconds));
    let report = move |found: bool| {
        let (wall, cpu) = (wall.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());
        let (found, executions) = (u8::from(found), EXECUTIONS.load(Relaxed));
        println!("found={found} executions={executions} first={wall} cpu={cpu}");
        std::process::exit(0)
    };
    // Unwinding out of a deadlocked execution can abort, so the first panic ends the program.
    std::panic::set_hook(Box::new(move |_| report(true)));
    match (strategy, strategy.strip_prefix("pct-").and_then(|depth| depth.parse().ok())) {
        ("random", _) => run_shuttle(RandomScheduler::new_from_seed(seed, usize::MAX), limit, body),
        ("urw", _) => run_shuttle(UrwRandomScheduler::new_from_seed(seed, usize::MAX), limit, body),
        (_, Some(depth)) => {
            run_shuttle(PctScheduler::new_from_seed(seed, depth, usize::MAX), limit, body)
        }
        _ => panic!("no strategy is called {strategy}"),
    }
    report(false)
}
