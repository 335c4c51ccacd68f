//! Exhaustive search: one execution for each class of schedules that differ only in the order of
//! independent steps.
//!
//! This is dynamic partial-order reduction (Flanagan and Godefroid, POPL 2005). Threads switch at
//! *stops*. What a thread does from one stop to the next is a *transition*, and what it touches on
//! the way is its *footprint*. A [`Descent`] cuts one execution into transitions, and the [`Tree`]
//! finds the races between them, which say what other schedules must run.
//!
//! The papers assume that every shared access is known, and that a schedule always takes the same
//! path. Neither holds of real code. So every atomic operation and wait is a stop, and other points
//! become stops when an execution shows that they matter. The search then starts over, so its last
//! pass rests on no guess. It also starts over if a path changes, and gives up if that goes on.

mod descent;
mod footprint;
mod locations;
mod loops;
mod mutexes;
mod needs;
mod past;
mod plain;
mod transition;
mod tree;

use crate::{
    Action, ByteRange, Choice, Ending, Event, Hints, Interests, PointKind, Rng, State, Strategy,
    ThreadId, ThreadProgress, ThreadSet, Variation,
};
use descent::Descent;
use tree::Tree;

/// What the program's build shows of it.
#[derive(Clone, Copy, Debug)]
pub struct Probes {
    /// Whether atomic operations and plain accesses are points and events.
    pub sees_atomics: bool,
    /// The sizes of the words that std's precompiled code may change with no event, smallest first.
    pub futex_sizes: &'static [usize],
    /// Reads a futex that may be gone by now, given the value that it most likely has.
    pub read_futex: fn(ByteRange, u64) -> Option<u64>,
    /// Hashes the call stack of the running thread.
    pub hash_call_stack: fn() -> Option<u64>,
}

/// A build that shows nothing.
impl Default for Probes {
    fn default() -> Self {
        Self {
            sees_atomics: false,
            futex_sizes: &[size_of::<u32>()],
            read_futex: |_, _| None,
            hash_call_stack: || None,
        }
    }
}

impl Probes {
    fn is_futex(&self, range: ByteRange) -> bool {
        self.futex_sizes.contains(&range.size)
    }

    /// The largest futex that could be at an address.
    fn futex_at(&self, address: usize) -> ByteRange {
        let size = self.futex_sizes.iter().rfind(|&&size| address.is_multiple_of(size));
        ByteRange { address, size: *size.unwrap_or(&self.futex_sizes[0]) }
    }
}

/// Which schedules a search must run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Only those with at most so many preemptions.
    pub preemptions: Option<u32>,
    /// Whether it matters which calls return before others begin.
    pub real_time: bool,
    /// Whether to leave out schedules that are equivalent to others. Without instrumentation, no
    /// two are known to be.
    pub reduces: bool,
    /// Whether threads switch at allocations, where atomics are not seen.
    pub stops_at_allocations: bool,
    /// Whether it may be a fault that a call has to wait for a lock.
    pub minds_waiting: bool,
    /// Whether the orderings of atomic operations mean something.
    pub minds_orderings: bool,
    /// Whether loads may be stale.
    pub is_weak: bool,
}

impl Reach {
    /// All schedules of a program with no special needs.
    pub const ALL: Self = Self {
        preemptions: None,
        real_time: true,
        reduces: true,
        stops_at_allocations: true,
        minds_waiting: false,
        minds_orderings: false,
        is_weak: false,
    };

    /// Whether a thread is held back from one of std's mutexes while that is taken.
    fn trusts_mutexes(self) -> bool {
        self.reduces && !self.minds_waiting
    }
}

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// It ran every schedule within its reach, with these caveats.
    Complete(Caveats),
    /// The same schedule kept taking different paths.
    HiddenState,
    /// A thread waited in a way that hooks cannot see, or an outside thread took part.
    Uncontrolled,
    /// Threads took thousands of steps side by side in which no call ended.
    TooLong,
}

/// Where a complete search made an endless tree of schedules finite, or had to start over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caveats {
    /// A loop that kept finding the same values was not interrupted in every round.
    pub loops: bool,
    /// After two timeouts in a call, its deadlines passed only when no thread could run.
    pub timeouts: bool,
    /// How often a path changed, as when a static is set up on first use, before it stayed put.
    pub false_starts: u32,
    /// Each execution had new threads, since thread-locals kept changing its path.
    pub fresh_threads: bool,
}

/// A search, from one execution to the next.
#[derive(Default)]
pub struct Exhaustive {
    reach: Reach,
    descent: Descent,
    /// Whether it still picks in this execution. If not, the rest is not preempted.
    is_in_charge: bool,
    /// Whether only spawned threads are left.
    is_draining: bool,
    /// The steps that threads have taken side by side since a call last ended.
    steps: u64,
    /// Why this execution cannot count.
    flaw: Option<Completeness>,
    /// Whether executions must start on new threads. It is slow, and lasts from search to search.
    pub needs_fresh_threads: bool,
    false_starts: u32,
    stalls: u32,
}

