//! Threads that user code starts, which are scheduled like the pooled ones.

use super::visit::{self, UserCode, Visit};
use super::waiting;
use crate::carrier;
use crate::context::{ThreadContext, Turn};
use crate::handles::ReusableThread;
use crate::switched_off::HookGroup;
use rand::Rng as _;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use threadcheck_platform::{self as platform, Afterlife, OsThread, ThreadHooks, ThreadRequest};
use threadcheck_scheduler::{Action, Point, PointKind, Resource, ThreadId};

/// An OS thread that runs spawned threads.
pub(crate) struct Child {
    context: ThreadContext,
    reusable: Option<Arc<ReusableThread>>,
}

impl ThreadHooks for Visit {
    type Child = Child;

    fn spawn(
        &self,
        request: ThreadRequest,
        create: impl FnOnce(Option<Child>) -> Option<usize>,
    ) -> Option<usize> {
        let Some(mut turn) = waiting::reach(self, Resource::None, false) else {
            return create(None);
        };
        let Some(child) = admit(&mut turn) else {
            drop(turn);
            return create(None);
        };
        let own = &self.me().own;
        let (handle, reusable) =
            match request.reusable_stack.and_then(|it| turn.state.handles.take_spare(it)) {
                Some(spare) => {
                    spare.assign(request, child, own.label.get());
                    turn.state.carriers.insert(child, &spare.fiber);
                    (*spare.handle.get().expect("it has run before"), Some(spare))
                }
                None => {
                    let new = new_child(turn, child, request);
                    let reusable = new.reusable.clone();
                    let handle = create(Some(new));
                    reusable.iter().zip(handle).for_each(|(it, handle)| _ = it.handle.set(handle));
                    turn = match self.turn() {
                        Some(turn) => turn,
                        None => return handle,
                    };
                    turn.state.heartbeat.is_in_own_system_call = false;
                    let Some(handle) = handle else {
                        turn.state.remove(child);
                        return None;
                    };
                    (handle, reusable)
                }
            };
        turn.state.handles.add(child, handle, reusable);
        turn.state.scheduler.threads.enable(child);
        turn.emit(Action::Spawn, Resource::Thread(child), self.site(0));
        own.unreported_steps.set(0);
        own.watches_plain.set(turn.state.wants_plain_accesses());
        // A scoped thread may borrow from any frame that exists now.
        own.private_below.set(own.private_below.get().min(platform::stack_position()));
        turn.offer(&self.point(PointKind::System, self.site(0)));
        Some(handle)
    }

    unsafe fn start(Child { context: me, .. }: &Child) {
        // SAFETY: the caller's promise. By `finish`, the thread's frames are gone.
        unsafe { visit::join(me) };
        if let Some(mut turn) = me.take_turn() {
            turn.begin_work(me.own.label.get());
        }
    }

    fn enter_user_code() {
        // The thread is in user code until it finishes.
        std::mem::forget(UserCode::enter());
    }

    unsafe fn finish(Child { context: me, reusable }: &Child) -> Afterlife {
        let end = || Afterlife::End {
            is_joinable: reusable.as_ref().is_none_or(|it| it.is_joinable.load(Ordering::SeqCst)),
        };
        visit::leave();
        let Some(mut turn) = me.take_turn() else {
            me.shared.leaked.fetch_sub(1, Ordering::Relaxed);
            return end();
        };
        turn.end_work();
        turn.state.handles.note_end(me.id(), reusable.as_ref());
        turn.state.wake_joiners(me.id());
        let next = turn.pick(&Point {
            place: me.place().at_exit(),
            kind: PointKind::Exit,
            ..Point::default()
        });
        let (Turn { mut state, .. }, mut next) = (turn, Some(next));
        state.threads.running = next.expect("it was just set");
        let Some(reusable) = reusable else {
            // SAFETY: the scheduler knows only of threads that wait for the turn.
            unsafe { carrier::hand_over(state, next) };
            return end();
        };
        loop {
            // SAFETY: as above.
            state = unsafe { me.suspend(state, next.take()) };
            if let Some((request, id, label)) = reusable.take_assignment() {
                me.become_new_thread(id, label);
                return Afterlife::Run(request);
            }
            if me.departure().is_some() {
                me.return_to_owner(state);
                return end();
            }
        }
    }

