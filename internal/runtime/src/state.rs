//! All that a runtime's threads share under its lock, and the stream of events that keeps it current.

use crate::carrier::Carriers;
use crate::clock::VirtualClock;
use crate::exemptions::Exemptions;
use crate::futexes::Futexes;
use crate::livelock::{self, LivelockCheck, Severity};
use crate::memory::{self, MemoryModel};
use crate::outcome::{DataRace, Finding, Outcome, PointCounts, RacingAccess};
use crate::plan::{Memory, Patience, Plan, Policy, Wait};
use crate::quarantine::Quarantine;
use crate::recorder::StepRecorder;
use crate::source::StackId;
use crate::thread_table::ThreadTable;
use rand::SeedableRng;
use std::any::Any;
use std::time::Duration;
use threadcheck_platform as platform;
use threadcheck_scheduler::{
    Action, Event, MIX, Place, Probes, Resource, Rng, Sampling, Scheduler, Site, ThreadId,
    ThreadProgress, ThreadSet, blend,
};

/// What the watchdog goes by.
#[derive(Default)]
pub(crate) struct Heartbeat {
    /// Counts points and events, over all executions.
    pub(crate) beats: u64,
    /// Counts the phases that have begun.
    pub(crate) phases: u64,
    pub(crate) is_in_phase: bool,
    /// Whether the holder of the turn is in a system call of ours, which is no stall.
    pub(crate) is_in_own_system_call: bool,
    pub(crate) has_timed_out: bool,
}

/// Whether the code under test deals with a thread that the runtime does not manage.
#[derive(Default)]
pub(crate) struct OutsideHelp {
    pub(crate) executions: u64,
    expected_until: u64,
    /// How often the deadlock check has waited only to find out whether there is such a thread.
    pub(crate) probes: u32,
}

impl OutsideHelp {
    pub(crate) fn is_expected(&self) -> bool {
        self.executions < self.expected_until
    }

    /// The first executions show whether timed waits are for such a thread.
    fn is_ruled_out(&self) -> bool {
        const FIRST_EXECUTIONS: u64 = 8;
        self.executions > FIRST_EXECUTIONS && !self.is_expected()
    }
}

/// Each part owns its state. This only connects them.
pub(crate) struct RunState {
    /// The current plan, less its policy.
    pub(crate) plan: Plan<'static>,
    pub(crate) is_parallel: bool,
    is_serial: bool,
    /// Whether the jobs are over, and only spawned threads are left to finish.
    pub(crate) is_draining: bool,
    /// For what no schedule records: random bytes, and the timing of parallel threads.
    pub(crate) rng: Rng,

    pub(crate) scheduler: Scheduler,
    pub(crate) threads: ThreadTable,
    pub(crate) carriers: Carriers,
    pub(crate) futexes: Futexes,
    pub(crate) clock: VirtualClock,
    pub(crate) quarantine: Quarantine,
    pub(crate) model: MemoryModel,
    pub(crate) exemptions: Exemptions,
    pub(crate) recorder: StepRecorder,
    pub(crate) livelock: LivelockCheck,
    pub(crate) heartbeat: Heartbeat,
    pub(crate) outside_help: OutsideHelp,

    pub(crate) points: PointCounts,
    pub(crate) finding: Option<Finding>,
    pub(crate) job_panic: Option<Box<dyn Any + Send>>,
}

impl AsMut<Carriers> for RunState {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut Carriers {
        &mut self.carriers
    }
}

impl Default for RunState {
    fn default() -> Self {
        let probes = Probes {
            sees_atomics: platform::IS_INSTRUMENTED,
            read_futex: platform::peek_futex,
            hash_call_stack: platform::hash_call_stack,
        };
        Self {
            plan: Plan::default(),
            is_parallel: false,
            is_serial: false,
            is_draining: false,
            rng: Rng::seed_from_u64(0),
            scheduler: Scheduler::new(MIX.iter().map(|make| make()).collect(), probes),
            threads: ThreadTable::new(),
            carriers: Carriers::default(),
            futexes: Futexes::default(),
            clock: VirtualClock::new(),
            quarantine: Quarantine::default(),
            model: MemoryModel::default(),
            exemptions: Exemptions::default(),
            recorder: StepRecorder::default(),
            livelock: LivelockCheck::default(),
            heartbeat: Heartbeat::default(),
            outside_help: OutsideHelp::default(),
            points: PointCounts::default(),
            finding: None,
            job_panic: None,
        }
    }
}

