//! The workload of `explore`: one closure, which asserts for itself.

use crate::case::{Case, Description, Origin, Outline};
use crate::driver::{self, Setup};
#[cfg(feature = "loom")]
use crate::execution::loom::{self, LoomLimits, LoomSearch};
use crate::execution::{Activity, Execution, Observer};
use crate::mistake::Mistake;
use crate::settings::Settings;
use crate::token::StoredCase;
use crate::trial::Trial;
use crate::workload::{Runnable, Workload};
use std::sync::Arc;
use threadcheck_runtime::{Ending, Job, Plan, Runtime, ThreadId, ThreadSet};
use threadcheck_trace::{Record, RecordedThread};

/// Stored schedules name this label.
pub(crate) const ACTIVITY: Activity = Activity { thread: ThreadId::new(0), label: 8 };
/// What every closure's token has in version 1. No scenario's is likely to.
const CHECKSUM_IN_VERSION_1: u64 = 464;

/// Runs an ordinary test, which spawns threads or tasks and asserts, under many schedules.
///
/// `explore(|| { … });` checks at once. To change a setting or get the result, go on as with any
/// other test: `explore(|| { … }).seed(1).check()`.
///
/// The closure may build an async runtime or a pool, and use timers, sockets and files. Time is
/// virtual. Such a test usually wants [`timeouts`](Exploration::timeouts),
/// [`allow_caught_panics`](Exploration::allow_caught_panics) and
/// [`reorder_tasks`](Exploration::reorder_tasks). Statics keep their values from one execution to the
/// next, unless each has a [`fresh_process`](Exploration::fresh_process).
///
/// Threads that the closure spawns are scheduled on Linux with glibc, Windows and macOS. Elsewhere they
/// run freely, as under the stress engine.
///
/// ```
/// use std::sync::Mutex;
///
/// threadcheck::explore(|| {
///     let total = Mutex::new(0);
///     std::thread::scope(|scope| {
///         scope.spawn(|| *total.lock().unwrap() += 1);
///         scope.spawn(|| *total.lock().unwrap() += 2);
///     });
///     assert_eq!(*total.lock().unwrap(), 3);
/// })
/// # .seed(1).schedules(20).engine(threadcheck::Engine::Scheduled)
/// .check();
/// ```
pub fn explore(test: impl Fn() + Send + Sync + 'static) -> Exploration {
    Exploration::new(Origin::of(&test), Arc::new(test))
}

/// A closure to [`explore`], and its settings. If it is dropped before it has run, it runs as if by
/// [`check`](Self::check).
///
/// The methods on this page use these words:
///
/// - A *point* is a place in the code at which threadcheck can switch threads. A *schedule* says
///   which thread runs after each point.
/// - An *execution* is one run of the closure, under one schedule.
/// - A *scenario* is what a test executes under many schedules. Lin and STM generate many of them,
///   but here the closure is the only one.
/// - The *search* makes executions until one fails, or until its count or its time runs out. It
///   then *shrinks* the failure: it looks for a simpler schedule that fails too.
///
/// The examples use the package `threadcheck`. `threadcheck-lin` and `threadcheck-stm` export the
/// same names.
pub struct Exploration(Option<Setup>);

impl Exploration {
    crate::search_settings! {
        "threadcheck",
        r#"let test = threadcheck::explore(|| {
    let tickets = AtomicU32::new(0);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| take(&tickets));
        assert_ne!(take(&tickets), other.join().unwrap());
    });
});"#,
    }

    /// It is not inlined into the user's crate, where it would be instrumented.
    #[inline(never)]
    fn new(origin: Origin, body: Body) -> Self {
        Self(Some(Setup {
            settings: Settings::default(),
            workload: Box::new(Closure { origin, body }),
        }))
    }

    /// Gives it the settings of `#[threadcheck::test]`.
    #[doc(hidden)]
    pub fn as_ordinary_test(mut self) -> Self {
        *self.settings() = Settings { is_from_attribute: true, ..Settings::for_ordinary_test() };
        self
    }

    /// For the attribute, under which caught panics are allowed by default.
    #[doc(hidden)]
    pub fn set_allow_caught_panics(mut self, allow: bool) -> Self {
        self.settings().allow_caught_panics = allow;
        self
    }

    /// For the attribute, whose settings all have a value.
    #[doc(hidden)]
    pub fn set_keep_going(mut self, keep_going: bool) -> Self {
        self.settings().keep_going = keep_going;
        self
    }

    fn settings(&mut self) -> &mut Settings {
        &mut self.0.as_mut().expect("only the last method takes the setup").settings
    }

    fn into_setup(mut self) -> Setup {
        self.0.take().expect("only the last method takes the setup")
    }
}

