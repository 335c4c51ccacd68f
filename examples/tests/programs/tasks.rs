//! Tasks on tokio's two runtimes.

use crate::{Flavor, fails, is_found, passes};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use threadcheck_lin::FailureKind::{Deadlock, Panic};
use tokio::sync::{Mutex, Notify, mpsc, oneshot};
use tokio::task::{JoinSet, yield_now};
use tokio::time::interval;

/// Two people sign up under one name. The second is late, so today's order of tasks hides the fault.
async fn sign_ups(checks_again: bool) {
    let names = Arc::new(Mutex::new(BTreeSet::new()));
    let sign_up = |lateness| {
        let names = Arc::clone(&names);
        tokio::spawn(async move {
            for _ in 0..lateness {
                yield_now().await;
            }
            if names.lock().await.contains("ada") {
                return false;
            }
            // The password is hashed here.
            yield_now().await;
            names.lock().await.insert("ada") || !checks_again
        })
    };
    let (first, second) = (sign_up(0), sign_up(3));
    assert_ne!(first.await.unwrap(), second.await.unwrap(), "the name has two owners");
}

#[test]
fn a_check_goes_stale_across_an_await() {
    for flavor in Flavor::VARIED {
        is_found(flavor.program(|| sign_ups(false)), Panic, "the name has two owners");
    }
    for flavor in Flavor::BOTH {
        passes(flavor.program(|| sign_ups(true)));
    }
}

#[cfg(threadcheck)]
#[test]
fn a_report_says_first_that_it_needs_reordered_tasks() {
    let test = || Flavor::CurrentThread.program(|| sign_ups(false));
    let report = fails(test(), Panic, "the name has two owners");
    let advice = report.find(".reorder_tasks(false)").expect(&report);
    assert!(advice < report.find("the name has two owners").unwrap(), "{report}");

    let report = passes(test().reorder_tasks(false));
    assert!(report.warnings().iter().any(|it| it.contains(".reorder_tasks(true)")), "{report}");
}

#[cfg(threadcheck)]
#[test]
fn an_order_of_tasks_is_replayed() {
    for flavor in Flavor::BOTH {
        let test = || flavor.program(|| sign_ups(false));
        let failure = test().schedules(3_000).expect_failure();
        assert_eq!(test().replay(failure.token()).expect_failure().executions(), 1);
    }
}

#[cfg(threadcheck)]
#[test]
fn a_pass_counts_its_threads_and_tasks() {
    let report = passes(Flavor::CurrentThread.program(|| sign_ups(true)));
    assert!(report.distinct_schedules() > 5, "{report}");
    assert!(report.to_string().contains("schedules of 1 thread and 2 tasks"), "{report}");
    let report = passes(Flavor::MultiThread.program(|| sign_ups(true)));
    assert!(report.to_string().contains("schedules of 3 threads and 2 tasks"), "{report}");
}

#[cfg(not(threadcheck))]
#[test]
fn a_plain_build_warns_that_it_reorders_no_tasks() {
    let report = passes(Flavor::CurrentThread.program(|| sign_ups(false)));
    assert!(report.warnings().iter().any(|it| it.contains("cargo threadcheck test")), "{report}");
}

/// A request waits until the migrations have run.
async fn request_at_start_up(listens_first: bool) {
    let state = Arc::new((AtomicBool::new(false), Notify::new()));
    let (for_request, for_migration) = (Arc::clone(&state), state);
    let request = tokio::spawn(async move {
        let (is_migrated, signal) = &*for_request;
        let listener = listens_first.then(|| signal.notified());
        if !is_migrated.load(SeqCst) {
            // The delay is logged here.
            yield_now().await;
            listener.unwrap_or_else(|| signal.notified()).await;
        }
    });
    tokio::spawn(async move {
        for _table in 0..3 {
            yield_now().await;
        }
        for_migration.0.store(true, SeqCst);
        for_migration.1.notify_waiters();
    });
    request.await.unwrap();
}

#[test]
fn a_notification_is_lost() {
    for flavor in Flavor::VARIED {
        is_found(flavor.program(|| request_at_start_up(false)), Deadlock, "deadlock");
    }
    for flavor in Flavor::BOTH {
        passes(flavor.program(|| request_at_start_up(true)));
    }
}

