//! All that a runtime's threads share under its lock, and the stream of events that keeps it current.

use crate::carrier::Carriers;
use crate::clock::VirtualClock;
use crate::dead_frames::DeadFrames;
use crate::exemptions::Exemptions;
use crate::futexes::Futexes;
use crate::handles::Handles;
use crate::hurry::Hurry;
use crate::io_waits::IoWaits;
use crate::livelock::{self, LivelockCheck, Severity, Tick};
use crate::memory::{self, MemoryModel};
use crate::outcome::{
    DataRace, Finding, Outcome, Panic, Participants, PointCounts, Premises, RacingAccess,
};
use crate::outside_help::OutsideHelp;
use crate::plan::{Memory, Patience, Plan, Policy, Timeouts, Wait};
use crate::quarantine::Quarantine;
use crate::recorder::StepRecorder;
use crate::source::StackId;
use crate::tasks::Tasks;
use crate::thread_table::ThreadTable;
use rand::SeedableRng;
use std::any::Any;
use std::time::Duration;
use threadcheck_platform::{self as platform, KernelObjects};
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
    /// Whether the phase has used up half of its time, or all.
    pub(crate) is_late: bool,
    pub(crate) has_timed_out: bool,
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
    pub(crate) handles: Handles,
    pub(crate) futexes: Futexes,
    pub(crate) io_waits: IoWaits,
    pub(crate) objects: KernelObjects,
    pub(crate) tasks: Tasks,
    pub(crate) clock: VirtualClock,
    pub(crate) hurry: Hurry,
    pub(crate) quarantine: Quarantine,
    pub(crate) dead_frames: DeadFrames,
    pub(crate) model: MemoryModel,
    pub(crate) exemptions: Exemptions,
    pub(crate) recorder: StepRecorder,
    pub(crate) livelock: LivelockCheck,
    pub(crate) heartbeat: Heartbeat,
    pub(crate) outside_help: OutsideHelp,

    pub(crate) points: PointCounts,
    pub(crate) participants: Participants,
    /// The pooled threads that have had a job in this execution, and how many kept ones have run.
    pooled: ThreadSet,
    pub(crate) carried_over: usize,
    pub(crate) panics: Vec<(ThreadId, Panic)>,
    pub(crate) finding: Option<Finding>,
    pub(crate) job_panic: Option<Box<dyn Any + Send>>,
}

impl AsMut<Carriers> for RunState {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut Carriers {
        &mut self.carriers
    }
}

fn new_scheduler() -> Scheduler {
    let probes = Probes {
        sees_atomics: platform::IS_INSTRUMENTED,
        futex_sizes: platform::PORT.futex_sizes,
        read_futex: |word, likely| platform::peek_futex(word.address, word.size, likely),
        hash_call_stack: platform::hash_call_stack,
    };
    Scheduler::new(MIX.iter().map(|make| make()).collect(), probes)
}

impl Default for RunState {
    fn default() -> Self {
        Self {
            plan: Plan::default(),
            is_parallel: false,
            is_serial: false,
            is_draining: false,
            rng: Rng::seed_from_u64(0),
            scheduler: new_scheduler(),
            threads: ThreadTable::new(),
            carriers: Carriers::default(),
            handles: Handles::default(),
            futexes: Futexes::default(),
            io_waits: IoWaits::default(),
            objects: KernelObjects::default(),
            tasks: Tasks::default(),
            hurry: Hurry::default(),
            clock: VirtualClock::new(),
            quarantine: Quarantine::default(),
            dead_frames: DeadFrames::default(),
            model: MemoryModel::default(),
            exemptions: Exemptions::default(),
            recorder: StepRecorder::default(),
            livelock: LivelockCheck::default(),
            heartbeat: Heartbeat::default(),
            outside_help: OutsideHelp::default(),
            points: PointCounts::default(),
            participants: Participants::default(),
            pooled: ThreadSet::EMPTY,
            carried_over: 0,
            panics: Vec::new(),
            finding: None,
            job_panic: None,
        }
    }
}

impl RunState {
    /// Forgets what an earlier search has learnt. Its kept threads stay.
    pub(crate) fn begin_search(&mut self) {
        if self.outside_help.executions > 0 {
            let old = std::mem::replace(&mut self.scheduler, new_scheduler());
            (self.scheduler.threads, self.outside_help) = (old.threads, OutsideHelp::default());
        }
        self.objects.begin_search();
        self.dead_frames.tidy();
    }

