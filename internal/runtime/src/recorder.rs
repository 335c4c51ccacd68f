//! Writes down the events of the one execution that is shown to the user.
//!
//! It never stops because an execution is long. When it has too many steps, it thins out the older
//! ones, and keeps those next to a switch of threads, which is where a race shows.

use crate::outcome::{HeapMisuse, Recorded, RecordedStep};
use crate::source::StackId;
use std::collections::BTreeMap;
use threadcheck_platform as platform;
use threadcheck_scheduler::{
    Action, ByteRange, Event, Place, Resource, Schedule, ThreadId, ThreadSet,
};

const MOST_STEPS: usize = 1 << 17;
/// So many steps on either side of a switch outlast thinning.
const AROUND_A_SWITCH: usize = 32;

/// Counts the steps that were recorded in an execution, including those that have since been dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StepNumber(u32);

struct NumberedStep {
    number: StepNumber,
    missed: Option<StepNumber>,
    step: RecordedStep,
}

#[derive(Default)]
pub(crate) struct StepRecorder {
    steps: Vec<NumberedStep>,
    count: u32,
    /// So many steps keep their index, since a finding refers to them.
    kept: usize,
    /// The threads that were preempted since their last step.
    preempted: ThreadSet,
    /// The step of the last event, unless that was left out.
    pub(crate) last: Option<StepNumber>,
    /// The memory of the last step, if that is a write whose value has yet to be read back.
    unseen_write: Option<ByteRange>,
    /// Where the schedule's windows start, but for those that have been passed.
    windows: Vec<Place>,
    /// The task that each thread is polling.
    pub(crate) tasks: BTreeMap<ThreadId, Option<u32>>,
    pub(crate) thread_names: Vec<(ThreadId, String)>,
}

/// Called just before each preemption of a recorded execution, for a debugger to stop at.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn threadcheck_preemption() {
    // Without a body of its own, it would be merged with every other empty function.
    std::hint::black_box(threadcheck_preemption as extern "C" fn());
}

impl StepRecorder {
    /// A recorder for an execution whose schedule begins like this.
    pub(crate) fn new(schedule: &Schedule) -> Self {
        let windows = schedule.decisions.iter().filter(|it| it.is_window_start());
        Self { windows: windows.map(|it| it.place).collect(), ..Self::default() }
    }

    pub(crate) fn note_preemption(&mut self, place: Place) {
        // A trace shows a preemption after the thread's last step. One that was spawned or kept may have none.
        if !self.steps.iter().rev().any(|it| it.step.thread == place.thread) {
            let (action, resource) = (Action::Call, Resource::None);
            self.push(place, Recorded::Event { action, resource, value: None }, None);
        }
        self.preempted.insert(place.thread);
        threadcheck_preemption();
    }

    /// Leaves out an event.
    pub(crate) fn skip(&mut self) {
        self.last = None;
    }

    pub(crate) fn observe(&mut self, event: &Event, stack: Option<StackId>) {
        let Event { action, resource, .. } = *event;
        let (mut value, mut unseen_write) = (None, None);
        match (action, resource) {
            (Action::StartPhase { .. } | Action::Return | Action::Exit | Action::Compute, _)
            | (Action::Stall | Action::OutsideHelp | Action::CarryOver | Action::ReadClock, _)
            // Their hooks have more to say.
            | (Action::Io { .. } | Action::Poll { .. }, _)
            | (Action::Resume { has_timed_out: false }, _)
            | (Action::Resume { .. }, Resource::Clock) => return,
            (Action::Plain { writes: true } | Action::VolatileWrite, Resource::Memory(span)) => {
                unseen_write = Some(span);
            }
            (Action::Plain { .. } | Action::VolatileRead { .. }, Resource::Memory(span)) => {
                value = platform::peek(span.address, span.size);
            }
            _ => {}
        }
        self.push(event.place, Recorded::Event { action, resource, value }, stack);
        self.unseen_write = unseen_write;
    }

