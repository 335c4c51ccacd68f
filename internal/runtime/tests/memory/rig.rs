//! Builds a state in one phase and shares it between threads in the next, as the harness would.

use std::sync::{Arc, OnceLock};
use threadcheck_runtime::*;

struct Call<F>(F);

impl<F: Fn(usize) + Send + Sync + 'static> Job for Call<F> {
    fn run(&self, thread: ThreadId) {
        begin_call(thread.index() as u32, Wait::Briefly);
        let _inside = UserCode::enter();
        self.0(thread.index());
    }
}

pub(crate) fn plan(memory: Memory, seed: u64) -> Plan<'static> {
    Plan { memory, seed, ..Plan::default() }
}

pub(crate) struct Rig {
    pub(crate) runtime: Runtime,
    outcome: Outcome,
    threads: usize,
}

impl Rig {
    pub(crate) fn new(threads: usize) -> Self {
        Self { runtime: Runtime::new(Carrier::Borrowed), outcome: Outcome::default(), threads }
    }

    /// The execution must finish.
    pub(crate) fn execute<S: Send + Sync + 'static>(
        &mut self,
        plan: Plan<'_>,
        make: impl Fn() -> S + Send + Sync + 'static,
        body: impl Fn(&S, usize) + Send + Sync + 'static,
    ) -> Arc<S> {
        let cell = Arc::new(OnceLock::new());
        let (filled, shared) = (Arc::clone(&cell), Arc::clone(&cell));
        let construct: Arc<dyn Job> = Arc::new(Call(move |_| {
            let state = Arc::new(make());
            let _outside = OwnCode::enter();
            filled.get_or_init(|| state);
        }));
        let calls: Arc<dyn Job> = Arc::new(Call(move |thread| {
            let outside = OwnCode::enter();
            let state = shared.get().unwrap();
            drop(outside);
            body(state, thread);
        }));
        self.runtime.begin(&plan);
        assert_eq!(self.runtime.run(&construct, &ThreadSet::range(0..1)), Ending::Finished);
        let ending = self.runtime.run(&calls, &ThreadSet::range(0..self.threads));
        self.runtime.end();
        self.runtime.read_outcome(&mut self.outcome);
        assert_eq!(ending, Ending::Finished, "{plan:?}");
        Arc::clone(cell.get().unwrap())
    }

    /// Executes until no thread stalls. Recording may wait for another test that reads debug
    /// information, and the watchdog then changes the schedule.
    pub(crate) fn replay<S: Send + Sync + 'static>(
        &mut self,
        plan: Plan<'_>,
        make: fn() -> S,
        body: fn(&S, usize),
    ) {
        let is_exact = |_| {
            self.execute(plan, make, body);
            self.outcome().exact
        };
        assert!((0..20).any(is_exact));
    }

    pub(crate) fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

/// Plain memory that threads share.
#[derive(Default)]
pub(crate) struct Plain<T>(pub(crate) std::cell::UnsafeCell<T>);

// SAFETY: it is not always, but the runtime lets only one thread run at a time.
unsafe impl<T> Sync for Plain<T> {}

impl<T: Copy> Plain<T> {
    pub(crate) fn get(&self) -> T {
        // SAFETY: see above.
        std::hint::black_box(unsafe { *self.0.get() })
    }

    pub(crate) fn set(&self, value: T) {
        // SAFETY: see above.
        unsafe { *self.0.get() = value };
    }
}