    pub(crate) fn begin_execution(&mut self, plan: &Plan<'_>) {
        self.outside_help.executions += 1;
        self.is_parallel = matches!(plan.policy, Policy::Parallel);
        self.is_serial = matches!(plan.policy, Policy::Serial);
        self.plan =
            Plan { policy: Policy::Serial, record: plan.record && !self.is_parallel, ..*plan };
        match plan.policy {
            Policy::Random(strategy) => {
                let times_out_early = self.outside_help.is_ruled_out();
                let Plan { allocation_rate, is_one_program, program, tries_weak_memory, .. } =
                    *plan;
                let sampling = Sampling {
                    strategy,
                    allocation_rate,
                    times_out_early,
                    adapts: is_one_program,
                    program,
                    tries_weak_memory,
                };
                self.scheduler.begin_random(sampling, plan.seed);
            }
            Policy::Replay(schedule) => self.scheduler.begin_replay(schedule, plan.seed),
            Policy::Serial | Policy::Parallel => self.scheduler.begin_serial(plan.seed),
            Policy::Exhaustive => self.scheduler.begin_exhaustive(plan.seed),
        }
        self.scheduler.schedule.variation.waits_for_work |= plan.waits_for_work;
        // Stored schedules depend on the keys of hash maps, and so on this very stream.
        self.rng = Rng::seed_from_u64(blend(plan.seed, 0));
        self.scheduler.offers_timeouts = plan.timeouts == Timeouts::Anytime;
        self.clock.begin_execution(&mut self.scheduler.threads, self.is_parallel);
        if let Some(origin) = plan.clock_origin.filter(|_| !self.is_parallel) {
            self.clock.start_at(&mut self.scheduler.threads, origin, plan.seed);
        }
        self.tasks.begin_execution();
        self.panics.clear();
        (self.threads.spawns, self.carried_over, self.hurry.has_leapt) = (0, 0, false);
        (self.participants, self.pooled) = Default::default();
        let is_tentative = self.scheduler.schedule.variation.tries_weak_memory;
        if is_tentative {
            self.plan.memory = Memory::Weak;
        }
        let memory = if self.is_parallel { Memory::Sequential } else { self.plan.memory };
        self.model.begin(memory, is_tentative);
        self.recorder = StepRecorder::new(&self.scheduler.schedule);
        (self.heartbeat.has_timed_out, self.heartbeat.is_in_own_system_call) = (false, false);
        (self.is_draining, self.points, self.finding) = (false, PointCounts::default(), None);
    }