impl Exhaustive {
    /// Reusing addresses would make every allocation conflict with every other. And the less a replay
    /// is inclined to leave a loop, the fewer decisions must keep it there.
    pub(crate) const VARIATION: Variation = Variation {
        reuses_addresses: false,
        spin_limit: 256,
        sees_panic_count: false,
        waits_for_work: false,
        tries_weak_memory: false,
    };
    const FALSE_STARTS_ON_OLD_THREADS: u32 = 2;
    const MOST_STALLS: u32 = 4;
    const MOST_FALSE_STARTS: u32 = 4;

    pub(crate) fn new(probes: Probes) -> Self {
        Self { descent: Descent::new(probes), ..Self::default() }
    }

    /// Starts the search of one program. Execute that and call [`advance`](Self::advance), in turn.
    /// Executions under other strategies may come in between.
    pub fn begin_search(&mut self, reach: Reach) {
        (self.reach, self.false_starts, self.stalls) = (reach, 0, 0);
        self.start_over();
    }

    fn start_over(&mut self) {
        self.descent.tree = Tree::new(self.reach.preemptions);
        self.descent.caveats = Caveats::default();
    }

    /// Picks the schedule of the next execution. If none is left, says what was covered.
    pub fn advance(&mut self) -> Option<Completeness> {
        let (flaw, has_learnt) = (self.flaw.take(), self.descent.needs.adopt_pending());
        match flaw {
            _ if has_learnt => self.start_over(),
            Some(Completeness::TooLong) => return flaw,
            // On a busy machine, the watchdog may have taken a slow thread for a stalled one.
            Some(Completeness::Uncontrolled) if self.stalls == Self::MOST_STALLS => return flaw,
            Some(Completeness::Uncontrolled) => {
                self.stalls += 1;
                self.start_over();
            }
            Some(_) if self.false_starts == Self::MOST_FALSE_STARTS => return flaw,
            Some(_) => {
                self.false_starts += 1;
                self.needs_fresh_threads |= self.false_starts > Self::FALSE_STARTS_ON_OLD_THREADS;
                self.start_over();
            }
            None if self.descent.tree.advance() => {}
            None => {
                let (false_starts, fresh_threads) = (self.false_starts, self.needs_fresh_threads);
                let caveats = Caveats { false_starts, fresh_threads, ..self.descent.caveats };
                return Some(Completeness::Complete(caveats));
            }
        }
        None
    }

    /// Lets the rest of the execution take its course.
    fn stand_back(&mut self, flaw: Option<Completeness>) {
        let left_out = self.is_in_charge && !self.descent.tree.has_kept_to_path();
        self.flaw = self.flaw.or(flaw).or(left_out.then_some(Completeness::HiddenState));
        self.is_in_charge = false;
    }

    /// Puts a question to the descent, and stands back if that has no answer.
    fn ask<T>(&mut self, question: impl FnOnce(&mut Descent) -> Option<T>) -> Option<T> {
        let answer = if self.is_in_charge { question(&mut self.descent) } else { None };
        if answer.is_none() {
            self.stand_back(None);
        }
        answer
    }
}

impl Strategy for Exhaustive {
    fn begin(&mut self, _hints: Hints, _rng: &mut Rng) {
        (self.is_in_charge, self.flaw) = (true, None);
        self.descent.begin(self.reach);
    }

    fn pick(&mut self, state: &State<'_>, _rng: &mut Rng) -> ThreadId {
        let is_step = !matches!(state.point.kind, PointKind::Plain | PointKind::After);
        self.steps += u64::from(is_step && !self.descent.is_alone);
        if self.steps > ThreadProgress::LONG_CALL && self.is_in_charge {
            // A background thread that never ends takes nothing away from the calls, which have.
            self.stand_back((!self.is_draining).then_some(Completeness::TooLong));
        }
        self.ask(|descent| descent.pick(state)).unwrap_or_else(|| state.default_pick())
    }

    fn choose(&mut self, choice: Choice, _rng: &mut Rng) -> u32 {
        self.ask(|descent| descent.choose(choice.options)).unwrap_or(0)
    }

    fn observe(&mut self, event: &Event) {
        match event.action {
            Action::Stall | Action::OutsideHelp => {
                (self.flaw, self.is_in_charge) = (Some(Completeness::Uncontrolled), false);
            }
            Action::CarryOver => self.stand_back(Some(Completeness::HiddenState)),
            Action::StartPhase { threads, .. } => {
                (self.steps, self.is_draining) = (0, ThreadSet::from(threads).is_empty())
            }
            Action::Return | Action::Exit => self.steps = 0,
            _ => {}
        }
        if self.is_in_charge {
            self.descent.observe(event);
        }
    }

    fn end(&mut self, ending: Ending, _fingerprint: u64) {
        let was_cut_short = matches!(ending, Ending::Livelock | Ending::Timeout);
        self.stand_back(was_cut_short.then_some(Completeness::TooLong));
    }

    fn interests(&self) -> Interests {
        Interests { plain: true, after: true }
    }
}