/// Readings are uploaded in pairs, while a second channel asks for statistics.
async fn uploads(keeps_half_a_pair: bool) {
    let (readings, mut inbox) = mpsc::channel(1);
    let (queries, mut questions) = mpsc::channel(1);
    tokio::spawn(async move {
        for reading in 1..=4 {
            readings.send(reading).await.unwrap();
        }
    });
    tokio::spawn(async move { queries.send(()).await });
    let (mut uploaded, mut pair) = (Vec::new(), Vec::new());
    loop {
        if !keeps_half_a_pair {
            pair.clear();
        }
        let fill = async {
            while pair.len() < 2 {
                pair.push(inbox.recv().await?);
            }
            Some(())
        };
        tokio::select! {
            Some(()) = questions.recv() => {}
            filled = fill => match filled {
                Some(()) => uploaded.append(&mut pair),
                None => break,
            },
        }
    }
    assert_eq!(uploaded, [1, 2, 3, 4], "a reading was dropped");
}

#[test]
fn select_cancels_a_branch_that_holds_data() {
    for flavor in Flavor::BOTH {
        is_found(flavor.program(|| uploads(false)), Panic, "a reading was dropped");
        passes(flavor.program(|| uploads(true)));
    }
}

/// In a plain build, tokio mixes a static counter into its seeds.
#[cfg(threadcheck)]
#[test]
fn select_follows_the_seed() {
    let branches = |flavor: Flavor, seed| {
        let log = Arc::new(std::sync::Mutex::new(Vec::new()));
        let taken = Arc::clone(&log);
        let choose = async || {
            tokio::select! { () = async {} => 'a', () = async {} => 'b' }
        };
        let test = crate::program(move || {
            let branch = flavor.block_on(async { [choose().await, choose().await] });
            taken.lock().unwrap().push(branch);
        });
        test.seed(seed).schedules(30).check();
        log.lock().unwrap().clone()
    };
    for flavor in Flavor::BOTH {
        let first = branches(flavor, 1);
        assert_eq!(BTreeSet::from_iter(&first).len(), 4);
        assert_eq!(first, branches(flavor, 1));
        assert_ne!(first, branches(flavor, 2));
    }
}

/// An actor that asks another a question before it reads its own mail.
async fn actors_ask_each_other(answers_meanwhile: bool) {
    type Question = oneshot::Sender<()>;
    let actor = move |peer: mpsc::Sender<Question>, mut mail: mpsc::Receiver<Question>| async move {
        let (question, answer) = oneshot::channel();
        peer.send(question).await.unwrap();
        let mut reply = async || mail.recv().await.unwrap().send(()).unwrap();
        if answers_meanwhile {
            tokio::join!(answer, reply()).0.unwrap();
        } else {
            answer.await.expect("the peer answers");
            reply().await;
        }
    };
    let ((to_orders, orders), (to_stock, stock)) = (mpsc::channel(1), mpsc::channel(1));
    JoinSet::from_iter([actor(to_stock, orders), actor(to_orders, stock)]).join_all().await;
}

#[test]
fn a_deadlock_among_tasks_is_reported_as_such() {
    for flavor in Flavor::BOTH {
        let title = if cfg!(threadcheck) { "deadlock among tasks" } else { "deadlock" };
        let report = fails(flavor.program(|| actors_ask_each_other(false)), Deadlock, title);
        assert!(!cfg!(threadcheck) || report.contains("the peer answers"), "{report}");
        passes(flavor.program(|| actors_ask_each_other(true)));
    }
}

#[test]
fn a_heartbeat_neither_is_a_livelock_nor_hides_a_deadlock() {
    let with_heartbeat = async |answers_meanwhile| {
        tokio::spawn(async {
            let mut heartbeat = interval(Duration::from_secs(5));
            loop {
                heartbeat.tick().await;
            }
        });
        tokio::time::sleep(Duration::from_secs(60)).await;
        actors_ask_each_other(answers_meanwhile).await;
    };
    for flavor in Flavor::BOTH {
        passes(flavor.program(move || with_heartbeat(true)));
    }
    fails(Flavor::CurrentThread.program(move || with_heartbeat(false)), Deadlock, "kept firing");
}

#[test]
fn a_supervisor_may_restart_a_task_that_panics() {
    let supervise = async |restarts: bool| {
        let worker = |attempt| tokio::spawn(async move { assert!(attempt > 0, "a bad message") });
        let outcome = worker(0).await;
        if restarts { worker(1).await } else { outcome }.unwrap();
    };
    for flavor in Flavor::BOTH {
        passes(flavor.program(move || supervise(true)));
        fails(flavor.program(move || supervise(false)), Panic, "attempt > 0");
    }
}

#[test]
fn a_task_that_is_put_off_is_not_stranded_on_a_blocked_worker() {
    passes(Flavor::MultiThread.program(|| async {
        let meeting = Arc::new(std::sync::Barrier::new(2));
        let meet = |()| {
            let meeting = Arc::clone(&meeting);
            tokio::spawn(async move { meeting.wait().is_leader() })
        };
        let [first, second] = [(); 2].map(meet);
        assert_ne!(first.await.unwrap(), second.await.unwrap());
    }));
}
