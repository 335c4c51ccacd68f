//! Random executions: picks a strategy for each, and asks it only at the points that may matter.
//!
//! A strategy's chance to hit a window falls with the number of points, and most points of real code
//! lead nowhere new. So the sampler stands between the scheduler and the random strategies. It passes
//! over plain accesses whose [sites] have not raced, and keeps threads off [locks] that are
//! taken. It also fires timeouts early, picks stale stores and puts tasks off, which no strategy then has to know of.
//! And it notes which sites [conflict](Conflicts), under any strategy, for those that aim at them.
//!
//! Each of these could hide a bug if it always applied. So, as in swarm testing (Groce, Zhang, Eide,
//! Chen and Regehr, ISSTA 2012), each execution draws its strategy and which of them it uses.

mod locks;
mod mix;
mod races;
mod sites;

use crate::strategy::{partial_order::PartialOrder, pct::Pct, random_walk::RandomWalk};
use crate::{
    Action, AtomicOperation, Choice, Conflicts, Ending, Event, Hints, Interests, Lessons, Point,
    PointKind, Resource, Rng, Site, State, Strategy, ThreadId, ThreadSet, Variation,
};
use locks::Locks;
use mix::Mix;
use races::Races;
use rand::RngExt;
use sites::Sites;

/// The share of executions that use every point, even those that matter only next to code that
/// has none: after an atomic operation, and at an allocation.
const THOROUGH_SHARE: f64 = 0.25;
/// The share of executions that preempt a thread only while it polls a task, if the program has any.
/// Most points of an async program are its runtime's, as that starts, looks for work and ends.
const TASKS_ONLY_SHARE: f64 = 0.5;
/// The share of executions in which a thread may try a lock that is taken.
const CONTENDED_SHARE: f64 = 0.125;
/// The share of executions that go to a strategy while it has something fresh to try.
const PLANNED_SHARE: f64 = 2.0 / 3.0;
/// The same where there are many programs. Each is then small and has few executions, in which the other
/// strategies try more orders at once.
const PLANNED_AMONG_MANY: f64 = 0.25;
/// The chance, at a point, that the next deadline passes although threads could run. Half the executions
/// have about one such timeout instead, so that it is as likely to come late as early.
const EARLY_TIMEOUT: f64 = 1.0 / 16.0;
/// The chance that an operation considers older stores, where memory is weak.
const STALE_STORE: f64 = 0.5;
/// The chance that it then considers a spurious failure too. Most weak exchanges are in loops, where
/// one shows nothing and costs many traps.
const SPURIOUS_FAILURE: f64 = 0.25;
/// The chances that a task is put off when its turn comes, of which an execution has one. Most bugs
/// need one or two delays, however many polls there are.
const PUT_OFF: [f64; 4] = [1.0 / 128.0, 1.0 / 32.0, 1.0 / 8.0, 1.0 / 2.0];
/// The chance that it is then put off for longer, and so on.
const LONGER_DELAY: f64 = 0.25;

/// How the scheduled engine picks the next thread.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum RandomStrategy {
    /// Varies the strategy and its rates from one execution to the next.
    #[default]
    Mix,
    /// Switches to a random thread at this share of the points, from 0 to 1.
    RandomWalk {
        /// The chance of a switch at each point.
        switch_rate: f64,
    },
    /// Probabilistic concurrency testing: random priorities, which change `depth - 1` times.
    Pct {
        /// How many ordering constraints the bugs sought need. At least 1.
        depth: u32,
    },
    /// Samples orders of conflicting accesses, not of all points.
    PartialOrder,
}

/// The settings of a random execution.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    /// Who picks.
    pub strategy: RandomStrategy,
    /// The chance that an allocated word is a point. With `None`, it varies.
    pub allocation_rate: Option<f64>,
    /// Whether a timeout may expire while threads could run.
    pub times_out_early: bool,
    /// Whether the mix should turn from what repeats, as it may if it makes all executions of one program.
    pub adapts: bool,
    /// Tells programs apart, if there are many.
    pub program: Option<u64>,
    /// See [`Variation::tries_weak_memory`].
    pub tries_weak_memory: bool,
}

#[derive(Default)]
pub(crate) struct Sampler {
    /// Those of the mix, and then the one that was last asked for by name.
    strategies: Vec<Box<dyn Strategy>>,
    mix: Mix,
    current: usize,
    sampling: Sampling,
    sees_atomics: bool,
    is_thorough: bool,
    /// It is drawn when it is first needed.
    put_off_rate: Option<f64>,
    early_timeout_rate: f64,
    pub(crate) sites: Sites,
    pub(crate) conflicts: Conflicts,
    /// Whether only one thread is alive.
    is_alone: bool,
    races: Races,
    locks: Locks,
    picks: u32,
    /// The usual number of picks, by [`kind`](Self::kind) of execution.
    usual_picks: [u32; 3],
    /// Whether any execution has polled a task, and whether this one preempts only in polls.
    has_tasks: bool,
    is_tasks_only: bool,
    polling: ThreadSet,
}

