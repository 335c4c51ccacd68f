//! Runs a closure on a few threads, as the harness would run calls.

use std::sync::Arc;
use threadcheck_runtime::*;

struct Calls<S, F> {
    state: Arc<S>,
    body: F,
    wait: Wait,
}

impl<S: Send + Sync + 'static, F: Fn(&S, usize) + Send + Sync + 'static> Job for Calls<S, F> {
    fn run(&self, thread: ThreadId) {
        begin_call(thread.index() as u32, self.wait);
        let _inside = UserCode::enter();
        (self.body)(&self.state, thread.index());
    }
}

pub(crate) fn job<S: Send + Sync + 'static>(
    state: &Arc<S>,
    wait: Wait,
    body: impl Fn(&S, usize) + Send + Sync + 'static,
) -> Arc<dyn Job> {
    Arc::new(Calls { state: Arc::clone(state), body, wait })
}

pub(crate) struct Rig {
    pub(crate) runtime: Runtime,
    pub(crate) outcome: Outcome,
    pub(crate) threads: usize,
    pub(crate) wait: Wait,
}

pub(crate) fn seeded(seed: u64) -> Plan<'static> {
    Plan { seed, ..Plan::default() }
}

pub(crate) fn hasty(seed: u64) -> Plan<'static> {
    Plan { patience: Patience::Hasty, ..seeded(seed) }
}

pub(crate) const MIX: Policy<'static> = Policy::Random(RandomStrategy::Mix);

pub(crate) const STRATEGIES: [Policy<'static>; 4] = [
    MIX,
    Policy::Random(RandomStrategy::RandomWalk { switch_rate: 0.5 }),
    Policy::Random(RandomStrategy::Pct { depth: 3 }),
    Policy::Random(RandomStrategy::PartialOrder),
];

impl Rig {
    pub(crate) fn new(threads: usize) -> Self {
        Self::on(Carrier::Borrowed, threads)
    }

    /// On the fastest carrier that the policy allows.
    pub(crate) fn under(policy: Policy<'_>, threads: usize) -> Self {
        let is_parallel = matches!(policy, Policy::Parallel);
        Self::on(if is_parallel { Carrier::Baton } else { Carrier::Borrowed }, threads)
    }

    pub(crate) fn on(carrier: Carrier, threads: usize) -> Self {
        Self {
            runtime: Runtime::new(carrier),
            outcome: Outcome::default(),
            threads,
            wait: Wait::Briefly,
        }
    }

    pub(crate) fn execute<S: Send + Sync + 'static>(
        &mut self,
        plan: Plan<'_>,
        state: S,
        body: impl Fn(&S, usize) + Send + Sync + 'static,
    ) -> (Ending, Arc<S>) {
        let state = Arc::new(state);
        self.runtime.begin(&plan);
        let ending =
            self.runtime.run(&job(&state, self.wait, body), &ThreadSet::range(0..self.threads));
        self.runtime.end();
        self.runtime.read_outcome(&mut self.outcome);
        (ending, state)
    }

    /// An execution that must finish, with nothing found.
    #[track_caller]
    pub(crate) fn finish<S: Send + Sync + 'static>(
        &mut self,
        plan: Plan<'_>,
        state: S,
        body: impl Fn(&S, usize) + Send + Sync + 'static,
    ) -> Arc<S> {
        let (ending, state) = self.execute(plan, state, body);
        assert_eq!((ending, &self.outcome().finding), (Ending::Finished, &None), "{plan:?}");
        state
    }

    /// The innermost frame of the code under test.
    #[cfg(threadcheck)]
    pub(crate) fn frame_of(&self, step: &RecordedStep) -> Frame {
        Frame::clone(&self.runtime.frames(step.stack.unwrap())[0])
    }

    pub(crate) fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

/// The order in which threads passed their marks. Writing to it is not a point.
#[derive(Default)]
pub(crate) struct Log(std::sync::Mutex<Vec<usize>>);

impl Log {
    pub(crate) fn mark(&self, thread: usize) {
        let _outside = OwnCode::enter();
        self.0.lock().unwrap().push(thread);
    }

    pub(crate) fn marks(&self) -> Vec<usize> {
        self.0.lock().unwrap().clone()
    }
}

/// Leaves three marks, with a point between each two.
pub(crate) fn three_marks(log: &Log, thread: usize) {
    log.mark(thread);
    yield_point();
    log.mark(thread);
    yield_point();
    log.mark(thread);
}
