//! The driver of the program with which `cargo threadcheck generate` tries operations on one thread.
//!
//! Its arguments are the numbers of a subject and a constructor, letters for the test, and letters for
//! each operation. The last line that it marks says how the search ended, or which call was running.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use threadcheck::lin::{Engine, Test};

const MARK: &str = "threadcheck-trial:";
const SCENARIOS: u64 = 600;
/// For a structure that is too slow for so many.
const TIME: Duration = Duration::from_secs(4);
/// After so long with no new call, one is taken to spin for good.
const SECONDS_OF_SILENCE: usize = 5;

static CALLS: AtomicUsize = AtomicUsize::new(0);

pub struct Call;

impl Call {
    pub fn begin(operation: usize) -> Self {
        CALLS.fetch_add(1, Relaxed);
        println!("{} begin {}", MARK, operation);
        Self
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        println!("{} end", MARK);
    }
}

fn argument(index: usize) -> String {
    std::env::args().nth(index).unwrap()
}

pub fn main(subjects: &[fn()]) {
    std::thread::spawn(|| {
        let (mut calls, mut silence) = (0, 0);
        while silence < SECONDS_OF_SILENCE {
            std::thread::sleep(Duration::from_secs(1));
            let before = std::mem::replace(&mut calls, CALLS.load(Relaxed));
            silence = if calls == before { silence + 1 } else { 0 };
        }
        std::process::exit(1);
    });
    subjects[argument(1).parse::<usize>().unwrap()]();
}

pub fn search<S, C>(
    constructors: &[fn() -> Test<S, C>],
    operations: &[fn(Test<S, C>) -> Test<S, C>],
) {
    let mut test = constructors[argument(2).parse::<usize>().unwrap()]();
    if argument(3).contains('l') {
        test = test.allow_leaks();
    }
    for (declare, letters) in operations.iter().zip(std::env::args().skip(4)) {
        if !letters.contains('x') {
            test = letters.chars().fold(declare(test), |test, letter| match letter {
                'b' => test.blocking(),
                'p' => test.may_panic(),
                'u' => test.unchecked(),
                _ => test,
            });
        }
    }
    let test = test.ops_per_thread(0).engine(Engine::Scheduled).seed(1).schedules(2);
    let test = test.scenarios(SCENARIOS).time(TIME).shrink_time(TIME);
    let ending = match catch_unwind(AssertUnwindSafe(|| test.run())) {
        Ok(Ok(report)) => {
            let all = report.operations();
            let useless =
                all.iter().filter(|it| it.calls() > 0 && it.results().all(|it| it.0 == "panicked"));
            useless.fold("passed".to_owned(), |line, it| {
                line + " " + it.name().trim_start_matches("op")
            })
        }
        Ok(Err(failure)) => format!("{:?} {}", failure.kind(), last_operation(failure.to_test())),
        Err(panic) => format!(
            "Mistake {}",
            last_operation(panic.downcast_ref::<String>().map_or("", |it| it))
        ),
    };
    println!("{} {}", MARK, ending);
}

/// The number in the last call of a text, such as `op7(1)`.
fn last_operation(text: &str) -> &str {
    let mut names = text.rsplit("op").filter_map(|it| Some(it.split_once('(')?.0));
    names.find(|it| it.parse::<usize>().is_ok()).unwrap_or("")
}