impl Drop for Exploration {
    fn drop(&mut self) {
        if let Some(setup) = self.0.take().filter(|_| !std::thread::panicking()) {
            driver::check(setup);
        }
    }
}

type Body = Arc<dyn Fn() + Send + Sync>;

struct Closure {
    origin: Origin,
    body: Body,
}

pub(crate) fn only_case() -> Case {
    Case { width: 1, ..Case::default() }
}

pub(crate) fn outline(origin: Origin) -> Outline {
    Outline {
        origin,
        identity: 0,
        only_case: Some(only_case()),
        operations: Vec::new(),
        expects_overlap: false,
        judges_by_time: false,
        limits: String::new(),
    }
}

pub(crate) fn description() -> Description {
    let record = Record { threads: vec![RecordedThread::default()], ..Record::default() };
    Description { record, checksum: 0 }
}

impl Workload for Closure {
    fn outline(&self) -> Result<Outline, Mistake> {
        Ok(outline(self.origin))
    }

    fn prepare(
        &self,
        _: &Case,
        settings: &Settings,
        _: &Trial,
    ) -> Result<Box<dyn Runnable>, Mistake> {
        let job = ClosureJob {
            body: Arc::clone(&self.body),
            observer: Arc::new(Observer::new(settings.allow_leaks)),
        };
        #[cfg(feature = "loom")]
        if let Some(limits) = LoomLimits::of(settings, 1) {
            return Ok(Box::new(job.on_loom(limits)));
        }
        Ok(Box::new(Arc::new(job)))
    }

    fn restore(&self, stored: &StoredCase, _: Option<&str>) -> Result<Case, String> {
        let fits = if stored.is_version_1 {
            stored.checksum == CHECKSUM_IN_VERSION_1
        } else {
            stored.numbers.is_empty()
        };
        fits.then(only_case)
            .ok_or_else(|| "the token no longer fits the test: it is not a closure's".to_owned())
    }

    fn describe(&self, _: &Case) -> Result<Description, Mistake> {
        Ok(description())
    }
}

struct ClosureJob {
    body: Body,
    observer: Arc<Observer>,
}

impl Job for ClosureJob {
    fn run(&self, _: ThreadId) {
        let _thread = self.observer.enter_thread();
        self.observer.run(ACTIVITY, &mut || (self.body)());
    }
}

impl Runnable for Arc<ClosureJob> {
    fn execute(&mut self, runtime: &mut Runtime, plan: &Plan<'_>, execution: &mut Execution) {
        self.observer.begin(plan);
        runtime.begin(plan);
        let ending = runtime.run(&(Arc::clone(self) as _), &ThreadSet::only(ACTIVITY.thread));
        if ending == Ending::Finished {
            runtime.end();
            self.observer.observe(runtime, ending, execution);
        } else {
            self.observer.observe(runtime, ending, execution);
            runtime.end();
            *self = Arc::new(ClosureJob {
                body: Arc::clone(&self.body),
                observer: Arc::new(self.observer.renewed()),
            });
        }
    }
}

#[cfg(feature = "loom")]
impl ClosureJob {
    fn on_loom(self, limits: LoomLimits) -> (LoomSearch, Arc<Observer>) {
        let observer = Arc::clone(&self.observer);
        let model = move || {
            self.observer.run(ACTIVITY, &mut || (self.body)());
            if self.observer.is_stopping() {
                loom::leave();
            }
        };
        (LoomSearch::new(limits, Arc::clone(&observer), Arc::new(model)), observer)
    }
}

#[cfg(feature = "loom")]
impl Runnable for (LoomSearch, Arc<Observer>) {
    fn execute(&mut self, _: &mut Runtime, plan: &Plan<'_>, execution: &mut Execution) {
        let (search, observer) = self;
        observer.begin(plan);
        search.execute(plan.timeout).observe(observer, execution);
    }
}
