//! What the threads of an execution tell the search.

use super::{Activity, Defect, Execution, FailureKind, drops, notes};
use crate::status::{self, SearchTag};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use threadcheck_runtime::{
    Ending, Finding, MAX_POOLED, Plan, Runtime, ThreadId, UserCode, Wait, begin_call, catch_panic,
};
use threadcheck_trace::Problem;

/// Watches one execution after another. A thread that is abandoned may wake and go on, so after that
/// it takes a new observer.
pub struct Observer {
    search: SearchTag,
    allows_leaks: bool,
    /// The number under which tracked values are counted.
    execution: AtomicU64,
    is_recording: AtomicBool,
    is_stopping: AtomicBool,
    /// What each thread is busy with, and whether that may wait for good.
    activities: [(AtomicU32, AtomicBool); MAX_POOLED],
    pub(super) defect: Mutex<Option<Defect>>,
}

impl Observer {
    /// An observer for the search on this thread.
    pub fn new(allows_leaks: bool) -> Self {
        Self {
            search: SearchTag::of_this_thread(),
            allows_leaks,
            execution: AtomicU64::default(),
            is_recording: AtomicBool::default(),
            is_stopping: AtomicBool::default(),
            activities: Default::default(),
            defect: Mutex::default(),
        }
    }

    /// Another one like this.
    #[must_use]
    pub fn renewed(&self) -> Self {
        Self::new(self.allows_leaks)
    }

    /// An execution is about to begin.
    pub fn begin(&self, plan: &Plan<'_>) {
        // Threads that were freed after the last one was observed may have left these.
        drops::take_counts(self.execution.swap(drops::new_execution(), Relaxed));
        *self.defect.lock() = None;
        self.is_recording.store(plan.record, Relaxed);
        self.is_stopping.store(false, Relaxed);
    }

    /// The current thread takes part, for as long as it keeps what this gives.
    #[must_use]
    pub fn enter_thread(&self) -> impl Sized + use<> {
        self.search.adopt();
        drops::CURRENT.set(self.execution.load(Relaxed));
        self.is_recording.load(Relaxed).then(notes::capture)
    }

    /// A thread is about to do what the label names. Others may run first.
    #[inline(always)]
    pub fn arrive(&self, Activity { thread, label }: Activity, wait: Wait) {
        let (doing, may_wait) = &self.activities[thread.index()];
        doing.store(label, Relaxed);
        may_wait.store(matches!(wait, Wait::Indefinitely), Relaxed);
        status::note_label(thread.index(), label);
        begin_call(label, wait);
    }

    /// Arrives, and runs user code that must neither panic nor wait for good.
    pub fn run(&self, activity: Activity, code: &mut dyn FnMut()) {
        self.arrive(activity, Wait::Briefly);
        let ending = catch_panic(&mut || {
            let _inside = UserCode::enter();
            code();
        });
        if let Err(panic) = ending {
            self.fail(Defect::Panic(activity, panic));
        }
    }

    /// Notes a defect, unless it is not the first, and stops the execution.
    pub fn fail(&self, defect: Defect) {
        self.defect.lock().get_or_insert(defect);
        self.stop();
    }

    /// Tells the threads to start nothing more.
    pub fn stop(&self) {
        self.is_stopping.store(true, SeqCst);
    }

    /// Whether they have been told so.
    #[inline(always)]
    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(SeqCst)
    }

    /// Says what has happened. If the execution has finished, the runtime must have ended it.
    pub fn observe(&self, runtime: &mut Runtime, ending: Ending, execution: &mut Execution) {
        runtime.read_outcome(&mut execution.outcome);
        let (outcome, own) = (&execution.outcome, self.defect.lock().take());
        let place = |panic| outcome.panics.iter().position(|(_, it)| it == panic);
        // One panic may cause another, so the first is the one to report.
        let finding = outcome.finding.clone().filter(|_| match (&outcome.finding, &own) {
            (Some(Finding::SpawnedThreadPanicked(theirs)), Some(Defect::Panic(_, ours))) => {
                place(ours).is_none_or(|ours| Some(ours) >= place(theirs))
            }
            _ => true,
        });
        execution.has_survived_panic = matches!(finding, Some(Finding::SpawnedThreadPanicked(_)))
            && own.is_none()
            && ending == Ending::Finished;
        execution.defect = finding.map(Defect::Finding).or(own);
        (execution.leak, execution.has_waiters) = (None, false);
        if ending == Ending::Finished {
            return self.check_drops(execution);
        }
        let (busy, activity) =
            (runtime.busy(), |thread: ThreadId| &self.activities[thread.index()]);
        execution.has_waiters =
            ending == Ending::Blocked && busy.iter().all(|it| activity(it).1.load(Relaxed));
        if !execution.has_waiters {
            let stuck = busy
                .iter()
                .map(|thread| Activity { thread, label: activity(thread).0.load(Relaxed) });
            execution.defect.get_or_insert(Defect::Stuck(ending, stuck.collect()));
        }
    }

    pub(super) fn check_drops(&self, execution: &mut Execution) {
        let counts = drops::take_counts(self.execution.load(Relaxed));
        if counts.iter().any(|&drops| drops > 1) {
            let problem = Problem::Leak(drops::describe(&counts));
            execution.defect.get_or_insert(Defect::Other(FailureKind::DoubleDrop, problem.into()));
        } else if counts.contains(&0) && !self.allows_leaks {
            execution.leak = Some(drops::describe(&counts));
        }
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        drops::take_counts(*self.execution.get_mut());
    }
}
