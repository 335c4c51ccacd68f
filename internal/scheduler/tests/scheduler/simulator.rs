//! Drives a [`Scheduler`] as the runtime does, with a future in place of each thread.
//!
//! Each method of [`Thread`] makes the same calls, in the same order, as the runtime's hook for
//! that step. The mutex is std's: its fast paths have events, and its slow paths are precompiled.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use threadcheck_scheduler::*;

/// Variables have 32 bits, so that two share a word and each can be a futex.
const VARIABLES: usize = 32;
const VARIABLE_SIZE: usize = 4;
const FIRST_SPAWNED: usize = 16;
/// So many fruitless repeats are taken for a livelock.
const LIVELOCK: u64 = 3 * ThreadProgress::LONG_CALL;
/// So many steps in one call are taken for a timeout.
const TIMEOUT: u64 = 1_000_000;

// The scheduler reads these through plain functions.
thread_local! {
    static MEMORY: RefCell<[u64; VARIABLES]> = const { RefCell::new([0; VARIABLES]) };
    static CALL_STACK: Cell<u64> = const { Cell::new(0) };
}

/// The variable at an address, wherever the execution has put its memory.
pub(crate) fn variable_at(address: usize) -> usize {
    address / VARIABLE_SIZE % VARIABLES
}

pub(crate) const INSTRUMENTED: Probes = Probes {
    sees_atomics: true,
    futex_sizes: &[size_of::<u32>()],
    read_futex: |word, _| Some(MEMORY.with_borrow(|memory| memory[variable_at(word.address)])),
    hash_call_stack: || Some(CALL_STACK.get()),
};

pub(crate) const UNINSTRUMENTED: Probes = Probes { sees_atomics: false, ..INSTRUMENTED };

type Task = Pin<Box<dyn Future<Output = ()>>>;

/// The code of a program. Every thread runs the same body, and knows its own number.
pub(crate) struct Code {
    /// How many threads each phase has. They are numbered from the first phase on.
    phases: Vec<usize>,
    body: Box<dyn Fn(Thread) -> Task>,
}

impl Code {
    pub(crate) fn new(threads: usize, body: impl AsyncFn(&Thread) + 'static) -> Self {
        let body = Rc::new(body);
        let start = move |me: Thread| -> Task {
            let body = Rc::clone(&body);
            Box::pin(async move {
                me.start().await;
                body(&me).await;
                me.exit();
            })
        };
        Self { phases: vec![threads], body: Box::new(start) }
    }

    pub(crate) fn in_phases(self, phases: &[usize]) -> Self {
        Self { phases: phases.to_vec(), ..self }
    }
}

/// Who picks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Policy<'a> {
    Serial,
    Random(Sampling),
    Replay(&'a Schedule),
    Exhaustive,
}

pub(crate) const SAMPLING: Sampling = Sampling {
    strategy: RandomStrategy::Mix,
    allocation_rate: None,
    times_out_early: true,
    adapts: true,
    program: None,
    tries_weak_memory: false,
};
pub(crate) const RANDOM: Policy<'_> = Policy::Random(SAMPLING);

pub(crate) fn named(strategy: RandomStrategy) -> Policy<'static> {
    Policy::Random(Sampling { strategy, ..SAMPLING })
}

/// What one execution did.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Execution {
    pub(crate) ending: Ending,
    pub(crate) events: Vec<Event>,
    /// What the threads logged, in order, each value with the number of its thread.
    pub(crate) log: Vec<(usize, u64)>,
}

impl Execution {
    /// The values of the first thread, then those of the second, and so on.
    pub(crate) fn values(&self) -> Vec<u64> {
        let mut log = self.log.clone();
        log.sort_by_key(|&(thread, _)| thread);
        log.into_iter().map(|(_, value)| value).collect()
    }

    /// The threads, in the order in which they logged.
    pub(crate) fn order(&self) -> Vec<usize> {
        self.log.iter().map(|&(thread, _)| thread).collect()
    }
}

#[derive(Default)]
struct Run {
    running: ThreadId,
    /// The pooled threads whose job has not returned, and the spawned ones that have not ended.
    busy: ThreadSet,
    spawned: ThreadSet,
    is_draining: bool,
    /// The ids of all spawned threads, by their numbers.
    children: BTreeMap<usize, ThreadId>,
    /// The threads that have no future yet.
    unstarted: Vec<(usize, Place)>,
    cut_short: Option<Ending>,
    /// How often each variable has been written.
    versions: [u64; VARIABLES],
    events: Vec<Event>,
    log: Vec<(usize, u64)>,
}

