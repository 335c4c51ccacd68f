//! The one interface through which every pick is made, and the random strategies, one file each.
//!
//! To add a strategy, write its file and add its line to `mix!`. The default search then uses it,
//! and the tests compare it with brute force.

use crate::{
    Conflicts, Event, PerThread, Place, Point, PointKind, Resource, Rng, ThreadId, ThreadSet,
    Threads,
};
use rand::RngExt;

macro_rules! mix {
    ($($module:ident::$strategy:ident,)*) => {
        $(pub(crate) mod $module;)*

        /// Makes each of the strategies that the default search takes turns with. Every one has bugs
        /// that it finds far sooner than the others.
        pub const MIX: &[fn() -> Box<dyn Strategy>] = &[$(|| Box::<$module::$strategy>::default()),*];
    };
}

mix! {
    partial_order::PartialOrder,
    pct::Pct,
    random_walk::RandomWalk,
    reads_from::ReadsFrom,
    slow_thread::SlowThread,
    uniform::Uniform,
}

/// One way to schedule. It lives from one execution to the next, and so may learn.
pub trait Strategy: Send {
    /// An execution begins.
    fn begin(&mut self, hints: Hints, rng: &mut Rng);

    /// Whether it knows of something that no execution of this program has tried. The mix then favours it.
    fn has_plan(&self, _conflicts: &Conflicts) -> bool {
        false
    }

    /// Just after [`begin`](Self::begin), a random strategy may look at what all earlier executions have shown.
    fn plan(&mut self, _conflicts: &mut Conflicts, _rng: &mut Rng) {}

    /// Whether a random strategy wants to be offered [`State::timer`], even with only one thread to pick from.
    fn picks_timers(&self) -> bool {
        false
    }

    /// Says who runs: one of [`State::enabled`], or [`State::timer`]. A random strategy is asked only
    /// where that may matter. Any other must be ready to answer with [`State::default_pick`].
    fn pick(&mut self, state: &State<'_>, rng: &mut Rng) -> ThreadId;

    /// Picks a number below [`Choice::options`].
    fn choose(&mut self, choice: Choice, rng: &mut Rng) -> u32 {
        rng.random_range(0..choice.options)
    }

    /// Hears what a thread has done.
    fn observe(&mut self, _event: &Event) {}

    /// Hears how the execution ended, and a hash that is the same for equivalent executions.
    fn end(&mut self, _ending: Ending, _fingerprint: u64) {}

    /// Which of the optional points it wants in this execution. They are slow.
    fn interests(&self) -> Interests {
        Interests::default()
    }
}

/// What a random strategy may go by when it plans an execution.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// About how many picks will be asked for.
    pub expected_picks: u32,
    /// How freely to preempt, from zero for as little as makes sense. It is below [`Self::INTENSITIES`].
    pub intensity: u32,
}

impl Hints {
    /// How many intensities there are.
    pub const INTENSITIES: u32 = 4;
}

/// The kinds of point that are offered only if they are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interests {
    /// [`PointKind::Plain`], with its events.
    pub plain: bool,
    /// [`PointKind::After`].
    pub after: bool,
}

/// How a phase or an execution ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every job returned.
    Finished,
    /// Every busy thread waits, and nothing will wake it.
    Blocked,
    /// Threads kept repeating themselves under fair scheduling.
    Livelock,
    /// Real time ran out.
    Timeout,
}

/// A question to which the answer is a number: which waiter wakes, which store a load sees, or for how
/// long a task is put off.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// Where it comes up.
    pub place: Place,
    /// How many answers there are.
    pub options: u32,
    /// Whether it is about weak memory, where the answer zero is what a strong machine does.
    pub is_weak: bool,
    /// Whether the last answer makes a weak exchange fail for no reason, which is slow.
    pub ends_in_failure: bool,
    /// Whether it is about putting a task off: not at all for zero, and longer for each higher answer.
    pub is_delay: bool,
}

impl Choice {
    /// A choice among answers that are all alike.
    pub fn among(options: u32, place: Place) -> Self {
        Self { place, options, is_weak: false, ends_in_failure: false, is_delay: false }
    }
}

/// What a strategy sees when it picks.
#[derive(Clone, Copy)]
pub struct State<'a> {
    /// Where the thread that ran last is.
    pub point: &'a Point,
    /// The threads that may be picked.
    pub enabled: &'a ThreadSet,
    /// A blocked thread that may be picked too, whose wait then times out.
    pub timer: Option<ThreadId>,
    /// All that is known of who waits.
    pub threads: &'a Threads,
    pub(crate) points: &'a PerThread<Point>,
}

impl State<'_> {
    /// The thread that ran last, if to pick another would be a preemption.
    #[inline(always)]
    pub fn current(&self) -> Option<ThreadId> {
        let thread = self.point.place.thread;
        let goes_on = self.enabled.contains(thread) && !matches!(self.point.kind, PointKind::Spin);
        if goes_on { Some(thread) } else { None }
    }

    /// The enabled threads, but for the one that ran last.
    #[inline(always)]
    pub fn others(&self) -> ThreadSet {
        self.enabled.without(self.point.place.thread)
    }

    /// Whether there is more than one thread to pick from.
    #[inline(always)]
    pub fn has_choice(&self) -> bool {
        self.enabled.has_several() || (self.timer.is_some() && !self.enabled.is_empty())
    }

    /// What a thread is about to do.
    #[inline(always)]
    pub fn next_of(&self, thread: ThreadId) -> &Point {
        if thread == self.point.place.thread { self.point } else { &self.points[thread] }
    }

    /// Who runs if nothing is preempted. Going round in order is fair to all when several spin, and
    /// a thread that spins alone may be waiting for one that sleeps. With nobody, it is the controller.
    #[inline]
    pub fn default_pick(&self) -> ThreadId {
        let last = self.point.place.thread;
        let other = || self.enabled.next_after(last).filter(|&next| next != last);
        if let Some(next) = self.current().or_else(other) {
            return next;
        }
        let sleeper = self.timer.filter(|&timer| self.threads.awaited_by(timer) == Resource::Clock);
        if self.enabled.contains(last) { sleeper.unwrap_or(last) } else { ThreadId::CONTROLLER }
    }
}
