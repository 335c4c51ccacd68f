//! Structures that need a tokio runtime, chiefly a connection pool.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use threadcheck_lin::{self as lin, Engine, FailureKind, Guards, Scenario, Timeouts, hold};
use threadcheck_stm as stm;
use tokio::sync::{Notify, Semaphore};
use tokio::task::yield_now;
use tokio::time::{interval, sleep, timeout};

/// A pool of one connection, which is opened when it is first needed.
struct Pool {
    permits: Semaphore,
    idle: Mutex<Vec<u32>>,
    opened: AtomicU32,
    /// The bug: the next caller is let in before the connection is back.
    admits_early: bool,
}

struct Connection {
    number: u32,
    pool: Arc<Pool>,
}

impl Pool {
    fn new(admits_early: bool) -> Arc<Self> {
        let (permits, idle, opened) = (Semaphore::new(1), Mutex::default(), AtomicU32::new(0));
        let pool = Arc::new(Self { permits, idle, opened, admits_early });
        tokio::spawn(Arc::clone(&pool).check_health());
        pool
    }

    /// Takes the connection out of use for a moment, once a minute.
    async fn check_health(self: Arc<Self>) {
        let mut ticks = interval(Duration::from_secs(60));
        loop {
            ticks.tick().await;
            let _permit = self.permits.acquire().await;
            yield_now().await;
        }
    }

    async fn acquire(self: &Arc<Self>) -> Connection {
        self.permits.acquire().await.unwrap().forget();
        let idle = self.idle.lock().unwrap().pop();
        let number = idle.unwrap_or_else(|| self.opened.fetch_add(1, SeqCst));
        Connection { number, pool: Arc::clone(self) }
    }

    async fn acquire_in_time(self: &Arc<Self>) -> Option<Connection> {
        timeout(Duration::from_secs(5), self.acquire()).await.ok()
    }

    /// Says which connection served it.
    async fn query(self: &Arc<Self>) -> Option<u32> {
        Some(self.acquire_in_time().await?.number)
    }

    async fn take_back(self: Arc<Self>, number: u32) {
        self.permits.add_permits(self.admits_early.into());
        // The connection is reset.
        yield_now().await;
        self.idle.lock().unwrap().push(number);
        self.permits.add_permits((!self.admits_early).into());
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        tokio::spawn(Arc::clone(&self.pool).take_back(self.number));
    }
}

fn lin_queries(admits_early: bool) -> lin::Test<Arc<Pool>> {
    lin::Test::new(move || Pool::new(admits_early))
        .tokio()
        .timeouts(Timeouts::WhenIdle)
        .op_async("query", async |pool| pool.query().await)
}

fn stm_queries(admits_early: bool) -> stm::Test<Arc<Pool>, ()> {
    let test = stm::Test::new(move || Pool::new(admits_early), || ());
    test.tokio().timeouts(Timeouts::WhenIdle).op_async(
        "query",
        async |pool| pool.query().await,
        |_| Some(0),
    )
}

/// Like `check!`, with fewer executions, since each starts a runtime.
macro_rules! run {
    ($test:expr) => {
        $test.engine(Engine::Scheduled).seed(1).scenarios(15).schedules(20).run()
    };
}

#[test]
fn lin_finds_the_second_connection_and_replays_it() {
    let failure = run!(lin_queries(true)).unwrap_err();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::NotLinearizable, 2));
    let again = lin_queries(true).replay(failure.token()).run().unwrap_err();
    assert_eq!((again.kind(), again.executions()), (failure.kind(), 1), "{again}");
}

#[test]
fn stm_finds_the_second_connection() {
    let failure = run!(stm_queries(true)).unwrap_err();
    assert_eq!(failure.operations(), 2, "{failure}");
    assert!(failure.to_string().contains("Some(1)"), "{failure}");
}

#[test]
fn the_mended_pool_passes() {
    run!(lin_queries(false)).unwrap();
    run!(stm_queries(false)).unwrap();
}

