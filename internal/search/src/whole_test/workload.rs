//! The workload of `cargo threadcheck explore`: a test that knows nothing of us, which its harness judges.

use crate::case::{Case, Description, Origin, Outline};
use crate::closure::{self, ACTIVITY};
use crate::execution::{Defect, Execution, FailureKind, Observer};
use crate::mistake::Mistake;
use crate::search_id::SearchId;
use crate::settings::Settings;
use crate::token::StoredCase;
use crate::trial::Trial;
use crate::workload::{Runnable, Workload};
use crate::{hash, isolation};
use parking_lot::Mutex;
use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use threadcheck_runtime::{
    Ending, Job, Plan, Runtime, TestThread, ThreadId, ThreadSet, await_exit, linked_probe,
};
use threadcheck_trace::Problem;

/// Instrumented code and the hooks need more stack than the test has natively.
const STACK_FACTOR: usize = 4;

pub(super) const ORIGIN: Origin = Origin { probe: linked_probe, place: "a whole test" };

/// The test of this process. Only a fresh process runs it.
#[derive(Default)]
pub(super) struct WholeTest(pub(super) Mutex<Option<InterceptedTest>>);

pub(super) struct InterceptedTest {
    pub(super) thread: TestThread,
    /// The harness goes on when this is dropped.
    pub(super) _harness: Sender<()>,
}

/// Tells this test from one of the same name in another program.
pub(super) fn checksum() -> u64 {
    let path = SearchId::FIRST.path(ORIGIN.place).unwrap_or_default();
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    hash::shorten(hash::of_texts([&*package, &path.to_string_lossy()]))
}

impl Workload for WholeTest {
    fn outline(&self) -> Result<Outline, Mistake> {
        Ok(closure::outline(ORIGIN))
    }

    fn prepare(&self, _: &Case, _: &Settings, _: &Trial) -> Result<Box<dyn Runnable>, Mistake> {
        Ok(Box::new(self.0.lock().take()))
    }

    fn restore(&self, stored: &StoredCase, _: Option<&str>) -> Result<Case, String> {
        stored
            .numbers
            .is_empty()
            .then(closure::only_case)
            .ok_or_else(|| "the token is a scenario's".to_owned())
    }

    fn describe(&self, _: &Case) -> Result<Description, Mistake> {
        Ok(Description { checksum: checksum(), ..closure::description() })
    }
}

struct TestJob {
    thread: Mutex<Option<TestThread>>,
    observer: Observer,
}

impl Job for TestJob {
    fn run(&self, _: ThreadId) {
        let mut thread = self.thread.lock().take();
        let _thread = self.observer.enter_thread();
        self.observer.run(ACTIVITY, &mut || thread.take().into_iter().for_each(TestThread::run));
    }
}

impl Runnable for Option<InterceptedTest> {
    fn execute(&mut self, runtime: &mut Runtime, plan: &Plan<'_>, execution: &mut Execution) {
        let InterceptedTest { thread, _harness: harness } =
            self.take().expect("a process has one execution");
        runtime.start_bare_thread(ACTIVITY.thread, STACK_FACTOR * thread.stack_size());
        let job =
            Arc::new(TestJob { thread: Mutex::new(Some(thread)), observer: Observer::new(true) });
        job.observer.begin(plan);
        runtime.begin(plan);
        let ending = runtime.run(&(Arc::clone(&job) as _), &ThreadSet::only(ACTIVITY.thread));
        if ending == Ending::Finished {
            runtime.end();
        }
        job.observer.observe(runtime, ending, execution);
        if execution.defect.is_some() {
            return std::mem::forget(harness);
        }
        // One of them may hold the lock on the output, which the harness needs.
        runtime.release_kept_threads();
        execution.defect = complaint_of_harness(harness).map(|complaint| {
            let panic = execution.outcome.panics.iter().rfind(|it| it.0 == ACTIVITY.thread);
            match (panic, complaint) {
                (Some((_, panic)), None) => Defect::Panic(ACTIVITY, panic.clone()),
                (_, complaint) => {
                    let message = complaint.unwrap_or_else(|| {
                        "The test returned an error, or panicked under a hook of its own."
                            .to_owned()
                    });
                    Defect::Other(
                        FailureKind::Panic,
                        Problem::Other { title: "failure".to_owned(), message }.into(),
                    )
                }
            }
        });
    }
}

/// Lets the harness give its verdict. If the test has failed, the harness may have said why.
fn complaint_of_harness(harness: Sender<()>) -> Option<Option<String>> {
    let fork = isolation::fork::current().expect("only a fresh process runs the test");
    _ = std::io::stdout().flush();
    let printed_by_test = fork.output_length();
    if await_exit(|| drop(harness)) == 0 {
        return None;
    }
    let said = String::from_utf8_lossy(&fork.output_after(printed_by_test)).into_owned();
    fork.cut_output(printed_by_test);
    let note = said.split_once("\nnote: ").and_then(|(_, note)| note.split("\n\nfailures:").next());
    Some(note.map(|note| format!("The test harness says: {}", note.trim_end())))
}
