//! Puts each point to the strategy, writes its answer down, and passes events on to the listeners.

use crate::fingerprint::Fingerprint;
use crate::replay::Replay;
use crate::sampler::Sampler;
use crate::{
    Action, Choice, Ending, Event, Exhaustive, Hints, Interests, Lessons, PerThread, Pick, Place,
    Point, PointKind, Probes, Resource, Rng, Sampling, Schedule, ScheduleDecision, Site, State,
    Strategy, ThreadId, ThreadProgress, ThreadSet, Threads, Variation, blend,
};
use rand::SeedableRng;

/// Past so many decisions, a schedule is cut off, and so cannot be replayed exactly.
const MAX_DECISIONS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The replay of an empty schedule, which the watcher is not told of.
    Serial,
    Random,
    Replay,
    Exhaustive,
}

/// Calls a method of the current strategy. Without `dyn`, the common cases are compiled into the hooks.
macro_rules! with_current {
    ($scheduler:expr, $method:ident($($argument:expr),*)) => {
        match $scheduler.mode {
            Mode::Random => Strategy::$method(&mut $scheduler.sampler, $($argument),*),
            Mode::Serial | Mode::Replay => Strategy::$method(&mut $scheduler.replay, $($argument),*),
            Mode::Exhaustive => Strategy::$method(&mut $scheduler.exhaustive, $($argument),*),
        }
    };
}

/// Sees a schedule when it begins, and each time that it has grown by one decision.
pub type ScheduleWatcher = Box<dyn Fn(&Schedule) + Send>;

/// Schedules one execution after another.
///
/// An execution is one of the `begin` methods, any number of [`pick`](Self::pick)s and
/// [`observe`](Self::observe)s, and [`end`](Self::end).
pub struct Scheduler {
    /// Who can run. Whoever runs the threads keeps it up to date.
    pub threads: Threads,
    /// It can keep the schedule where that outlives a crash.
    pub watcher: Option<ScheduleWatcher>,
    /// The exhaustive search, to start it and to move it on between executions.
    pub exhaustive: Exhaustive,
    sampler: Sampler,
    replay: Replay,
    /// Which of those three picks. Each keeps what it has learnt while the others have their turn.
    mode: Mode,
    rng: Rng,
    /// Where each thread that does not run has stopped.
    points: PerThread<Point>,
    progress: ThreadProgress,
    fingerprint: Fingerprint,
    /// The decisions so far.
    pub schedule: Schedule,
    interests: Interests,
    sees_atomics: bool,
    is_alone: bool,
    /// Whether the schedule accounts for all that has happened.
    pub is_exact: bool,
    /// Whether a strategy may have a wait time out while a thread could run.
    pub offers_timeouts: bool,
    /// Whether one has, in this execution.
    pub has_timed_out_early: bool,
    /// Counts the switches of threads, over all executions.
    pub switches: u64,
    /// How often the controller has had a choice of whom to start.
    starts: u32,
}

impl Scheduler {
    /// A scheduler whose default search takes turns with the strategies of `mix`.
    pub fn new(mix: Vec<Box<dyn Strategy>>, probes: Probes) -> Self {
        let sees_atomics = probes.sees_atomics;
        // A user's allocator may hold a lock of its own at a point, so avoid needing it there.
        let decisions = Vec::with_capacity(8192);
        Self {
            threads: Threads::default(),
            watcher: None,
            exhaustive: Exhaustive::new(probes),
            sampler: Sampler::new(mix, sees_atomics),
            replay: Replay::default(),
            mode: Mode::Serial,
            rng: Rng::seed_from_u64(0),
            points: PerThread::default(),
            progress: ThreadProgress::default(),
            fingerprint: Fingerprint::default(),
            schedule: Schedule { decisions, ..Schedule::default() },
            interests: Interests::default(),
            sees_atomics,
            is_alone: true,
            is_exact: true,
            offers_timeouts: true,
            has_timed_out_early: false,
            switches: 0,
            starts: 0,
        }
    }

    /// Starts an execution whose picks follow from the seed, and from what earlier ones showed.
    pub fn begin_random(&mut self, sampling: Sampling, seed: u64) {
        self.rng = Rng::seed_from_u64(seed);
        let Sampling { tries_weak_memory, .. } = sampling;
        let variation = Variation { tries_weak_memory, ..Variation::sample(&mut self.rng) };
        self.sampler.configure(sampling, variation);
        self.begin(Mode::Random, variation, seed);
    }

    /// Starts an execution that follows a schedule where that applies, and never preempts elsewhere.
    pub fn begin_replay(&mut self, schedule: &Schedule, seed: u64) {
        self.replay.load(&schedule.decisions);
        self.begin(Mode::Replay, schedule.variation, seed);
        let windows = schedule.decisions.iter().filter(|it| it.is_window_start());
        windows.for_each(|it| self.record(it.place, it.pick));
    }