struct World {
    scheduler: Scheduler,
    sees_atomics: bool,
    /// The address of the first variable.
    base: usize,
    run: Run,
}

impl World {
    fn emit(&mut self, event: Event) {
        self.scheduler.observe(&event);
        self.run.events.push(event);
    }

    fn pick(&mut self, point: &Point) {
        let is_over = self.run.busy.is_empty() && !self.run.is_draining;
        let allowed = is_over.then_some(ThreadSet::EMPTY);
        let next = self.scheduler.pick(point, allowed.as_ref());
        let enabled = allowed.as_ref().unwrap_or(self.scheduler.threads.enabled());
        let is_valid =
            if enabled.is_empty() { next == ThreadId::CONTROLLER } else { enabled.contains(next) };
        assert!(is_valid, "{next:?} was picked at {point:?}, of {enabled:?}");
        self.run.running = next;
    }

    /// Passes the next deadline, and says whether there was one.
    fn skip_to_deadline(&mut self) -> bool {
        let threads = &mut self.scheduler.threads;
        threads.next_to_time_out().inspect(|&next| threads.time_out(next)).is_some()
    }
}

/// One scheduler, and the executions that it runs.
pub(crate) struct Simulator(Rc<RefCell<World>>);

impl Simulator {
    pub(crate) fn new() -> Self {
        Self::with_probes(INSTRUMENTED)
    }

    pub(crate) fn with_probes(probes: Probes) -> Self {
        Self::with(MIX.iter().map(|make| make()).collect(), probes)
    }

    pub(crate) fn with(mix: Vec<Box<dyn Strategy>>, probes: Probes) -> Self {
        let (scheduler, sees_atomics) = (Scheduler::new(mix, probes), probes.sees_atomics);
        Self(Rc::new(RefCell::new(World { scheduler, sees_atomics, base: 0, run: Run::default() })))
    }

    /// For each strategy of the mix, a simulator that uses no other.
    pub(crate) fn of_each_strategy() -> impl Iterator<Item = (usize, Self)> {
        MIX.iter().map(|make| Self::with(vec![make()], INSTRUMENTED)).enumerate()
    }

    pub(crate) fn scheduler(&self) -> RefMut<'_, Scheduler> {
        RefMut::map(self.0.borrow_mut(), |world| &mut world.scheduler)
    }

    pub(crate) fn execute(&self, code: &Code, policy: Policy<'_>, seed: u64) -> Execution {
        self.begin(policy, seed);
        let (mut tasks, mut first, mut ending) = (BTreeMap::new(), 0, Ending::Finished);
        for &threads in &code.phases {
            if ending == Ending::Finished {
                ending = self.run_phase(code, first..first + threads, &mut tasks);
            }
            first += threads;
        }
        if ending != Ending::Finished {
            self.scheduler().end(ending);
        } else if !self.0.borrow().run.spawned.is_empty() {
            self.run_phase(code, 0..0, &mut tasks);
        }
        let World { scheduler, run, .. } = &mut *self.0.borrow_mut();
        scheduler.end(Ending::Finished);
        (&run.busy | &run.spawned).iter().for_each(|thread| scheduler.threads.remove(thread));
        let Run { events, log, .. } = std::mem::take(run);
        Execution { ending, events, log }
    }

    fn begin(&self, policy: Policy<'_>, seed: u64) {
        let world = &mut *self.0.borrow_mut();
        MEMORY.set([0; VARIABLES]);
        // As on a real heap, addresses differ from one execution to the next.
        world.base = (1 + seed as usize % 1000) * VARIABLES * VARIABLE_SIZE;
        match policy {
            Policy::Serial => world.scheduler.begin_serial(seed),
            Policy::Random(sampling) => world.scheduler.begin_random(sampling, seed),
            Policy::Replay(schedule) => world.scheduler.begin_replay(schedule, seed),
            Policy::Exhaustive => world.scheduler.begin_exhaustive(seed),
        }
    }

    fn run_phase(
        &self,
        code: &Code,
        numbers: std::ops::Range<usize>,
        tasks: &mut BTreeMap<ThreadId, Task>,
    ) -> Ending {
        let mut world = self.0.borrow_mut();
        let threads = ThreadSet::range(0..numbers.len());
        (world.run.busy, world.run.is_draining) = (threads.clone(), threads.is_empty());
        let is_alone = !threads.is_empty() && !(&threads | &world.run.spawned).has_several();
        let place = Place { thread: ThreadId::CONTROLLER, ..Place::default() };
        let action = Action::StartPhase { threads: threads.low(), is_alone };
        world.emit(Event { place, site: Site::default(), action, resource: Resource::None });
        for (thread, number) in threads.iter().zip(numbers) {
            world.scheduler.threads.enable(thread);
            let label = 1000 * number as u32;
            world.run.unstarted.push((number, Place { thread, label, ..Place::default() }));
        }
        world.run.running = ThreadId::CONTROLLER;
        loop {
            for (number, place) in world.run.unstarted.drain(..) {
                tasks.insert(place.thread, (code.body)(Thread::new(&self.0, number, place)));
            }
            let Run { running, ref busy, ref spawned, is_draining, cut_short, .. } = world.run;
            if let Some(task) = tasks.get_mut(&running) {
                drop(world);
                _ = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                world = self.0.borrow_mut();
            } else if busy.is_empty() && (!is_draining || spawned.is_empty()) {
                return Ending::Finished;
            } else if let Some(ending) = cut_short {
                return ending;
            } else if !world.scheduler.threads.enabled().is_empty() {
                world.run.running = world.scheduler.pick_first();
            } else if !world.skip_to_deadline() {
                return Ending::Blocked;
            }
        }
    }

    /// Runs an exhaustive search, and shows each execution to `visit`.
    pub(crate) fn search(
        &self,
        code: &Code,
        reach: Reach,
        mut visit: impl FnMut(Execution),
    ) -> Completeness {
        self.scheduler().exhaustive.begin_search(reach);
        for seed in 0..100_000 {
            visit(self.execute(code, Policy::Exhaustive, seed));
            if let Some(completeness) = self.scheduler().exhaustive.advance() {
                return completeness;
            }
        }
        panic!("the search does not end");
    }
}

