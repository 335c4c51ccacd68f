//! Explores a test that knows nothing of us, for `cargo threadcheck explore`.
//!
//! The command links this crate into the test's program, and starts that on the one test. When the test
//! harness is about to start the test's thread, we search instead. Each execution is a fork of a second
//! such process, stopped at the same place, in which that thread is then run under a schedule.

mod options;
mod verdict;
mod workload;

pub(crate) use options::VARIABLE;

use crate::driver::{self, Setup};
use crate::isolation::{fork, worker};
use crate::search_id::{SearchId, SearchResult};
use crate::settings::Settings;
use crate::token::Token;
use crate::workload::Goal;
use options::Options;
use parking_lot::Mutex;
use std::sync::{OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::{env, fs, process};
use threadcheck_runtime::{Timeouts, intercept_next_thread};
use verdict::Verdict;
use workload::{InterceptedTest, ORIGIN, WholeTest};

/// What a test program exits with when a test fails.
const TESTS_FAILED: i32 = 101;

static OPTIONS: OnceLock<Options> = OnceLock::new();

/// Has the test of this process searched, as the command's options say.
pub(crate) fn search_when_started(options: &str) {
    OPTIONS.get_or_init(|| Options::parse(options));
    intercept_next_thread(|test| {
        let Options { settings, verdict_file } = OPTIONS.get()?;
        let searched = on_thread_of_test(|| search(settings)).join();
        let verdict = searched.unwrap_or_else(|_| process::abort());
        if let Some(Err(error)) = verdict_file.as_ref().map(|it| fs::write(it, verdict.to_bytes()))
        {
            eprintln!("threadcheck: cannot write the verdict: {error}");
        }
        if verdict.has_own_search() {
            return Some(test);
        }
        let is_strict = settings.whole_test.as_ref().is_some_and(|it| it.is_strict);
        process::exit(if verdict.has_failed(is_strict) { TESTS_FAILED } else { 0 })
    });
}

/// Makes this process the fork server of such a search.
pub(crate) fn serve_when_started(timeouts: Timeouts, reorder_tasks: bool) {
    let mut options = Options::parse("");
    (options.settings.timeouts, options.settings.reorder_tasks) = (timeouts, reorder_tasks);
    OPTIONS.get_or_init(|| options);
    intercept_next_thread(|thread| {
        let settings = OPTIONS.get()?.settings.clone();
        fork::serve();
        let (harness, test_is_over) = mpsc::channel();
        let test = WholeTest(Mutex::new(Some(InterceptedTest { thread, _harness: harness })));
        on_thread_of_test(move || {
            worker::earlier_result();
            let result = drive(settings, test);
            eprintln!("threadcheck: the fresh process did not come to its execution: {result:?}");
            process::abort()
        });
        _ = test_is_over.recv();
        None
    });
}

/// A search knows its test by the name of its thread. The command gives that as the first argument.
fn on_thread_of_test<T: Send + 'static>(
    body: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let thread = thread::Builder::new().name(env::args().nth(1).unwrap_or_default());
    thread
        .spawn(body)
        .unwrap_or_else(|error| panic!("threadcheck could not start a thread: {error}"))
}

fn drive(settings: Settings, test: WholeTest) -> SearchResult {
    driver::drive(Setup { settings, workload: Box::new(test) }, Goal::Check, SearchId::FIRST)
}

fn search(settings: &Settings) -> Verdict {
    let token = env::var("THREADCHECK_REPLAY").ok().and_then(|it| it.parse::<Token>().ok());
    if token
        .as_ref()
        .is_some_and(|it| !it.is_from(ORIGIN) || it.case.checksum != workload::checksum())
    {
        return Verdict::skipped();
    }
    match drive(settings.clone(), WholeTest::default()) {
        Ok(Err(failure)) if failure.needs_reordering => {
            let in_order = Settings { reorder_tasks: false, ..settings.clone() };
            match token.is_none().then(|| drive(in_order, WholeTest::default())) {
                Some(worse @ Ok(Err(_))) => Verdict::of(worse),
                _ => Verdict::order_dependent(failure),
            }
        }
        result => Verdict::of(result),
    }
}
