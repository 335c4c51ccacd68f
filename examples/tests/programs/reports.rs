//! What reports say of real code: the calls, the names, the cause, and who holds what.

use crate::Flavor;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use threadcheck_lin::{self as lin, Exploration, Failure, Memory, explore};

/// The number of the line that ends with this comment.
fn line(mark: &str) -> String {
    let mut lines = include_str!("reports.rs").lines();
    let index = lines.position(|it| it.ends_with(&format!("// {mark}"))).unwrap();
    format!("examples/tests/programs/reports.rs:{}", index + 1)
}

fn fail(test: Exploration) -> Failure {
    test.seed(1).memory(Memory::Sequential).schedules(3_000).expect_failure()
}

/// Wrapping and columns do not matter.
#[track_caller]
fn says(failure: &Failure, parts: &[&str]) -> String {
    let report = failure.to_string();
    assert!(report.lines().count() <= 60, "{report}");
    let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "`{part}` in {report}"));
    words
}

#[derive(Default)]
struct Slots {
    next: AtomicU32,
}

impl Slots {
    fn claim(&self, noise: &AtomicU32) -> u32 {
        let slot = self.next.load(SeqCst); // looks
        for _ in 0..3 {
            noise.fetch_add(1, SeqCst);
        }
        self.next.store(slot + 1, SeqCst); // takes
        slot
    }
}

#[derive(Default)]
struct Table {
    slots: Slots,
    claims: AtomicU32,
}

impl Table {
    fn insert(&self) -> u32 {
        self.slots.claim(&self.claims)
    }
}

/// The preemption may come anywhere among the additions, which conflict too but do not matter.
#[test]
fn the_cause_is_the_two_ends_of_the_window_under_their_calls() {
    let test = || lin::Test::new(Table::default).op("insert", Table::insert).scenarios(100);
    for seed in 1..=5 {
        let failure = test().seed(seed).expect_failure();
        let parts = [
            &*format!("reads self.next as 0 in Slots::claim at {}.", line("looks")),
            &format!("set self.next to 1 at {}.", line("takes")),
            "insert() Table::insert › Slots::claim load self.next → 0",
            &format!("▶ preempted before {}", line("takes")),
        ];
        says(&failure, &parts);
        says(&test().replay(failure.token()).expect_failure(), &parts);
    }
}

#[test]
fn a_deadlock_says_who_holds_each_lock_and_since_when() {
    fn pay(from: &Mutex<()>, to: &parking_lot::Mutex<()>) {
        drop(from.lock());
        let _from = from.lock(); // pay's first
        let _to = to.lock(); // pay's second
    }
    fn audit(account: &Mutex<()>, ledger: &parking_lot::Mutex<()>) {
        let _ledger = ledger.lock(); // audit's first
        let _account = account.lock(); // audit's second
    }
    let failure = fail(explore(|| {
        let (account, ledger) = (Mutex::new(()), parking_lot::Mutex::new(()));
        thread::scope(|scope| {
            let auditor = thread::Builder::new().name("auditor".into());
            auditor.spawn_scoped(scope, || audit(&account, &ledger)).unwrap(); // spawns
            pay(&account, &ledger);
        });
    }));
    let parts = [
        &*format!("thread 1 waits to lock to#1 in pay {}", line("pay's second")),
        &format!("held by auditor since {}", line("audit's first")),
        &format!("auditor waits to lock account#2 in audit {}", line("audit's second")),
        &format!("held by thread 1 since {}", line("pay's first")),
        &format!("auditor, spawned at {}", line("spawns")),
        "lock ledger#1",
    ];
    let report = says(&failure, &parts);
    assert!(
        !["CAS", "swap", "futex", "raw_mutex"].iter().any(|it| report.contains(it)),
        "{failure}"
    );
}

#[test]
fn a_lost_signal_reads_as_a_check_a_notification_and_a_wait() {
    let failure = fail(explore(|| {
        let (is_closed, jobs, more) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
        let (done, all_done) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| {
                let jobs = jobs.lock().unwrap();
                if !is_closed.load(SeqCst) {
                    drop(more.wait(jobs)); // sleeps
                }
                done.send(()).unwrap();
            });
            is_closed.store(true, SeqCst);
            more.notify_one();
            all_done.recv().unwrap(); // receives
        });
    }));
    let parts = [
        &*format!("thread 1 waits to receive from all_done {}", line("receives")),
        "Thread 2 reads is_closed as 0",
        "notifies one waiter on more",
        &format!("Only after that does thread 2 wait on more at {}.", line("sleeps")),
    ];
    says(&failure, &parts);
}

#[test]
fn a_race_between_critical_sections_is_told_by_what_they_do() {
    let failure = fail(explore(|| {
        let jobs = parking_lot::Mutex::new(VecDeque::from([1]));
        let work = || {
            if !jobs.lock().is_empty() {
                jobs.lock().pop_front().unwrap(); // pops
            }
        };
        thread::scope(|scope| {
            scope.spawn(work);
            work();
        });
    }));
    let parts =
        ["calls jobs.is_empty()", "calls jobs.pop_front()", &format!("panic {}", line("pops"))];
    let report = says(&failure, &parts);
    assert!(!report.contains("parking_lot") && !report.contains("lock_api"), "{failure}");
}

#[test]
fn tasks_have_their_own_rows_and_the_runtime_has_none() {
    async fn swap(left: Arc<tokio::sync::Mutex<()>>, right: Arc<tokio::sync::Mutex<()>>) {
        let _left = left.lock().await; // holds
        tokio::task::yield_now().await;
        let _right = right.lock().await; // awaits
    }
    let failure = fail(Flavor::CurrentThread.program(async || {
        let [a, b] = [(); 2].map(|it| Arc::new(tokio::sync::Mutex::new(it)));
        let first = tokio::spawn(swap(a.clone(), b.clone())); // starts
        let second = tokio::spawn(swap(b, a));
        first.await.unwrap(); // joins
        second.await.unwrap();
    }));
    let parts = [
        &*format!("waits for first {}", line("joins")),
        &format!("task 2 (swap) waits to lock right#1 {}", line("awaits")),
        &format!("held by task 3 (swap) since {}", line("holds")),
        &format!("task 2 (swap), spawned at {}", line("starts")),
        "lock left#1",
    ];
    assert!(!says(&failure, &parts).contains("tokio-1"), "{failure}");
}

#[test]
fn a_deadlock_that_does_not_come_again_still_says_where_threads_wait() {
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    let failure = fail(explore(|| {
        if IS_FIRST.swap(false, SeqCst) {
            let (_sender, orders) = mpsc::channel::<()>();
            let clerk = thread::spawn(move || orders.recv()); // stays
            clerk.join().unwrap().unwrap(); // outstays
        }
    }));
    let parts = [
        &*format!("thread 1 waits for the end of thread 2 {}", line("outstays")),
        &format!("thread 2 waits to receive from orders {}", line("stays")),
        "did not come again",
    ];
    says(&failure, &parts);
}