    /// Starts an execution in which each thread runs until it ends, blocks or spins.
    pub fn begin_serial(&mut self, seed: u64) {
        self.replay.load(&[]);
        self.begin(Mode::Serial, Variation::default(), seed);
    }

    /// Starts the next execution of [the exhaustive search](Self::exhaustive).
    pub fn begin_exhaustive(&mut self, seed: u64) {
        self.begin(Mode::Exhaustive, Exhaustive::VARIATION, seed);
    }

    fn begin(&mut self, mode: Mode, variation: Variation, seed: u64) {
        self.mode = mode;
        with_current!(self, begin(Hints::default(), &mut self.rng));
        self.interests = with_current!(self, interests());
        self.progress.begin(variation.spin_limit, seed);
        self.fingerprint.begin();
        self.schedule.variation = variation;
        self.schedule.decisions.clear();
        (self.is_exact, self.starts, self.schedule.sites) = (true, 0, 0);
        self.has_timed_out_early = false;
        self.show_schedule();
    }

    fn show_schedule(&self) {
        if let Some(watcher) = self.watcher.as_ref().filter(|_| self.mode != Mode::Serial) {
            watcher(&self.schedule);
        }
    }

    /// Tells the strategy how the execution ended. Whatever runs before the next begins only clears
    /// up, and is not preempted.
    pub fn end(&mut self, ending: Ending) {
        if ending == Ending::Blocked && (self.threads.enabled() | self.threads.timed()).is_empty() {
            self.progress.note_end();
        }
        if self.mode == Mode::Random {
            self.sampler.conflicts.end(&mut self.rng);
        }
        with_current!(self, end(ending, self.fingerprint.of_conflicts()));
        self.mode = Mode::Serial;
        self.replay.load(&[]);
    }

    /// Says which thread runs after `point`, or else the controller. If some are `allowed`, it is one
    /// of those.
    #[inline(always)]
    pub fn pick(&mut self, point: &Point, allowed: Option<&ThreadSet>) -> ThreadId {
        match point.kind {
            PointKind::Spin => self.progress.begin_slice(),
            // Whether these are offered depends on the strategy, so a replay could not count them.
            PointKind::Plain | PointKind::After => {}
            _ => self.progress.count_steps(1),
        }
        let (threads, points) = (&self.threads, &self.points);
        let mut timer = if self.offers_timeouts { threads.next_to_time_out() } else { None };
        let (mut enabled, narrowed);
        enabled = threads.enabled();
        if let Some(allowed) = allowed {
            narrowed = enabled & allowed;
            (timer, enabled) = (timer.filter(|&timer| allowed.contains(timer)), &narrowed);
        }
        let state = State { point, enabled, timer, threads, points };
        // The others may be waiting for a thread that the strategy starves, which would pass for a livelock.
        let is_overdue = point.kind == PointKind::Spin
            && self.mode == Mode::Random
            && self.progress.counts.fruitless_repeats > ThreadProgress::LONG_CALL
            && !state.others().is_empty();
        let next = match is_overdue {
            true => state.others().sample(&mut self.rng),
            false => with_current!(self, pick(&state, &mut self.rng)),
        };
        if state.current() != Some(next) {
            let pick = Self::worth_recording(&state, next);
            self.switch(point, next, pick);
        }
        next
    }

    /// Nothing needs recording where a replay has no choice, or goes round spinning threads in order.
    fn worth_recording(state: &State<'_>, next: ThreadId) -> Option<Pick> {
        let is_forced = !state.others().has_several() || state.point.kind == PointKind::Spin;
        if state.current().is_some() {
            Some(Pick::Preempt(next))
        } else if is_forced && next == state.default_pick() {
            None
        } else if state.enabled.contains(next) {
            Some(Pick::Continue(next))
        } else {
            Some(Pick::Preempt(next))
        }
    }

    fn switch(&mut self, point: &Point, next: ThreadId, pick: Option<Pick>) {
        self.points[point.place.thread] = *point;
        self.switches += u64::from(next != point.place.thread);
        self.progress.begin_slice();
        if self.threads.timed().contains(next) {
            self.has_timed_out_early = true;
            self.threads.time_out(next);
        }
        let Some(pick) = pick else { return };
        self.record(point.place, pick);
        self.schedule.sites = blend(self.schedule.sites, point.site.0);
        let shows_in_events =
            self.sees_atomics && matches!(point.kind, PointKind::Atomic | PointKind::Call);
        if matches!(pick, Pick::Preempt(_)) && !shows_in_events {
            self.fingerprint.note_decision(point.place, self.fingerprint.value());
        }
    }

