//! Calls on descriptors, paths and processes.

use super::visit::Visit;
use super::waiting;
use crate::context::Turn;
use crate::io_waits;
use crate::outcome::Recorded;
use crate::state::RunState;
use crate::switched_off::HookGroup;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;
use threadcheck_platform::{
    IoCall, IoHooks, IoOutcome, IoSubject, IoWait, KernelObjects, SystemClock, TimeLimit,
};
use threadcheck_scheduler::{Action, PointKind, Resource};

fn resource_of(call: &IoCall<'_>) -> Resource {
    match call.subject {
        IoSubject::Path(path) => {
            Resource::Path(BuildHasherDefault::<DefaultHasher>::new().hash_one(path))
        }
        IoSubject::Channel(_) | IoSubject::Events | IoSubject::Process => Resource::Kernel,
    }
}

fn record(turn: &mut Turn<'_>, call: &IoCall<'_>, details: &dyn Fn() -> String) {
    if turn.state.is_recording() {
        let text = format!("{} {}", call.name, details()).trim_end().to_owned();
        let carries_data = !matches!(call.subject, IoSubject::Events);
        turn.state.recorder.push(
            turn.me.place(),
            Recorded::Io { text, carries_data },
            turn.me.own.stack.get(),
        );
    }
}

impl IoHooks for Visit {
    fn reach_io(&self, call: &IoCall<'_>) -> bool {
        HookGroup::Waits.is_on() && waiting::reach(self, resource_of(call), call.writes).is_some()
    }

    fn await_io(&self, _call: &IoCall<'_>, wait: &IoWait<'_>, deadline: Option<Duration>) {
        let Some(mut turn) = self.turn() else { return };
        let deadline =
            deadline.and_then(|it| turn.state.deadline(TimeLimit::At(SystemClock::Monotonic, it)));
        turn.state.note_any_peer();
        turn.emit(Action::Wait, Resource::Kernel, self.site(0));
        let RunState { io_waits, scheduler, .. } = &mut *turn.state;
        // SAFETY: the wait outlives this call, which does not return while the thread is blocked.
        unsafe { io_waits.wait(&mut scheduler.threads, self.me().id(), wait, deadline) };
        waiting::stay_blocked(turn);
    }

    fn finish_io(&self, call: &IoCall<'_>, outcome: IoOutcome, describe: &dyn Fn() -> String) {
        let Some(mut turn) = self.turn() else { return };
        let (has_done_nothing, site) = (outcome == IoOutcome::Nothing, self.site(0));
        turn.state.note_any_peer();
        turn.emit(
            Action::Io { wrote: call.writes && !has_done_nothing, has_done_nothing },
            resource_of(call),
            site,
        );
        record(&mut turn, call, describe);
        let threads = &turn.state.scheduler.threads;
        let woken = match outcome {
            IoOutcome::Nothing => Default::default(),
            IoOutcome::Done => turn.state.io_waits.ready(threads),
            // Each works out its deadline anew.
            IoOutcome::TimerSet => io_waits::waiters(threads),
        };
        turn.state.unblock(&woken);
        let turn = turn.give_way_if_spinning();
        if let Some(mut turn) =
            turn.and_then(|turn| turn.offer(&self.point(PointKind::After, site)))
        {
            turn.state.model.leave_kernel(self.me().id());
        }
    }

    fn deadline(&self, limit: TimeLimit) -> Option<Duration> {
        self.turn()?.state.deadline(limit)
    }

    fn with_objects<T>(&self, work: impl FnOnce(&mut KernelObjects, Duration) -> T) -> Option<T> {
        let state = &mut *self.turn()?.state;
        let now = state.clock.start(&mut state.scheduler.threads);
        Some(work(&mut state.objects, now))
    }
}
