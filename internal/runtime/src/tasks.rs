//! The tasks of async runtimes, as far as their polls show them.
//!
//! An executor's queue is its own. But any executor must allow for a task that yields at once, so a
//! poll may be *put off* in that way, and the task then comes again behind the others. With enough of
//! that, tasks run in any order.

use crate::outcome::WaitingTask;
use crate::source::StackId;
use std::sync::{Mutex, PoisonError};
use threadcheck_platform::TaskKind;
use threadcheck_scheduler::{Choice, Place, Table, ThreadId, ThreadSet};

/// How often in a row a task is put off, for each answer to a choice. The last outlasts the batch that
/// an executor runs before it looks at its root future again.
const DELAYS: [u32; 5] = [0, 1, 3, 16, 256];
/// Past so many in an execution none is chosen, since they hold up the clock.
const MOST_PUT_OFFS: u32 = 2_000;
/// So many of a task's last steps are kept, to tell where it waits.
const RECENT_STACKS: usize = 32;

/// The runtimes in this program that call no hook.
static UNHOOKED: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

pub(crate) fn note_unhooked(name: &'static str) {
    UNHOOKED.lock().unwrap_or_else(PoisonError::into_inner).push(name);
}

/// The async runtimes in this program, with their versions, whose polls cannot be seen or put off.
pub fn unhooked_runtimes() -> Vec<&'static str> {
    UNHOOKED.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

struct Task {
    /// Tasks are numbered from 1, as they first come up.
    number: u32,
    name: &'static str,
    kind: TaskKind,
    polls: u32,
    /// How often it is still to be put off, once that has been chosen for its next poll.
    delay: Option<u32>,
    thread: ThreadId,
    /// While it is polled, the task within whose poll that happens.
    outer: Option<Option<usize>>,
    /// Where it was last polled from, and where it took its last steps.
    base: Option<StackId>,
    recent_stacks: Vec<StackId>,
}

impl Task {
    fn is_root(&self) -> bool {
        matches!(self.kind, TaskKind::RootAmongTasks | TaskKind::RootAlone)
    }
}

/// Those of one execution that have not ended, by their addresses.
#[derive(Default)]
pub(crate) struct Tasks {
    living: Table<usize, Task>,
    numbered: u32,
    /// How many have come up that are no root future.
    pub(crate) spawned: u32,
    put_offs: u32,
    /// The threads that have polled a task which others could have stolen.
    workers: ThreadSet,
    /// Whether a task has been put off that may have only one thread to run on.
    pub(crate) are_reordered: bool,
    pub(crate) had_choice: bool,
}

impl Tasks {
    #[inline(always)]
    pub(crate) fn begin_execution(&mut self) {
        if self.numbered > 0 {
            *self = Self::default();
        }
    }

    /// A task's turn has come. Gives its number, and whether it is put off.
    pub(crate) fn arrive(
        &mut self,
        (address, name, kind): (usize, &'static str, TaskKind),
        thread: ThreadId,
        may_reorder: bool,
        choose: impl FnOnce(Choice) -> u32,
    ) -> (u32, bool) {
        if kind == TaskKind::OnManyThreads {
            self.workers.insert(thread);
        }
        let is_open = match kind {
            TaskKind::OnOneThread => may_reorder,
            TaskKind::OnManyThreads => may_reorder || self.workers.has_several(),
            TaskKind::RootAmongTasks => may_reorder && self.living.values().any(|it| !it.is_root()),
            TaskKind::RootAlone => false,
        };
        let task = self.living.entry(address).or_insert_with(|| {
            self.numbered += 1;
            let (number, recent_stacks) = (self.numbered, Vec::new());
            let task = Task {
                number,
                name,
                kind,
                polls: 0,
                delay: None,
                thread,
                outer: None,
                base: None,
                recent_stacks,
            };
            self.spawned += u32::from(!task.is_root());
            task
        });
        if is_open && task.delay.is_none() && self.put_offs < MOST_PUT_OFFS {
            // It does not depend on the thread, or on what other tasks do.
            let place = Place {
                thread: ThreadId::CONTROLLER,
                label: task.number,
                steps: task.polls,
                points: 0,
            };
            let choice = Choice { is_delay: true, ..Choice::among(DELAYS.len() as u32, place) };
            (task.delay, self.had_choice) = (Some(DELAYS[choose(choice) as usize]), true);
        }
        task.delay = task.delay.and_then(|delay| delay.checked_sub(1));
        let is_put_off = task.delay.is_some();
        self.put_offs += u32::from(is_put_off);
        self.are_reordered |=
            is_put_off && !(kind == TaskKind::OnManyThreads && self.workers.has_several());
        (task.thread, task.polls) = (thread, task.polls + u32::from(!is_put_off));
        (task.number, is_put_off)
    }

    pub(crate) fn begin_poll(
        &mut self,
        address: usize,
        outer: Option<usize>,
        base: Option<StackId>,
    ) {
        self.living.entry(address).and_modify(|task| (task.outer, task.base) = (Some(outer), base));
    }

    /// Gives the task whose poll goes on.
    pub(crate) fn end_poll(&mut self, address: usize) -> Option<usize> {
        self.living.get_mut(&address)?.outer.take()?
    }

    /// The number of a task, unless it is a root future.
    pub(crate) fn number_of(&self, address: Option<usize>) -> Option<u32> {
        self.living.get(&address?).filter(|task| !task.is_root()).map(|task| task.number)
    }

    pub(crate) fn remove(&mut self, address: usize) {
        self.living.remove(&address);
    }

    pub(crate) fn note_stack(&mut self, address: usize, stack: StackId) {
        let Some(Task { recent_stacks, .. }) = self.living.get_mut(&address) else { return };
        recent_stacks.retain(|&recent| recent != stack);
        recent_stacks.insert(0, stack);
        recent_stacks.truncate(RECENT_STACKS);
    }

    /// Those whose last poll is over, the oldest first.
    pub(crate) fn waiting(&self) -> Vec<WaitingTask> {
        let waiting = self.living.values().filter(|task| task.outer.is_none() && task.polls > 0);
        let mut waiting = Vec::from_iter(waiting.map(|task| WaitingTask {
            number: task.number,
            name: task.name,
            root_of: task.is_root().then_some(task.thread),
            base: task.base,
            stacks: task.recent_stacks.clone(),
        }));
        waiting.sort_by_key(|task| task.number);
        waiting
    }
}