impl RunState {
    pub(crate) fn begin_execution(&mut self, plan: &Plan<'_>) {
        self.outside_help.executions += 1;
        self.is_parallel = matches!(plan.policy, Policy::Parallel);
        self.is_serial = matches!(plan.policy, Policy::Serial);
        self.plan =
            Plan { policy: Policy::Serial, record: plan.record && !self.is_parallel, ..*plan };
        match plan.policy {
            Policy::Random(strategy) => {
                let times_out_early = self.outside_help.is_ruled_out();
                let Plan { allocation_rate, is_one_program, .. } = *plan;
                let sampling =
                    Sampling { strategy, allocation_rate, times_out_early, is_one_program };
                self.scheduler.begin_random(sampling, plan.seed);
            }
            Policy::Replay(schedule) => self.scheduler.begin_replay(schedule, plan.seed),
            Policy::Serial | Policy::Parallel => self.scheduler.begin_serial(plan.seed),
            Policy::Exhaustive => self.scheduler.begin_exhaustive(plan.seed),
        }
        // Stored schedules depend on the keys of hash maps, and so on this very stream.
        self.rng = Rng::seed_from_u64(blend(plan.seed, 0));
        self.threads.begin_execution();
        self.clock.begin_execution(&self.scheduler.threads);
        self.model.begin(if self.is_parallel { Memory::Sequential } else { plan.memory });
        self.recorder = StepRecorder::default();
        (self.heartbeat.has_timed_out, self.heartbeat.is_in_own_system_call) = (false, false);
        (self.is_draining, self.points, self.finding) = (false, PointCounts::default(), None);
    }

    /// Tells every listener what a thread has done.
    #[inline(always)]
    pub(crate) fn emit(&mut self, event: &Event, stack: Option<StackId>) {
        self.heartbeat.beats += 1;
        self.scheduler.observe(event);
        self.livelock.observe(event);
        self.clock.observe(event);
        if self.is_recording() {
            self.recorder.observe(event, stack);
        } else if self.plan.record {
            self.recorder.skip();
        }
        if self.model.is_on() {
            self.model.observe(event);
        }
    }

    /// Emits an event that belongs to no place in a thread's code.
    pub(crate) fn announce(&mut self, thread: ThreadId, action: Action) {
        let place = Place { thread, ..Place::default() };
        self.emit(&Event { place, site: Site::default(), action, resource: Resource::None }, None);
    }

    /// Enough of a loop that gets nowhere is recorded to show every thread going round.
    #[inline(always)]
    pub(crate) fn is_recording(&self) -> bool {
        let progress = self.scheduler.progress();
        self.plan.record
            && progress.counts.fruitless_repeats
                < progress.unusual_repeats() + ThreadProgress::LONG_CALL
    }

    /// Whether hooks should report each plain access, which is slow.
    pub(crate) fn wants_plain_accesses(&self) -> bool {
        self.plan.record || self.model.is_on() || self.scheduler.interests().plain
    }

    /// Whether one thread runs alone, and no listener has any use for its steps.
    pub(crate) fn allows_fast_path(&self) -> bool {
        self.is_serial && self.threads.is_alone() && !self.plan.record && !self.model.is_on()
    }

    /// The threads that may get the turn, unless all may.
    #[inline(always)]
    pub(crate) fn allowed(&self) -> Option<ThreadSet> {
        match self.livelock.runs_alone {
            Some(thread) => Some(ThreadSet::only(thread)),
            None if self.threads.busy.is_empty() && !self.is_draining => Some(ThreadSet::EMPTY),
            None => None,
        }
    }

    /// Starts a phase. With no threads it is the last, in which spawned threads may finish.
    pub(crate) fn begin_phase(&mut self, threads: &ThreadSet) {
        self.is_draining = threads.is_empty();
        (self.heartbeat.phases, self.heartbeat.is_in_phase) = (self.heartbeat.phases + 1, true);
        let is_alone = !self.is_draining && self.threads.is_alone();
        self.announce(
            ThreadId::CONTROLLER,
            Action::StartPhase { threads: threads.low(), is_alone },
        );
        if self.is_parallel {
            self.threads.uncontrolled = &self.threads.uncontrolled | threads;
        } else {
            threads.iter().for_each(|thread| self.scheduler.threads.enable(thread));
        }
    }

    /// Takes a thread out of the execution: its job or its life is over, or it is given up.
    pub(crate) fn remove(&mut self, thread: ThreadId) {
        self.scheduler.threads.remove(thread);
        self.threads.remove(thread);
    }

    /// Ends the waits of these threads.
    pub(crate) fn unblock(&mut self, threads: &ThreadSet) {
        for thread in threads.iter() {
            if self.is_parallel {
                self.scheduler.threads.remove(thread);
                self.threads.uncontrolled.insert(thread);
                self.carriers.fiber(thread).parker.unpark();
            } else {
                self.scheduler.threads.enable(thread);
            }
        }
    }

    /// Wakes the threads whose word has changed behind our back, and says whether there were any.
    /// A futex may always wake for no reason, so a mistake here does no harm.
    pub(crate) fn wake_changed_words(&mut self) -> bool {
        let changed = self.futexes.changed(&self.scheduler.threads);
        self.unblock(&changed);
        !changed.is_empty()
    }

    /// Notes that one of our threads changed a word on which others may wait.
    #[inline(always)]
    pub(crate) fn note_own_change(&mut self, address: usize) {
        if !self.scheduler.threads.blocked().is_empty() && !self.outside_help.is_expected() {
            self.futexes.note_own_change(&self.scheduler.threads, address);
        }
    }

