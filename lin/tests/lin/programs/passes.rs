//! A pass says what it covered, and warns if that is little.

use super::{PLAIN_BUILD, has_no_other_warning, passes, program};
use crate::output_when_alone;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use threadcheck_lin::yield_point;

fn three_threads_take_a_lock() {
    let log = Mutex::new(Vec::new());
    let visit = || (yield_point(), log.lock().unwrap().push(0));
    thread::scope(|scope| _ = (scope.spawn(visit), scope.spawn(visit), visit()));
}

#[test]
fn a_pass_gives_its_distinct_schedules_and_threads() {
    let report = passes(program(three_threads_take_a_lock), 300);
    let distinct = report.distinct_schedules();
    assert!((6..300).contains(&distinct), "{report}");
    assert_eq!(report.warnings().len(), usize::from(!cfg!(threadcheck)), "{report}");
    assert!(has_no_other_warning(&report), "{report}");
    let words = format!("{distinct} distinct schedules of 3 threads;");
    assert!(report.to_string().contains(&words), "{report}");
}

/// Runs a passing test as `cargo test` does, with its output captured.
fn shows(warning: &str, test: impl FnOnce()) {
    match output_when_alone() {
        Some(output) => {
            let name = thread::current().name().unwrap().to_owned();
            assert!(output.contains(warning) && output.contains(&name), "{output}");
            assert_eq!(
                output.lines().filter(|it| !it.contains(PLAIN_BUILD)).count(),
                1,
                "{output}"
            );
        }
        None => test(),
    }
}

#[test]
fn a_test_with_no_choice_shows_a_warning() {
    shows("there was never a choice", || {
        assert_eq!(passes(program(|| drop(vec![1, 2])), 50).distinct_schedules(), 1);
    });
}

#[test]
fn a_test_with_few_executions_shows_a_warning() {
    shows("only 2 executions ran", || _ = passes(program(three_threads_take_a_lock), 2));
}

#[test]
fn a_test_whose_work_is_done_outside_shows_a_warning() {
    shows("threads outside the schedule did some of the work", || {
        let (requests, inbox) = mpsc::channel::<mpsc::Sender<()>>();
        thread::spawn(move || inbox.iter().for_each(|reply| reply.send(()).unwrap()));
        let ask = move || {
            let (reply, answer) = mpsc::channel();
            requests.send(reply).unwrap();
            answer.recv().unwrap();
        };
        passes(program(move || thread::scope(|scope| _ = (scope.spawn(&ask), ask()))), 40);
    });
}

/// Two threads that nobody joins each take a lock, meet if they `must`, and take another.
fn detach_two(orders: [[usize; 2]; 2], must_meet: bool) {
    let shared = Arc::new(([Mutex::new(()), Mutex::new(())], Barrier::new(2)));
    for [first, second] in orders {
        let shared = Arc::clone(&shared);
        thread::spawn(move || {
            let _held = shared.0[first].lock();
            must_meet.then(|| shared.1.wait());
            yield_point();
            drop(shared.0[second].lock());
        });
    }
}

#[test]
fn a_deadlock_of_detached_threads_shows_a_warning() {
    let warns = |body: fn()| {
        passes(program(body), 100).warnings().iter().any(|it| it.contains("may be deadlocked"))
    };
    let answer_in_time = || {
        let (sender, receiver) = mpsc::channel::<()>();
        let ready = Arc::new(Mutex::new(None));
        let slot = Arc::clone(&ready);
        thread::spawn(move || {
            *slot.lock().unwrap() = Some(sender);
            receiver.recv()
        });
        yield_point();
        drop(ready.lock().unwrap().take());
    };
    let idle_worker = || {
        let (sender, receiver) = mpsc::channel::<()>();
        std::mem::forget(sender);
        thread::spawn(move || receiver.recv());
    };
    if output_when_alone().is_none() {
        assert!(warns(|| detach_two([[0, 1], [1, 0]], false)));
        assert!(warns(|| detach_two([[0, 1], [1, 0]], true)));
        assert!(warns(answer_in_time));
        assert!(!warns(|| detach_two([[0, 1], [0, 1]], false)) && !warns(idle_worker));
    }
}
