//! The polls of tasks.

use super::visit::Visit;
use crate::context::Turn;
use crate::outcome::Recorded;
use crate::state::RunState;
use crate::tasks;
use rand::Rng as _;
use threadcheck_platform::{TaskHooks, TaskKind};
use threadcheck_scheduler::{Action, Resource, Site};

/// Tells the recorder whose the thread's next steps are.
fn attribute_steps(Turn { me, state }: &mut Turn<'_>, task: Option<usize>) {
    if state.plan.record {
        let number = state.tasks.number_of(task);
        state.recorder.tasks.insert(me.id(), number);
    }
}

impl TaskHooks for Visit {
    fn begin_poll(&self, task: usize, name: &'static str, kind: TaskKind) -> bool {
        let (me, Some(mut turn)) = (self.me(), self.scheduled_turn()) else { return false };
        let RunState { tasks, scheduler, plan, hurry, livelock, .. } = &mut *turn.state;
        let (number, is_put_off) =
            tasks.arrive((task, name, kind), me.id(), plan.reorders_tasks, |it| {
                scheduler.choose(it)
            });
        let is_root = matches!(kind, TaskKind::RootAmongTasks | TaskKind::RootAlone);
        if is_put_off {
            hurry.restart(scheduler.progress());
        } else {
            scheduler.note_polling(me.id(), true);
            tasks.begin_poll(task, me.own.task.replace(Some(task)), me.own.stack.get());
        }
        if is_root && !crate::is_spawned(me.id()) {
            livelock.note_stirring();
        }
        turn.emit(Action::Poll { is_put_off }, Resource::Task(number), Site::default());
        if kind != TaskKind::RootAlone && turn.state.is_recording() {
            let content = Recorded::Poll { task: number, address: task, name, is_root, is_put_off };
            attribute_steps(&mut turn, Some(task));
            turn.state.recorder.push(me.place(), content, None);
        }
        attribute_steps(&mut turn, me.own.task.get());
        is_put_off
    }

    fn end_poll(&self, task: usize, is_over: bool) {
        let Some(mut turn) = self.scheduled_turn() else { return };
        self.me().own.task.set(turn.state.tasks.end_poll(task));
        turn.state.scheduler.note_polling(self.me().id(), self.me().own.task.get().is_some());
        attribute_steps(&mut turn, self.me().own.task.get());
        if is_over {
            turn.state.tasks.remove(task);
        }
    }

    fn drop_task(&self, task: usize) {
        if let Some(mut turn) = self.scheduled_turn() {
            turn.state.tasks.remove(task);
        }
    }

    fn seed(&self) -> Option<u64> {
        Some(self.turn()?.state.rng.next_u64())
    }

    fn note_unhooked(name: &'static str) {
        tasks::note_unhooked(name);
    }
}