/// A simulated thread.
pub(crate) struct Thread {
    pub(crate) number: usize,
    /// Part of the site of each step. The rest is the kind of the step.
    pub(crate) line: Cell<u64>,
    /// The ordering and the size in bytes of its atomic operations.
    pub(crate) ordering: Cell<Ordering>,
    pub(crate) size: Cell<usize>,
    place: Cell<Place>,
    is_in_call: Cell<bool>,
    world: Rc<RefCell<World>>,
}

/// The kinds of step, as far as they have sites of their own.
#[derive(Clone, Copy)]
enum Hook {
    Load = 1,
    Store,
    Update,
    Exchange,
    Read,
    Write,
    System,
    Allocate,
}

impl Thread {
    fn new(world: &Rc<RefCell<World>>, number: usize, place: Place) -> Self {
        Self {
            number,
            line: Cell::new(0),
            ordering: Cell::new(Ordering::SeqCst),
            size: Cell::new(VARIABLE_SIZE),
            place: Cell::new(place),
            is_in_call: Cell::new(false),
            world: Rc::clone(world),
        }
    }

    fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    pub(crate) fn scheduler(&self) -> RefMut<'_, Scheduler> {
        RefMut::map(self.world(), |world| &mut world.scheduler)
    }

    fn id(&self) -> ThreadId {
        self.place.get().thread
    }

    /// Moves to a line of the code.
    pub(crate) fn at(&self, line: u64) -> &Self {
        self.line.set(line);
        self
    }

    fn site(&self, hook: Hook) -> Site {
        Site(self.line.get() << 8 | hook as u64)
    }

    pub(crate) fn span(&self, variable: usize) -> ByteRange {
        ByteRange { address: self.world().base + variable * VARIABLE_SIZE, size: self.size.get() }
    }

    pub(crate) fn log(&self, value: u64) {
        self.world().run.log.push((self.number, value));
    }

    /// Reads with no point and no event, as precompiled code does.
    pub(crate) fn peek(&self, variable: usize) -> u64 {
        MEMORY.with_borrow(|memory| memory[variable])
    }

    /// Likewise writes, and gives the old value.
    pub(crate) fn poke(&self, variable: usize, value: u64) -> u64 {
        self.world().run.versions[variable] += 1;
        MEMORY.with_borrow_mut(|memory| std::mem::replace(&mut memory[variable], value))
    }

    fn version(&self, variable: usize) -> u64 {
        self.world().run.versions[variable]
    }

    pub(crate) fn next_place(&self) -> Place {
        self.place.set(Place { points: self.place.get().points + 1, ..self.place.get() });
        self.place.get()
    }

    fn count_step(&self) {
        self.place.set(Place { steps: self.place.get().steps + 1, points: 0, ..self.place.get() });
    }

    fn emit(&self, action: Action, resource: Resource, site: Site) {
        self.world().emit(Event { place: self.place.get(), site, action, resource });
    }

    /// Reports an event that has no point of its own.
    pub(crate) fn report(&self, action: Action, resource: Resource) {
        self.emit(action, resource, self.site(Hook::System));
    }

    async fn await_turn(&self) {
        let has_turn = || self.world().run.running == self.id();
        std::future::poll_fn(|_| if has_turn() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    async fn offer(&self, point: Point) {
        self.world().pick(&point);
        self.await_turn().await;
    }

    async fn reach(&self, kind: PointKind, resource: Resource, writes: bool, site: Site) {
        self.offer(Point { place: self.next_place(), site, kind, resource, writes }).await;
    }

    async fn give_way_if_spinning(&self) {
        {
            let world = &mut *self.world();
            let progress = world.scheduler.progress();
            let (repeats, steps) = (progress.counts.fruitless_repeats, progress.counts.steps);
            let is_stuck = repeats > LIVELOCK || (world.run.is_draining && steps > LIVELOCK);
            if is_stuck || steps > TIMEOUT {
                let ending = if is_stuck { Ending::Livelock } else { Ending::Timeout };
                (world.run.cut_short, world.run.running) = (Some(ending), ThreadId::CONTROLLER);
            } else if progress.counts.must_give_way {
                if repeats > ThreadProgress::LONG_CALL {
                    world.skip_to_deadline();
                }
                world.pick(&Point {
                    place: self.place.get(),
                    kind: PointKind::Spin,
                    ..Point::default()
                });
            }
        }
        self.await_turn().await;
    }

    async fn start(&self) {
        if self.id().index() < FIRST_SPAWNED {
            self.call().await;
        }
    }

    fn exit(&self) {
        self.end_call();
        self.emit(Action::Exit, Resource::None, Site::default());
        let (world, id) = (&mut *self.world(), self.id());
        let threads = &mut world.scheduler.threads;
        threads.remove(id);
        threads.waiting_for(Resource::Thread(id)).iter().for_each(|it| threads.enable(it));
        world.run.busy.remove(id);
        world.run.spawned.remove(id);
        let place = self.place.get().at_exit();
        world.pick(&Point { place, kind: PointKind::Exit, ..Point::default() });
    }

    fn end_call(&self) {
        if self.is_in_call.replace(false) {
            self.emit(Action::Return, Resource::None, Site::default());
        }
    }

    /// Ends the current call and begins the next. A call's label is 1,000 times the number of its
    /// thread, plus its own, counted from 1.
    pub(crate) async fn call(&self) {
        self.end_call();
        let Place { thread, label, .. } = self.place.get();
        self.place.set(Place { thread, label: label + 1, ..Place::default() });
        self.is_in_call.set(true);
        self.offer(Point { place: self.place.get(), kind: PointKind::Call, ..Point::default() })
            .await;
        self.emit(Action::Call, Resource::None, Site::default());
    }

    async fn atomic(
        &self,
        variable: usize,
        (operation, hook): (AtomicOperation, Hook),
        change: &dyn Fn(u64) -> Option<u64>,
    ) -> Found {
        let (resource, site) = (Resource::Memory(self.span(variable)), self.site(hook));
        let sees_atomics = self.world().sees_atomics;
        if sees_atomics {
            self.reach(PointKind::Atomic, resource, operation != AtomicOperation::Load, site).await;
        }
        let found = self.find(variable);
        let (old, new) = (found.value, change(found.value));
        new.inspect(|&new| _ = self.poke(variable, new));
        if sees_atomics {
            self.count_step();
            let ordering = self.ordering.get();
            self.emit(Action::Atomic { operation, ordering, old, new }, resource, site);
            let (place, switches) = (self.place.get(), self.scheduler().switches);
            self.give_way_if_spinning().await;
            let has_switched = self.scheduler().switches != switches;
            if !has_switched && self.scheduler().interests().after {
                self.offer(Point { place, site, kind: PointKind::After, ..Point::default() }).await;
            }
        }
        found
    }

    fn find(&self, variable: usize) -> Found {
        Found { value: self.peek(variable), version: self.version(variable) }
    }

    pub(crate) async fn load(&self, variable: usize) -> Found {
        self.atomic(variable, (AtomicOperation::Load, Hook::Load), &|_| None).await
    }

    pub(crate) async fn store(&self, variable: usize, value: u64) -> Found {
        self.atomic(variable, (AtomicOperation::Store, Hook::Store), &|_| Some(value)).await
    }

    pub(crate) async fn swap(&self, variable: usize, value: u64) -> Found {
        self.atomic(variable, (AtomicOperation::Update("swap"), Hook::Update), &|_| Some(value))
            .await
    }

    pub(crate) async fn add(&self, variable: usize, amount: i64) -> Found {
        let add = |old: u64| Some(old.wrapping_add_signed(amount));
        self.atomic(variable, (AtomicOperation::Update("fetch_add"), Hook::Update), &add).await
    }

    pub(crate) async fn exchange(&self, variable: usize, expected: u64, new: u64) -> Found {
        let exchange = |old| (old == expected).then_some(new);
        self.atomic(variable, (AtomicOperation::Exchange { expected }, Hook::Exchange), &exchange)
            .await
    }

    pub(crate) async fn fence(&self) {
        let site = self.site(Hook::System);
        self.reach(PointKind::Atomic, Resource::None, false, site).await;
        self.count_step();
        self.emit(Action::Fence { ordering: self.ordering.get() }, Resource::None, site);
        self.give_way_if_spinning().await;
    }

    /// A plain read, or a plain write of `value`.
    pub(crate) async fn plain(&self, variable: usize, value: Option<u64>) -> Found {
        let (resource, writes) = (Resource::Memory(self.span(variable)), value.is_some());
        let site = self.site(if writes { Hook::Write } else { Hook::Read });
        let sees_atomics = self.world().sees_atomics;
        if sees_atomics && self.scheduler().interests().plain {
            self.reach(PointKind::Plain, resource, writes, site).await;
            self.emit(Action::Plain { writes }, resource, site);
        } else {
            self.next_place();
        }
        let found = self.find(variable);
        value.inspect(|&value| _ = self.poke(variable, value));
        found
    }

    /// A volatile read, or a volatile write of `value`.
    pub(crate) async fn volatile(&self, variable: usize, value: Option<u64>) -> Found {
        let (resource, writes) = (Resource::Memory(self.span(variable)), value.is_some());
        let site = self.site(if writes { Hook::Write } else { Hook::Read });
        self.give_way_if_spinning().await;
        self.reach(PointKind::Atomic, resource, writes, site).await;
        self.count_step();
        let found = self.find(variable);
        let read = Action::VolatileRead { first_byte: found.value as u8 };
        self.emit(if writes { Action::VolatileWrite } else { read }, resource, site);
        value.inspect(|&value| _ = self.poke(variable, value));
        found
    }

    pub(crate) async fn allocate(&self, size: usize) {
        let block = Resource::Memory(ByteRange { address: 0, size });
        self.reach(PointKind::Allocation, block, false, self.site(Hook::Allocate)).await;
        self.give_way_if_spinning().await;
    }

    /// Frees the block that holds these variables.
    pub(crate) fn free(&self, variables: std::ops::Range<usize>) {
        let block =
            ByteRange { size: variables.len() * VARIABLE_SIZE, ..self.span(variables.start) };
        self.report(Action::Free, Resource::Memory(block));
    }

    pub(crate) fn choose(&self, options: u32) -> u32 {
        let choice = Choice::among(options, self.next_place());
        self.scheduler().choose(choice)
    }

    /// A yield or a yield point.
    pub(crate) async fn pass_by(&self, action: Action) {
        self.reach(PointKind::System, Resource::None, false, self.site(Hook::System)).await;
        self.count_step();
        self.report(action, Resource::None);
        self.give_way_if_spinning().await;
    }

    async fn enter_system(&self, resource: Resource, writes: bool) {
        self.give_way_if_spinning().await;
        self.reach(PointKind::System, resource, writes, self.site(Hook::System)).await;
        self.count_step();
    }

    /// Says whether the wait timed out.
    async fn block(&self, resource: Resource, milliseconds: Option<u64>) -> bool {
        let now = self.scheduler().threads.now();
        let deadline = milliseconds.map(|it| now + Duration::from_millis(it));
        self.scheduler().threads.block(self.id(), resource, deadline);
        self.reach(PointKind::Block, Resource::None, false, Site::default()).await;
        let has_timed_out = self.scheduler().threads.take_timed_out(self.id());
        self.emit(Action::Resume { has_timed_out }, resource, Site::default());
        has_timed_out
    }

    /// Waits on a futex, if it holds `value`.
    pub(crate) async fn wait(
        &self,
        variable: usize,
        value: u64,
        milliseconds: Option<u64>,
    ) -> Waited {
        let futex = Resource::Futex(self.span(variable).address);
        self.enter_system(futex, false).await;
        if self.peek(variable) != value {
            return Waited::Not;
        }
        self.report(Action::Wait, futex);
        if self.block(futex, milliseconds).await {
            Waited::UntilDeadline
        } else {
            Waited::UntilWoken
        }
    }

    /// Says how many threads woke.
    pub(crate) async fn wake(&self, variable: usize, most: usize) -> usize {
        let futex = Resource::Futex(self.span(variable).address);
        self.enter_system(futex, true).await;
        let woken = self.scheduler().pick_waiters(futex, |_| true, most, || self.next_place());
        woken.iter().for_each(|thread| self.scheduler().threads.enable(thread));
        let woken = woken.len();
        self.report(Action::Wake { woken }, futex);
        self.reach(PointKind::After, Resource::None, false, self.site(Hook::System)).await;
        woken
    }

    pub(crate) async fn sleep(&self, milliseconds: u64) {
        self.enter_system(Resource::Clock, false).await;
        self.report(Action::Sleep { nanoseconds: milliseconds * 1_000_000 }, Resource::Clock);
        self.block(Resource::Clock, Some(milliseconds)).await;
    }

    /// Starts the thread with this number.
    pub(crate) async fn spawn(&self, number: usize) {
        self.enter_system(Resource::None, false).await;
        let thread = ThreadId::new(FIRST_SPAWNED + self.world().run.children.len());
        {
            let World { scheduler, run, .. } = &mut *self.world();
            run.children.insert(number, thread);
            run.spawned.insert(thread);
            let label = self.place.get().label;
            run.unstarted.push((number, Place { thread, label, ..Place::default() }));
            scheduler.threads.enable(thread);
        }
        self.report(Action::Spawn, Resource::Thread(thread));
        self.reach(PointKind::System, Resource::None, false, self.site(Hook::System)).await;
    }

    pub(crate) async fn join(&self, number: usize) {
        self.enter_system(Resource::None, false).await;
        let child = self.world().run.children[&number];
        self.report(Action::Join, Resource::Thread(child));
        if self.world().run.spawned.contains(child) {
            self.block(Resource::Thread(child), None).await;
        } else {
            self.report(Action::Resume { has_timed_out: false }, Resource::Thread(child));
        }
    }

    /// Locking and trying to lock share a site, and differ in their call stacks.
    async fn exchange_lock(&self, mutex: usize, call_stack: u64) -> bool {
        CALL_STACK.set(call_stack);
        let line = self.line.replace(u32::MAX.into());
        let found = self.exchange(mutex, 0, 1).await;
        self.line.set(line);
        found.value == 0
    }

    pub(crate) async fn try_lock(&self, mutex: usize) -> bool {
        self.exchange_lock(mutex, 1).await
    }

    pub(crate) async fn lock(&self, mutex: usize) {
        if !self.exchange_lock(mutex, 2).await {
            while self.poke(mutex, 2) != 0 {
                self.wait(mutex, 2, None).await;
            }
        }
    }

    pub(crate) async fn unlock(&self, mutex: usize) {
        if self.swap(mutex, 0).await.value == 2 {
            self.wake(mutex, 1).await;
        }
    }

    /// Passes a yield point, and logs that it has.
    pub(crate) async fn mark(&self) {
        self.pass_by(Action::YieldPoint).await;
        self.log(0);
    }

    /// Spins until the variable is not zero.
    pub(crate) async fn spin(&self, variable: usize) -> Found {
        loop {
            let found = self.load(variable).await;
            if found.value != 0 {
                return found;
            }
        }
    }
}

/// What an access found.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub(crate) value: u64,
    /// How many writes to its variable came before it.
    pub(crate) version: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waited {
    Not,
    UntilWoken,
    UntilDeadline,
}
