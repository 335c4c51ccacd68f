//! Runs a closure on a few threads under every schedule.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;
use threadcheck_runtime::*;

type Body<S> = Arc<dyn Fn(&S, usize) + Send + Sync>;

struct Calls<S>(Arc<S>, Body<S>);

impl<S: Send + Sync + 'static> Job for Calls<S> {
    fn run(&self, thread: ThreadId) {
        let (state, body) = (&*self.0, &*self.1);
        begin_call(thread.index() as u32, Wait::Briefly);
        let _inside = UserCode::enter();
        body(state, thread.index());
    }
}

/// All that a search has seen.
#[derive(Debug)]
pub(crate) struct Survey<R> {
    pub(crate) coverage: Completeness,
    pub(crate) executions: u64,
    /// What the executions that finished came to.
    pub(crate) results: BTreeSet<R>,
    /// The endings and findings of the others.
    pub(crate) failures: BTreeSet<String>,
}

impl<R: Ord + Debug> Survey<R> {
    /// The results of a search that must have been complete, and have found nothing wrong.
    #[track_caller]
    pub(crate) fn sound(self) -> Vec<R> {
        assert!(matches!(self.coverage, Completeness::Complete(_)), "{self:?}");
        assert!(self.failures.is_empty(), "{self:?}");
        self.results.into_iter().collect()
    }
}

pub(crate) struct Rig {
    runtime: Runtime,
    pub(crate) threads: usize,
    pub(crate) reach: Reach,
    pub(crate) memory: Memory,
}

impl Rig {
    pub(crate) fn new(threads: usize) -> Self {
        let (reach, memory) = (Reach::ALL, Memory::Sequential);
        Self { runtime: Runtime::new(Carrier::Borrowed), threads, reach, memory }
    }

    /// Also checks that each new result or failure comes back when its schedule is replayed.
    pub(crate) fn survey<S: Send + Sync + 'static, R: Ord + Debug>(
        &mut self,
        make: impl Fn() -> S,
        body: impl Fn(&S, usize) + Send + Sync + 'static,
        result: impl Fn(&S) -> R,
    ) -> Survey<R> {
        let body: Body<S> = Arc::new(body);
        let threads = ThreadSet::range(0..self.threads);
        let execute = |runtime: &mut Runtime, plan: &Plan<'_>| {
            let state = Arc::new(make());
            let job: Arc<dyn Job> = Arc::new(Calls(Arc::clone(&state), Arc::clone(&body)));
            runtime.begin(plan);
            let ending = runtime.run(&job, &threads);
            let result = (ending == Ending::Finished).then(|| result(&state));
            runtime.end();
            let mut outcome = Outcome::default();
            runtime.read_outcome(&mut outcome);
            let ending = match &outcome.finding {
                Some(finding) => Err(format!("{finding:?}").split('(').take(1).collect()),
                None => result.ok_or_else(|| format!("{ending:?}")),
            };
            (ending, outcome.schedule)
        };
        let plan = Plan { patience: Patience::Hasty, memory: self.memory, ..Plan::default() };
        let plan = Plan { policy: Policy::Exhaustive, ..plan };
        let (mut results, mut failures, mut executions) = (BTreeSet::new(), BTreeSet::new(), 0);
        let mut samples = Vec::new();
        self.runtime.begin_search(self.reach, &plan);
        let coverage = loop {
            let (ending, schedule) = execute(&mut self.runtime, &plan);
            executions += 1;
            let is_new = match &ending {
                Ok(result) => !results.contains(result),
                Err(failure) => !failures.contains(failure),
            };
            if is_new {
                samples.push((schedule, format!("{ending:?}")));
                _ = ending.map(|it| results.insert(it)).map_err(|it| failures.insert(it));
            }
            if let Some(coverage) = self.runtime.advance_search() {
                break coverage;
            }
        };
        if matches!(
            coverage,
            Completeness::Complete(Caveats { false_starts: 0, fresh_threads: false, .. })
        ) {
            for (schedule, ending) in samples {
                let replay = Plan { policy: Policy::Replay(&schedule), ..plan };
                assert_eq!(
                    format!("{:?}", execute(&mut self.runtime, &replay).0),
                    ending,
                    "{schedule:?}"
                );
            }
        }
        Survey { coverage, executions, results, failures }
    }
}

/// What threads have written down, in order. Writing is not a point.
#[derive(Default)]
pub(crate) struct Log(std::sync::Mutex<Vec<(usize, u64)>>);

impl Log {
    #[inline(never)]
    pub(crate) fn write(&self, thread: usize, value: u64) {
        let _outside = OwnCode::enter();
        self.0.lock().unwrap().push((thread, value));
    }

    pub(crate) fn entries(&self) -> Vec<(usize, u64)> {
        self.0.lock().unwrap().clone()
    }

    /// The values of the first thread, then those of the second, and so on.
    pub(crate) fn by_thread(&self) -> Vec<u64> {
        let mut entries = self.entries();
        entries.sort_by_key(|&(thread, _)| thread);
        entries.into_iter().map(|(_, value)| value).collect()
    }
}