impl Sampler {
    pub(crate) fn new(mut strategies: Vec<Box<dyn Strategy>>, sees_atomics: bool) -> Self {
        let mix = Mix::new(strategies.len());
        strategies.push(Box::<PartialOrder>::default());
        Self { strategies, mix, sees_atomics, usual_picks: [2; 3], ..Self::default() }
    }

    /// Prepares for the next execution.
    pub(crate) fn configure(&mut self, sampling: Sampling, variation: Variation) {
        let named = self.strategies.last_mut().expect("there is a place for it");
        match sampling.strategy {
            same if same == self.sampling.strategy => {}
            RandomStrategy::Mix => {}
            RandomStrategy::RandomWalk { switch_rate } => {
                *named = Box::new(RandomWalk::with_rate(switch_rate));
            }
            RandomStrategy::Pct { depth } => *named = Box::new(Pct::with_depth(depth)),
            RandomStrategy::PartialOrder => *named = Box::<PartialOrder>::default(),
        }
        self.sampling = sampling;
        self.races.begin(variation);
        self.conflicts.begin(sampling.program.unwrap_or_default());
    }

    pub(crate) fn lessons(&self) -> Lessons {
        Lessons {
            new_shares: self.mix.new_shares.clone(),
            last_arm: self.mix.picked,
            usual_picks: self.usual_picks.into(),
            has_tasks: self.has_tasks,
            racy_sites: self.sites.racy.iter().map(|site| site.0).collect(),
            lock_sites: self.locks.sites.iter().map(|site| site.0).collect(),
            conflicts: self.conflicts.known(),
            executions: self.races.executions,
            ..Lessons::default()
        }
    }

    pub(crate) fn take_over(&mut self, lessons: &Lessons) {
        self.mix.new_shares.clone_from(&lessons.new_shares);
        (self.mix.picked, self.races.executions) = (lessons.last_arm, lessons.executions);
        lessons.was_new.inspect(|&is_new| self.mix.learn(is_new));
        lessons
            .usual_picks
            .iter()
            .zip(&mut self.usual_picks)
            .for_each(|(theirs, ours)| *ours = *theirs);
        self.has_tasks = lessons.has_tasks;
        self.conflicts.take_over(&lessons.conflicts);
        self.sites.racy = lessons.racy_sites.iter().copied().map(Site).collect();
        self.locks.sites = lessons.lock_sites.iter().copied().map(Site).collect();
    }

    pub(crate) fn note_polling(&mut self, thread: ThreadId, is_polling: bool) {
        self.has_tasks = true;
        if is_polling { self.polling.insert(thread) } else { _ = self.polling.remove(thread) }
    }

    /// Executions of one kind have about as many picks as each other.
    fn kind(&self) -> usize {
        if self.is_tasks_only { 2 } else { self.is_thorough.into() }
    }

    #[inline(always)]
    fn may_matter(&mut self, point: &Point, rng: &mut Rng) -> bool {
        match point.kind {
            _ if self.is_tasks_only && !self.polling.contains(point.place.thread) => false,
            PointKind::Plain => self.sites.racy.contains(&point.site),
            PointKind::Allocation => self.samples_allocation(point.resource, rng),
            _ => true,
        }
    }

    fn samples_allocation(&self, block: Resource, rng: &mut Rng) -> bool {
        // Without atomics, allocations are nearly all the points that there are.
        let rate = match (self.sampling.allocation_rate, self.sees_atomics) {
            (Some(rate), _) => rate,
            (None, true) => return self.is_thorough,
            (None, false) if self.is_thorough => 0.1,
            (None, false) => return true,
        };
        let size = if let Resource::Memory(span) = block { span.size } else { 0 };
        let words = size.div_ceil(size_of::<usize>()).clamp(1, i32::MAX as usize);
        !rng.random_bool((1.0 - rate).powi(words as i32))
    }

    /// The timer that the strategy may pick.
    #[inline(always)]
    fn timer_on_offer(&self, state: &State<'_>) -> Option<ThreadId> {
        let is_wanted = || self.strategies[self.current].picks_timers();
        state.timer.filter(|_| self.sampling.times_out_early && is_wanted())
    }

    /// Picks for a thread that has blocked, has ended or spins.
    fn pick_successor(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        let (others, timer) = (state.others(), self.timer_on_offer(state));
        let unhindered = &others - &self.locks.locked_out_at(state.point);
        let enabled = if unhindered.is_empty() { &others } else { &unhindered };
        let is_news = state.point.kind == PointKind::Spin || timer.is_some();
        if enabled.has_several() || (!enabled.is_empty() && is_news) {
            self.strategies[self.current].pick(&State { enabled, timer, ..*state }, rng)
        } else {
            enabled.first().unwrap_or_else(|| state.default_pick())
        }
    }