    pub(crate) fn push(&mut self, place: Place, content: Recorded, stack: Option<StackId>) {
        self.read_back_last_write();
        if self.steps.len() >= self.kept + MOST_STEPS {
            self.thin_out();
        }
        let (Place { thread, label, .. }, number) = (place, StepNumber(self.count));
        let preempted = self.preempted.remove(thread);
        let task = self.tasks.get(&thread).copied().flatten();
        let opens_window = self.windows.extract_if(.., |it| place.has_reached(*it)).count() > 0;
        let missed = None;
        let step =
            RecordedStep { thread, label, task, content, stack, preempted, opens_window, missed };
        self.steps.push(NumberedStep { number, missed: None, step });
        (self.count, self.last) = (self.count.saturating_add(1), Some(number));
    }

    /// The hook of a plain write comes before it, so its value is read at the next hook.
    #[inline(always)]
    pub(crate) fn read_back_last_write(&mut self) {
        if let Some(span) = self.unseen_write.take()
            && let Some(Recorded::Event { value, .. }) =
                self.steps.last_mut().map(|it| &mut it.step.content)
        {
            *value = platform::peek(span.address, span.size);
        }
    }

    /// Keeps the newest quarter of the steps, and up to as many older ones that are next to a switch.
    #[cold]
    fn thin_out(&mut self) {
        let newest = self.steps.split_off(self.steps.len() - MOST_STEPS / 4);
        let older = self.steps.split_off(self.kept);
        let is_switch = |&at: &usize| at == 0 || older[at].step.thread != older[at - 1].step.thread;
        let mut is_wanted = vec![false; older.len()];
        for switch in (0..older.len()).filter(is_switch) {
            let end = older.len().min(switch + AROUND_A_SWITCH);
            is_wanted[switch.saturating_sub(AROUND_A_SWITCH)..end].fill(true);
        }
        let newest_first = is_wanted.iter_mut().rev().filter(|it| **it);
        newest_first.skip(MOST_STEPS / 4).for_each(|it| *it = false);
        let mut follows_gap = false;
        for (mut old, is_wanted) in older.into_iter().zip(is_wanted) {
            if !is_wanted {
                old.step.content = Recorded::Note("(steps are left out here)".to_owned());
                (old.step.stack, old.missed) = (None, None);
            }
            if is_wanted || !follows_gap {
                self.steps.push(old);
            }
            follows_gap = !is_wanted;
        }
        self.steps.extend(newest);
    }

    /// Notes that the last event did not see the store of this step.
    pub(crate) fn note_missed(&mut self, missed: Option<StepNumber>) {
        if let Some(last) = self.steps.last_mut().filter(|_| self.last.is_some()) {
            last.missed = missed;
        }
    }

    /// The index that a step has, and from now on keeps.
    pub(crate) fn pin(&mut self, number: Option<StepNumber>) -> Option<usize> {
        self.kept = self.steps.len();
        self.index_of(number?)
    }

    fn index_of(&self, number: StepNumber) -> Option<usize> {
        self.steps.binary_search_by_key(&number, |it| it.number).ok()
    }

    /// Pins the last step of a thread.
    pub(crate) fn pin_last_of(&mut self, thread: ThreadId) -> Option<usize> {
        self.pin(self.steps.iter().rfind(|it| it.step.thread == thread).map(|it| it.number))
    }

    /// Describes the last event, which used `address` within a freed block.
    pub(crate) fn misuse(&mut self, place: Place, address: usize, block: ByteRange) -> HeapMisuse {
        let access = self.pin(self.last);
        let last_before = |end: Option<usize>, wanted: Action| {
            self.steps[..end?].iter().rposition(|it| {
                matches!(it.step.content, Recorded::Event { action, resource, .. }
                    if action == wanted && resource.address() == Some(block.address))
            })
        };
        let free = last_before(access, Action::Free);
        let allocation = last_before(free, Action::Allocate);
        HeapMisuse { thread: place.thread, label: place.label, address, allocation, free, access }
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = RecordedStep> {
        self.steps.iter().map(|it| RecordedStep {
            missed: it.missed.and_then(|missed| self.index_of(missed)),
            ..it.step.clone()
        })
    }
}