    /// Tells every listener what a thread has done.
    #[inline(always)]
    pub(crate) fn emit(&mut self, event: &Event, stack: Option<StackId>) {
        self.heartbeat.beats += 1;
        self.scheduler.observe(event);
        self.livelock.observe(event);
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
        (self.heartbeat.is_late, self.pooled) = (false, &self.pooled | threads);
        self.participants.had_choice |= threads.has_several();
        self.hurry.restart(self.scheduler.progress());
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

    pub(crate) fn wake_joiners(&mut self, thread: ThreadId) {
        self.unblock(&self.scheduler.threads.waiting_for(Resource::Thread(thread)));
    }

    /// Wakes the threads whose word has changed, or whose descriptor has become ready, behind our back.
    /// Says whether there were any. Such a wait may always end for no reason, so a mistake does no harm.
    pub(crate) fn wake_unawares(&mut self) -> bool {
        let threads = &self.scheduler.threads;
        let changed = &self.futexes.changed(threads) | &self.io_waits.ready(threads);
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
        self.participants.has_outside_thread = true;
        self.announce(ThreadId::CONTROLLER, Action::OutsideHelp);
    }

    /// Notes it if the last call on the kernel's objects has dealt with a peer outside.
    pub(crate) fn note_any_peer(&mut self) {
        if self.objects.has_met_peer() {
            (self.outside_help.has_had_peer, self.participants.has_outside_peer) = (true, true);
            self.scheduler.offers_timeouts = false;
            self.announce(ThreadId::CONTROLLER, Action::OutsideHelp);
        }
    }

    /// Moves virtual time on for a reading of the clock, and gives it.
    pub(crate) fn tick(&mut self) -> Duration {
        self.clock.tick(&mut self.scheduler.threads, self.outside_help.is_expected());
        self.scheduler.threads.now()
    }

    /// Whether threads that keep busy may be taken to wait for the clock.
    fn may_hurry(&self) -> bool {
        /// Far fewer than make a livelock.
        const SURELY_SPINNING: u64 = 2_000_000;
        !self.scheduler.schedule.variation.waits_for_work
            || self.heartbeat.is_late
            || self.scheduler.progress().counts.fruitless_repeats > SURELY_SPINNING
    }

    /// Makes the leap that is due.
    #[cold]
    pub(crate) fn hurry_clock(&mut self) {
        let steps = self.scheduler.progress().steps;
        match self.may_hurry() && self.livelock.runs_alone.is_none() {
            true => self.hurry.leap(&mut self.scheduler.threads, steps),
            false => self.hurry.put_off(steps),
        }
    }

    /// Reads the clock, and says when a wait ends, if ever.
    pub(crate) fn deadline(&mut self, limit: platform::TimeLimit) -> Option<Duration> {
        let now = self.tick();
        self.hurry.pause(self.scheduler.progress().steps);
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
    pub(crate) fn check_spinning(&mut self, place: Place, last_write: usize) {
        let (severity, progress) = (self.severity(), self.scheduler.progress());
        if self.livelock.runs_alone.is_some() {
            if livelock::is_obstructed(progress, self.plan.patience) {
                self.note_obstruction(place);
            }
            return;
        }
        if self.livelock.is_new_write(progress, last_write) {
            self.scheduler.note_progress();
        }
        let progress = self.scheduler.progress();
        self.livelock.check_repeats(progress, severity);
        if progress.counts.fruitless_repeats > ThreadProgress::LONG_CALL {
            self.help_spinners();
        }
    }

    fn help_spinners(&mut self) {
        self.wake_unawares();
        let others_may_help = self.outside_help.is_expected()
            || !self.threads.uncontrolled.is_empty()
            || self.objects.has_live_peer();
        if others_may_help {
            platform::yield_now();
        }
        let threads = &self.scheduler.threads;
        let may_pass =
            |&it: &ThreadId| !others_may_help || threads.awaited_by(it) == Resource::Clock;
        let Some(next) = threads.next_to_time_out().filter(may_pass) else {
            self.scheduler.threads.end_postponement();
            return;
        };
        let is_idle = self.plan.timeouts == Timeouts::Anytime
            || (self.may_hurry() && self.hurry.leaps_for_spinning(self.scheduler.progress()));
        if is_idle {
            self.scheduler.threads.time_out(next);
        }
    }

    /// Hears that a wait has ended. A timeout counts towards a livelock, unless another thread is at work.
    pub(crate) fn count_wakeup(
        &mut self,
        thread: ThreadId,
        resource: Resource,
        has_timed_out: bool,
    ) {
        let (threads, is_call) = (&self.scheduler.threads, self.threads.busy.contains(thread));
        // A runtime that waits for events may be doing so for any of its tasks.
        match (is_call && resource != Resource::Kernel, has_timed_out) {
            (true, false) => self.livelock.forget_timeouts(),
            (true, true) => self.livelock.note_stirring(),
            (false, _) => {}
        }
        if has_timed_out && !(threads.enabled() - threads.timed_out()).has_other_than(thread) {
            let others = &(threads.timed() | threads.timed_out()) - &self.threads.kept;
            let tick = Tick {
                now: threads.now(),
                is_slowest: others
                    .iter()
                    .all(|it| threads.length_of_wait(it) / 2 <= threads.length_of_wait(thread)),
                is_late: self.heartbeat.is_late,
                is_proved_stuck: self.plan.repeats_stuck,
            };
            self.livelock.count_timeout(self.severity(), tick);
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
        if self.model.is_tentative {
            self.participants.has_raced = true;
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
        let others = self.threads.spawns + self.carried_over;
        outcome.participants = Participants {
            threads: (self.pooled.len() + others) as u32,
            tasks: self.tasks.spawned,
            had_choice: self.participants.had_choice || self.tasks.had_choice || others > 0,
            has_outgrown_model: self.plan.memory != Memory::Sequential
                && !self.is_parallel
                && !self.model.is_tentative
                && !self.model.is_on(),
            ..self.participants
        };
        outcome.premises = Premises {
            early_timeout: self.scheduler.has_timed_out_early,
            reordered_tasks: self.tasks.are_reordered,
        };
        outcome.was_hurried = self.hurry.has_leapt;
        outcome.was_ticking = self.livelock.is_only_ticking()
            && (self.livelock.exhausted.is_some() || self.livelock.was_ticking());
        outcome.panics.clone_from(&self.panics);
        outcome.waiting_tasks =
            if self.threads.busy.is_empty() { Vec::new() } else { self.tasks.waiting() };
        outcome.kept_threads = self.threads.kept.len();
        outcome.has_timed_waits = self.clock.has_deadlines;
        outcome.virtual_time = self.clock.elapsed(&self.scheduler.threads);
        outcome.fingerprint = self.scheduler.fingerprint();
        outcome.discoverer = self.scheduler.take_discoverer();
        self.model.copy_outcome(outcome);
        outcome.steps.clear();
        outcome.steps.extend(self.recorder.steps());
        outcome.thread_names.clone_from(&self.recorder.thread_names);
    }
}