#[test]
fn tasks_come_to_rest_before_an_invariant_is_checked() {
    for engine in [Engine::Scheduled, Engine::Stress] {
        let is_back = |pool: &Arc<Pool>| pool.idle.lock().unwrap().len() == 1;
        let test = lin_queries(false).invariant("the connection is back", is_back);
        test.ops_per_thread(1..=2).engine(engine).seed(1).scenarios(15).schedules(20).check();
    }
}

#[test]
fn a_timeout_may_fire_at_any_time_by_default() {
    let test = || lin_queries(false).timeouts(Timeouts::Anytime);
    let failure = test().engine(Engine::Scheduled).seed(1).scenarios(200).run().unwrap_err();
    assert!(failure.to_string().contains("Timeouts::WhenIdle"), "{failure}");
    run!(test().spurious("None").even_alone()).unwrap();
}

#[test]
fn a_call_times_out_while_the_connection_is_held() {
    let connections = Guards::new("c");
    let test = lin_queries(false)
        .holding(&connections)
        .op_async("acquire", async |pool| hold(pool.acquire_in_time().await?))
        .op_release(&connections);
    let report = run!(test).unwrap();
    let results = Vec::from_iter(report.operations()[0].results().map(|it| it.0.to_owned()));
    assert!(results.contains(&"None".into()) && !results.contains(&"blocked".into()), "{report}");
}

#[test]
fn a_call_may_wait_for_good_or_be_cancelled() {
    let connections = Guards::new("c");
    let test = lin::Test::new(|| Pool::new(false))
        .tokio()
        .holding(&connections)
        .op_async("acquire", async |pool| hold(pool.acquire().await))
        .cancellable()
        .op_release(&connections);
    let report = run!(test).unwrap();
    let results = Vec::from_iter(report.operations()[0].results().map(|it| it.0.to_owned()));
    assert!(["blocked", "cancelled"].iter().all(|&it| results.contains(&it.into())), "{report}");
}

#[test]
fn a_task_that_misses_its_signal_is_a_lost_wake_up() {
    let start = || {
        let (request, reply) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let ends = (Arc::clone(&request), Arc::clone(&reply));
        tokio::spawn(async move {
            request.notified().await;
            reply.notify_one();
        });
        ends
    };
    let test = lin::Test::new(start).tokio().op_async("ask", async |(request, reply)| {
        request.notify_waiters();
        reply.notified().await
    });
    assert_eq!(run!(test).unwrap_err().kind(), FailureKind::LostWakeUp);
}

#[test]
fn a_sleeping_call_is_not_taken_to_be_blocked() {
    for engine in [Engine::Scheduled, Engine::Stress] {
        let test = stm::Test::new(|| (), || ())
            .tokio()
            .op_async("nap", async |_| sleep(Duration::from_millis(200)).await, |_| ())
            .scenario(Scenario::new().thread(["nap()"]).thread(["nap()"]));
        let report = test.engine(engine).seed(1).schedules(3).run().unwrap();
        assert_eq!(Vec::from_iter(report.operations()[0].results()), [("()", 6)], "{engine:?}");
    }
}

#[test]
fn every_runtime_is_shut_down_even_after_a_deadlock() {
    let alive = Arc::new(());
    let token = Arc::clone(&alive);
    let start = move || {
        let token = Arc::clone(&token);
        tokio::spawn(async move { (std::future::pending::<()>().await, token) });
    };
    let test = lin::Test::new(start).tokio().op("hang", |_| {
        let (_sender, receiver) = std::sync::mpsc::channel::<()>();
        receiver.recv()
    });
    assert_eq!(run!(test).unwrap_err().kind(), FailureKind::Deadlock);
    // The constructor, which the stuck threads keep, has one.
    assert_eq!(Arc::strong_count(&alive), 2);
}

#[test]
fn the_report_names_the_method_that_is_missing() {
    let test = lin::Test::new(|| Pool::new(false)).op_async("query", async |it| it.query().await);
    let report = run!(test).unwrap_err().to_string();
    assert!(report.contains(".tokio()") && report.contains("feature `tokio`"), "{report}");
}