    /// Picks for a thread that could go on.
    #[inline(always)]
    fn pick_beside(&mut self, current: ThreadId, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        if self.is_thorough || self.conflicts.is_first_execution() {
            self.sites.visit(state.point);
        }
        if !state.has_choice() {
            return current;
        }
        let locked_out = self.locks.locked_out_at(state.point);
        if !locked_out.contains(current) && !self.may_matter(state.point, rng) {
            return current;
        }
        if let Some(timer) = state.timer
            && self.sampling.times_out_early
            && rng.random_bool(self.early_timeout_rate)
        {
            return timer;
        }
        let (enabled, timer) = (&(state.enabled - &locked_out), self.timer_on_offer(state));
        if enabled.is_empty() || (!enabled.has_other_than(current) && timer.is_none()) {
            return current;
        }
        self.picks = self.picks.saturating_add(1);
        self.strategies[self.current].pick(&State { enabled, timer, ..*state }, rng)
    }

    fn study_step(&mut self, step: &Point) {
        if step.kind != PointKind::Allocation
            && (step.kind != PointKind::Plain || self.sites.racy.contains(&step.site))
        {
            self.conflicts.note_step(step, self.polling.contains(step.place.thread));
        }
    }
}

impl Strategy for Sampler {
    fn begin(&mut self, _hints: Hints, rng: &mut Rng) {
        let named = self.strategies.len() - 1;
        let is_mix = self.sampling.strategy == RandomStrategy::Mix;
        let has_plan = || self.strategies.iter().position(|it| it.has_plan(&self.conflicts));
        let share =
            if self.sampling.program.is_none() { PLANNED_SHARE } else { PLANNED_AMONG_MANY };
        let favourite = (is_mix && rng.random_bool(share)).then(has_plan).flatten();
        let (strategy, intensity) = self.mix.pick(favourite, rng);
        self.current = if is_mix { strategy } else { named };
        // A plan may lie anywhere, and has its own preference for tasks.
        self.is_tasks_only =
            self.has_tasks && favourite.is_none() && rng.random_bool(TASKS_ONLY_SHARE);
        self.is_thorough = rng.random_bool(THOROUGH_SHARE) && !self.is_tasks_only;
        self.polling = ThreadSet::EMPTY;
        self.locks.begin(!rng.random_bool(CONTENDED_SHARE));
        (self.picks, self.put_off_rate) = (0, None);
        let expected_picks = self.usual_picks[self.kind()];
        self.early_timeout_rate =
            if rng.random() { EARLY_TIMEOUT } else { 1.0 / f64::from(expected_picks) };
        self.conflicts.is_on &= is_mix;
        self.strategies[self.current].begin(Hints { expected_picks, intensity }, rng);
        self.strategies[self.current].plan(&mut self.conflicts, rng);
    }

    #[inline(always)]
    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId {
        let next = match state.current() {
            Some(current) => self.pick_beside(current, state, rng),
            None => self.pick_successor(state, rng),
        };
        if self.conflicts.is_on && !self.is_alone {
            self.study_step(state.next_of(next));
        }
        next
    }

    fn choose(&mut self, mut choice: Choice, rng: &mut Rng) -> u32 {
        if choice.is_delay {
            let draw = || PUT_OFF[rng.random_range(0..PUT_OFF.len())];
            let rate = *self.put_off_rate.get_or_insert_with(draw);
            let grows =
                |&delay: &u32| rng.random_bool(if delay == 1 { rate } else { LONGER_DELAY });
            return (1..choice.options).take_while(grows).count() as u32;
        }
        if choice.is_weak && !rng.random_bool(STALE_STORE) {
            return 0;
        }
        if choice.ends_in_failure && !rng.random_bool(SPURIOUS_FAILURE) {
            choice.options -= 1;
        }
        self.strategies[self.current].choose(choice, rng)
    }

    #[inline(always)]
    fn observe(&mut self, event: &Event) {
        match event.action {
            // A timed wait may well be for that thread, which goes by real time.
            Action::OutsideHelp => self.sampling.times_out_early = false,
            Action::StartPhase { threads, is_alone } => {
                self.is_alone = is_alone;
                // The last phase only lets spawned threads finish.
                if !ThreadSet::from(threads).is_empty() {
                    self.conflicts.uses.begin_phase();
                }
            }
            Action::Spawn | Action::CarryOver => self.is_alone = false,
            Action::Atomic { operation: AtomicOperation::Update(name), .. }
                if self.conflicts.is_on && matches!(name, "fetch_add" | "fetch_sub") =>
            {
                self.conflicts.uses.note_counting(event.site);
            }
            _ => {}
        }
        if self.races.is_on {
            self.races.observe(event, &mut self.sites);
        }
        self.locks.observe(event);
        self.strategies[self.current].observe(event);
    }

    fn end(&mut self, ending: Ending, fingerprint: u64) {
        let usual = &mut self.usual_picks[self.kind()];
        if self.picks > 0 {
            *usual = self.picks.max(usual.midpoint(self.picks)).max(2);
        }
        if self.sampling.adapts && self.sampling.strategy == RandomStrategy::Mix {
            self.mix.observe(fingerprint);
        }
        self.strategies[self.current].end(ending, fingerprint);
    }

    fn interests(&self) -> Interests {
        let Interests { plain, after } = self.strategies[self.current].interests();
        Interests {
            plain: plain || self.races.is_on || !self.sites.racy.is_empty(),
            after: after || self.is_thorough || !self.sees_atomics,
        }
    }
}