    fn record(&mut self, place: Place, pick: Pick) {
        if self.schedule.decisions.len() < MAX_DECISIONS {
            self.schedule.decisions.push(ScheduleDecision { place, pick });
            self.show_schedule();
        } else {
            self.is_exact = false;
        }
    }

    /// Says whom the controller starts. Some thread must be enabled.
    pub fn pick_first(&mut self) -> ThreadId {
        let has_choice = self.threads.enabled().has_several() || !self.threads.timed().is_empty();
        self.starts += u32::from(has_choice);
        let place = Place { thread: ThreadId::CONTROLLER, points: self.starts, ..Place::default() };
        self.pick(&Point { place, ..Point::default() }, None)
    }

    /// Answers a choice, and records the answer.
    pub fn choose(&mut self, choice: Choice) -> u32 {
        if choice.options < 2 {
            return 0;
        }
        let value = with_current!(self, choose(choice, &mut self.rng));
        if value != 0 {
            self.record(choice.place, Pick::Value(value));
            self.fingerprint.note_decision(choice.place, value.into());
        }
        value
    }

    /// Gives up to `most` of the threads that wait for a resource and are `eligible`. The kernel
    /// promises no order, so the strategy picks; by default it is the one that has waited longest.
    pub fn pick_waiters(
        &mut self,
        resource: Resource,
        eligible: impl Fn(ThreadId) -> bool,
        most: usize,
        mut next_place: impl FnMut() -> Place,
    ) -> ThreadSet {
        let (mut queue, mut picked) = (self.threads.queue_for(resource), ThreadSet::EMPTY);
        queue.retain(|&thread| eligible(thread));
        let has_choice = queue.len() > most;
        for _ in 0..queue.len().min(most) {
            let options = if has_choice { queue.len() as u32 } else { 1 };
            let chosen = queue.remove(self.choose(Choice::among(options, next_place())) as usize);
            picked.insert(chosen);
        }
        picked
    }

    /// Hears what a thread has done.
    #[inline(always)]
    pub fn observe(&mut self, event: &Event) {
        match (event.action, event.resource) {
            (Action::StartPhase { threads, is_alone }, _) => {
                self.is_alone = is_alone;
                ThreadSet::from(threads)
                    .iter()
                    .for_each(|thread| self.points[thread] = Point::default());
            }
            (Action::Spawn, Resource::Thread(child)) => {
                (self.is_alone, self.points[child]) = (false, Point::default());
            }
            (Action::CarryOver, _) => self.is_alone = false,
            (Action::Stall | Action::OutsideHelp, _) => self.is_exact = false,
            _ => {}
        }
        self.progress.observe(event, self.is_alone);
        if !self.is_alone {
            self.fingerprint.observe(event);
        }
        with_current!(self, observe(event));
    }

    /// Makes a plain access a point in random executions from now on, since it is known to race.
    pub fn note_racy(&mut self, site: Site) {
        self.sampler.sites.racy.insert(site);
    }

    /// Says whether a thread is in the poll of a task from now on.
    pub fn note_polling(&mut self, thread: ThreadId, is_polling: bool) {
        self.sampler.note_polling(thread, is_polling);
    }

    /// What the executions so far have shown.
    pub fn lessons(&self) -> Lessons {
        Lessons { most_repeats: self.progress.most_repeats, ..self.sampler.lessons() }
    }

    /// Goes on where the scheduler that learnt these left off. It must have had the same mix.
    pub fn take_over(&mut self, lessons: &Lessons) {
        self.sampler.take_over(lessons);
        self.progress.most_repeats = lessons.most_repeats;
    }

    /// Gives a thread that outlives an execution another id, which must be free.
    pub fn renumber(&mut self, from: ThreadId, to: ThreadId) {
        self.threads.renumber(from, to);
        self.points[to] = Point::default();
    }

    /// Says that a thread has written something new, where no event shows it.
    pub fn note_progress(&mut self) {
        self.progress.note_progress();
    }

    /// Says that the repeats so far were forced, and so tell nothing of how long a call takes.
    pub fn forget_repeats(&mut self) {
        self.progress.counts.repeats = 0;
    }

    /// Which optional points should be offered for now.
    #[inline(always)]
    pub fn interests(&self) -> Interests {
        let can_switch = !self.is_alone || self.mode == Mode::Exhaustive;
        if can_switch { self.interests } else { Interests::default() }
    }

    /// How the threads are getting on.
    #[inline(always)]
    pub fn progress(&self) -> &ThreadProgress {
        &self.progress
    }

    /// A hash of the order of calls and of conflicting accesses.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint.value()
    }

    /// The label of a call that has reached new code since this was last asked.
    pub fn take_discoverer(&mut self) -> Option<u32> {
        self.sampler.sites.discoverer.take()
    }
}