    pub(crate) fn note_outside_help(&mut self) {
        // It wears off, since a brush with another test at a static lock looks the same.
        const EXECUTIONS: u64 = 1000;
        self.outside_help.expected_until = self.outside_help.executions + EXECUTIONS;
        self.announce(ThreadId::CONTROLLER, Action::OutsideHelp);
    }

    /// Moves virtual time on for a reading of the clock, and gives it.
    pub(crate) fn tick(&mut self) -> Duration {
        self.clock.tick(&mut self.scheduler.threads, self.outside_help.is_expected());
        self.scheduler.threads.now()
    }

    /// Reads the clock, and says when a wait ends, if ever.
    pub(crate) fn deadline(&mut self, limit: platform::TimeLimit) -> Option<Duration> {
        let now = self.tick();
        self.clock.deadline(limit, now)
    }

    pub(crate) fn severity(&self) -> Severity {
        match (self.plan.patience, self.threads.all_may_wait()) {
            _ if self.is_draining => Severity::Draining,
            (Patience::Hasty, _) => Severity::Hasty,
            (Patience::Full, true) => Severity::Unconfirmed,
            (Patience::Confirming, true) => Severity::Waiting,
            (Patience::Full | Patience::Confirming, false) => Severity::Livelock,
        }
    }

    #[inline(always)]
    pub(crate) fn must_not_wait(&self, thread: ThreadId) -> bool {
        self.plan.check_progress
            && self.threads.entries[thread].wait == Wait::Never
            && self.finding.is_none()
    }

    pub(crate) fn note_obstruction(&mut self, Place { thread, label, .. }: Place) {
        let step = self.recorder.pin_last_of(thread);
        self.finding.get_or_insert(Finding::Obstructed { thread, label, step });
        self.livelock.runs_alone = None;
        self.scheduler.forget_repeats();
    }

    /// A thread is about to give way. Looks whether the threads are stuck, and brings on whatever they
    /// may be waiting for.
    #[cold]
    pub(crate) fn check_spinning(&mut self, place: Place) {
        let (severity, progress) = (self.severity(), self.scheduler.progress());
        if self.livelock.runs_alone.is_some() {
            if livelock::is_obstructed(progress, self.plan.patience) {
                self.note_obstruction(place);
            }
            return;
        }
        self.livelock.check_repeats(progress, severity);
        if progress.counts.fruitless_repeats > ThreadProgress::LONG_CALL {
            self.wake_changed_words();
            let others_may_help =
                self.outside_help.is_expected() || !self.threads.uncontrolled.is_empty();
            if others_may_help {
                platform::yield_now();
            }
            let threads = &mut self.scheduler.threads;
            let may_pass =
                |&it: &ThreadId| !others_may_help || threads.awaited_by(it) == Resource::Clock;
            threads.next_to_time_out().filter(may_pass).inspect(|&next| threads.time_out(next));
        }
    }

    /// Counts a thread's timeout towards a livelock, unless another thread is at work.
    pub(crate) fn count_timeout(&mut self, thread: ThreadId) {
        let (threads, busy) = (&self.scheduler.threads, &self.threads.busy);
        let is_idle = (threads.enabled() - threads.timed_out()).without(thread).is_empty();
        // A background thread may tick any number of times while a call sleeps.
        let call_sleeps = !(&(threads.timed() | threads.timed_out()) & busy).is_empty();
        if is_idle && (busy.contains(thread) || !call_sleeps) {
            self.livelock.count_timeout(self.severity());
        }
    }

    /// Reports the race that the last access made, if any.
    pub(crate) fn report_race(&mut self) {
        let Some((address, accesses)) = self.model.race.take() else { return };
        let may_be_exempt = accesses.iter().any(|it| it.accessor.is_exempt != Some(false));
        let sites = accesses.map(|it| it.accessor.site);
        if (may_be_exempt && self.exemptions.suspect(sites)) || self.finding.is_some() {
            return;
        }
        let [first, second] = accesses.map(|access| RacingAccess {
            thread: access.accessor.thread,
            label: access.accessor.label,
            writes: access.is_exclusive,
            step: self.recorder.pin(access.accessor.step),
        });
        let too_weak = first.step.zip(second.step).map_or_else(Vec::new, |(first, second)| {
            memory::too_weak(&Vec::from_iter(self.recorder.steps()), first, second)
        });
        self.finding = Some(Finding::DataRace(DataRace { address, first, second, too_weak }));
    }

    pub(crate) fn copy_outcome(&mut self, outcome: &mut Outcome) {
        let schedule = &self.scheduler.schedule;
        (outcome.schedule.variation, outcome.schedule.sites) = (schedule.variation, schedule.sites);
        outcome.schedule.decisions.clone_from(&schedule.decisions);
        outcome.finding.clone_from(&self.finding);
        outcome.exact = self.scheduler.is_exact && !self.is_parallel;
        outcome.points = self.points;
        outcome.virtual_time = self.clock.elapsed(&self.scheduler.threads);
        outcome.fingerprint = self.scheduler.fingerprint();
        outcome.discoverer = self.scheduler.take_discoverer();
        self.model.copy_outcome(outcome);
        outcome.steps.clear();
        outcome.steps.extend(self.recorder.steps());
    }
}
