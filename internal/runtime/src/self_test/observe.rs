//! Running a small program, to see which of its steps the hooks report.

use crate::{Carrier, Job, Outcome, Patience, Plan, Policy, Runtime, Timeouts, UserCode};
use std::sync::Arc;
use threadcheck_scheduler::{Action, Ending, ThreadId, ThreadSet};

struct Program<F>(F);

impl<F: Fn(usize) + Send + Sync + 'static> Job for Program<F> {
    fn run(&self, thread: ThreadId) {
        let _inside = UserCode::enter();
        (self.0)(thread.index());
    }
}

/// An execution that is over.
pub(super) struct Observation {
    pub(super) runtime: Runtime,
    pub(super) outcome: Outcome,
}

impl Observation {
    /// Runs `body` on so many new threads, which get their numbers. An execution that does not finish shows nothing.
    pub(super) fn of(threads: usize, body: impl Fn(usize) + Send + Sync + 'static) -> Self {
        let (mut runtime, mut outcome) = (Runtime::new(Carrier::Baton), Outcome::default());
        let (policy, timeouts, patience) = (Policy::Serial, Timeouts::WhenIdle, Patience::Hasty);
        runtime.begin(&Plan { policy, timeouts, patience, record: true, ..Plan::default() });
        let job: Arc<dyn Job> = Arc::new(Program(body));
        let ending = runtime.run(&job, &ThreadSet::from_iter((0..threads).map(ThreadId::new)));
        runtime.end();
        if ending == Ending::Finished {
            runtime.read_outcome(&mut outcome);
        }
        Self { runtime, outcome }
    }

    /// Whether a thread has taken such a step.
    pub(super) fn has(&self, is_wanted: impl Fn(ThreadId, Action) -> bool) -> bool {
        self.outcome
            .steps
            .iter()
            .any(|step| step.action().is_some_and(|it| is_wanted(step.thread, it)))
    }
}