    fn join<T>(&self, handle: usize, join: impl FnOnce() -> T) -> Option<T> {
        let is_ours = match await_end(self, handle) {
            Some(mut turn) => {
                if turn.state.handles.claim(handle) {
                    return None;
                }
                turn.state.heartbeat.is_in_own_system_call = true;
                true
            }
            None => false,
        };
        let result = join();
        if let Some(mut turn) = self.turn() {
            turn.state.heartbeat.is_in_own_system_call = false;
            if !is_ours {
                turn.state.model.catch_up(self.me().id());
            }
        }
        Some(result)
    }

    fn detach(&self, handle: usize) -> bool {
        self.turn().is_some_and(|mut turn| turn.state.handles.claim(handle))
    }

    fn note_name(name: &CStr) {
        if let Some(visit) = Visit::from_anywhere()
            && visit.me().shared.is_recording.load(Ordering::Relaxed)
        {
            let name = name.to_string_lossy().into_owned();
            visit.me().lock().recorder.thread_names.push((visit.me().id(), name));
        }
    }

    fn is_carried() -> bool {
        visit::managed().is_some_and(|me| me.fiber.is_willing() && me.departure().is_none())
    }

    fn stay_on_own_thread() {
        if let Some(me) = visit::managed().filter(|me| me.fiber.is_willing()) {
            me.fiber.refuse_loans();
            me.return_to_owner(me.lock());
        }
    }

    fn owner(&self) -> OsThread {
        self.me().fiber.owner()
    }

    fn processor(&self) -> usize {
        self.me().id().index() % platform::cores()
    }

    fn fill_randomly(&self, buffer: &mut [MaybeUninit<u8>]) -> bool {
        let Some(mut turn) = self.turn() else { return false };
        buffer.fill_with(|| MaybeUninit::new((turn.state.rng.next_u64() >> 56) as u8));
        true
    }
}

/// An id for a new thread, unless it must run freely.
fn admit(Turn { state, .. }: &mut Turn<'_>) -> Option<ThreadId> {
    let runs_freely = state.is_parallel || !HookGroup::Threads.is_on();
    let id = if runs_freely { None } else { state.threads.add_spawned() };
    if id.is_none() {
        state.note_outside_help();
    }
    id
}

fn new_child(Turn { me, mut state }: Turn<'_>, id: ThreadId, request: ThreadRequest) -> Child {
    state.heartbeat.is_in_own_system_call = true;
    let is_willing = state.carriers.are_borrowing && request.reusable_stack.is_some();
    let fiber = state.carriers.add(id, is_willing);
    let reusable = request.reusable_stack.map(|size| ReusableThread::new(Arc::clone(&fiber), size));
    // SAFETY: the platform gives it to the new thread, or drops it.
    let context = unsafe { ThreadContext::new(id, &me.shared, fiber) };
    context.own.label.set(me.own.label.get());
    Child { context, reusable }
}

/// Waits until a managed thread has nothing left to do but exit.
fn await_end(visit: &Visit, handle: usize) -> Option<Turn<'_>> {
    let mut turn = waiting::reach(visit, Resource::None, false)?;
    let (child, has_ended) =
        turn.state.handles.find(handle).filter(|it| it.0 != visit.me().id())?;
    let (resource, site) = (Resource::Thread(child), visit.site(0));
    turn.emit(Action::Join, resource, site);
    if has_ended {
        turn.emit(Action::Resume { has_timed_out: false }, resource, site);
        return Some(turn);
    }
    turn.state.scheduler.threads.block(visit.me().id(), resource, None);
    // The child may have left the runtime instead.
    waiting::stay_blocked(turn)
        .map(|it| it.0)
        .filter(|turn| turn.state.handles.find(handle).is_some())
}
