//! The builder, and its plain operations.
//!
//! The compiler quotes the line of a bound that is not met, so the comments on bounds are advice
//! to the user. `stm/tests/mistakes` has the messages.

use std::fmt::Debug;
use std::marker::PhantomData;
use threadcheck_harness::access::*;
use threadcheck_harness::internal::*;
use threadcheck_harness::proptest::strategy::Strategy;
use threadcheck_harness::{Generated, Returned};

/// A test of the structure `S` against the sequential model `M`.
///
/// Start with [`new`](Self::new) or [`pair`](Self::pair), declare operations with [`op`](Self::op)
/// and its relatives, change any settings, and end with [`check`](Self::check). A test that is
/// dropped before it has run prints a warning.
///
/// The methods on this page use these words:
///
/// - The *structure* is the value under test, such as a queue. The *model* is a plain value that
///   behaves as the structure should, such as a `VecDeque`.
/// - An *operation* is something that a thread can do to the structure, such as `push`. A *call* is
///   one use of an operation, such as `push(3)`. Two calls *overlap* if each begins before the
///   other returns.
/// - A *scenario* says which calls each thread makes.
/// - A *point* is a place in the code at which threadcheck can switch threads. A *schedule* says
///   which thread runs after each point.
/// - An *execution* is one run of a scenario on a new structure, under one schedule.
/// - The *specification* says which results are right. Here it is the model, which gets one call at
///   a time.
/// - The *search* generates scenarios and executes each of them many times, until one fails or
///   until its count or its time runs out. It then *shrinks* the failure: it looks for a smaller
///   scenario and a simpler schedule that fail too.
///
/// The parameter `C` says what the closures of the next operation get. They get `&S` and `&mut M`
/// unless a method such as [`handles`](Self::handles) or [`using`](Self::using) has changed that.
/// You need not write `C`, since it is always inferred.
#[must_use = "a test does nothing until `check`, `run` or `expect_failure`"]
pub struct Test<S, M, C = Shared<S>> {
    pub(crate) definition: Definition,
    pub(crate) reminder: Reminder,
    pub(crate) types: PhantomData<fn(S, M, C)>,
}

fn specification<M: Clone + PartialEq + Debug + 'static>(
    model: impl Fn() -> M + 'static,
) -> Reference {
    Reference::Model(Box::new(move || Box::new(model())))
}

impl<S, M: Clone + PartialEq + Debug + 'static> Test<S, M>
where
    S: Sync, // Threads share it: put it in a `Mutex`, or give each an end with `Test::pair`.
    S: Send + 'static,
{
    /// Starts a test of a structure that all threads share. `make` makes a new structure for each
    /// execution, and `model` makes the model in the same initial state.
    ///
    /// The structure must be `Sync`. If each thread should own a part of it instead, use
    /// [`pair`](Self::pair).
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(Mutex::<Vec<u8>>::default, Vec::<u8>::new)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v), Vec::push)
    ///     .op("pop", |stack| stack.lock().unwrap().pop(), Vec::pop)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn new(
        make: impl Fn() -> S + Send + Sync + 'static,
        model: impl Fn() -> M + 'static,
    ) -> Self {
        Self::begin(Definition::shared(make, specification(model)))
    }
}

impl<A: Send + 'static, B: Send + 'static, M: Clone + PartialEq + Debug + 'static>
    Test<Pair<A, B>, M, NoEnd>
{
    /// Starts a test of two connected ends, such as a sender and a receiver. `make` makes a new
    /// pair for each execution, and `model` makes one model for both ends.
    ///
    /// Each end belongs to one thread, so neither need be `Sync`, and operations can call methods
    /// that take `&mut self`. Turn to an end with [`first`](Self::first) or
    /// [`second`](Self::second) before you declare its operations.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_stm::{Test, models::Channel};
    ///
    /// Test::pair(mpsc::channel::<u8>, Channel::new)
    ///     .first("sender")
    ///     .cloned(1..=3)
    ///     .on_open(Channel::add_sender)
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v), Channel::send)
    ///     .op_drop(Channel::drop_sender)
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv(), Channel::recv)
    ///     .blocks_while(Channel::blocks_recv)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn pair(
        make: impl Fn() -> (A, B) + Send + Sync + 'static,
        model: impl Fn() -> M + 'static,
    ) -> Self {
        Self::begin(Definition::pair(make, specification(model)))
    }
}

/// # Operations
///
/// Each has a closure for the structure and one for the model, whose results must be equal.
impl<S, M: 'static, C: Access> Test<S, M, C> {
    /// Declares an operation that has no argument. Reports call it `name`. `run` makes one call on
    /// the structure, and returns its result. `model` makes the same call on the model, and the two
    /// results must be equal.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(AtomicU32::default, || 0)
    ///     .op("increment", |counter| _ = counter.fetch_add(1, SeqCst), |count| *count += 1)
    ///     .op("get", |counter| counter.load(SeqCst), |count| *count)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    ///
    /// # If it does not compile
    ///
    /// - "lifetime may not live long enough" means that the result borrows from the structure.
    ///   Return a copy instead, as with `.cloned()` or `.to_owned()`.
    /// - "cannot borrow as mutable" means that the method takes `&mut self`, which threads cannot
    ///   call on a structure that they share. Put the structure in a `Mutex`, or give each thread a
    ///   value of its own with [`pair`](Self::pair) or [`handles`](Self::handles).
    /// - "an operation cannot return" means that the result is not [`Returned`]. If it is a future,
    ///   use [`op_async`](Self::op_async).
    pub fn op<R: Returned>(
        self,
        name: &str,
        run: impl for<'a> Fn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
        ) -> R // A result cannot borrow from the structure: return a clone.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>) -> R + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.returned(run(view)));
        self.compare(Operation::new(name, Arguments::none(), body), move |state, ()| model(state))
    }

    /// Declares an operation that has an argument, and otherwise works like [`op`](Self::op).
    ///
    /// The argument comes from `arguments`, which is a proptest strategy: a description of the
    /// values to try, such as the range `0..4u8`. For several arguments, use a tuple of strategies.
    /// Keep the ranges small, so that calls meet on the same values.
    ///
    /// ```
    /// use std::{collections::BTreeMap, sync::Mutex};
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(Mutex::<BTreeMap<u8, u8>>::default, BTreeMap::new)
    ///     .op_with(
    ///         "insert",
    ///         (0..3u8, 0..3u8),
    ///         |map, (k, v)| map.lock().unwrap().insert(k, v),
    ///         |model, (k, v)| model.insert(k, v),
    ///     )
    ///     .op_with("remove", 0..3u8, |map, k| map.lock().unwrap().remove(&k), |m, k| m.remove(&k))
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_with<G: Strategy<Value: Generated> + 'static, R: Returned>(
        self,
        name: &str,
        arguments: G,
        run: impl for<'a> Fn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
            G::Value,
        ) -> R // A result cannot borrow from the structure: return a clone.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) -> R + 'static,
    ) -> Test<S, M, C::After> {
        self.compare(Operation::new(name, Arguments::of(arguments), Self::body(run)), model)
    }

    /// Declares an operation whose arguments depend on the state of the model. `arguments` gets
    /// that state, and returns a strategy as in [`op_with`](Self::op_with).
    ///
    /// The state is the one after the calls that run before the threads start, and the earlier
    /// calls of the same thread. Other threads and shrinking change it, so what must still hold at
    /// the call belongs in [`precondition_with`](Self::precondition_with). `arguments` is asked
    /// only in states that pass [`precondition`](Self::precondition).
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(Mutex::<Vec<u8>>::default, Vec::<u8>::new)
    ///     .op_with("push", 0..4u8, |list, v| list.lock().unwrap().push(v), Vec::push)
    ///     .op_from(
    ///         "remove",
    ///         |model| 0..model.len(),
    ///         |list, at| list.lock().unwrap().remove(at),
    ///         Vec::remove,
    ///     )
    ///     .precondition(|model| !model.is_empty())
    ///     .precondition_with(|model, &at: &usize| at < model.len())
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_from<G: Strategy<Value: Generated> + 'static, R: Returned>(
        self,
        name: &str,
        arguments: impl Fn(&M) -> G + 'static,
        run: impl for<'a> Fn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
            G::Value,
        ) -> R // A result cannot borrow from the structure: return a clone.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) -> R + 'static,
    ) -> Test<S, M, C::After> {
        self.compare(Operation::new(name, Arguments::from_model(arguments), Self::body(run)), model)
    }

    /// Declares an operation whose result is judged by a test of your own, and not by equality.
    /// This is the classic form of a state-machine test.
    ///
    /// `arguments` works as in [`op_from`](Self::op_from). `next_state` only moves the model on.
    /// `postcondition` gets the state before the call, the argument and the result, and says
    /// whether that result is right.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(AtomicU32::default, || 0u32)
    ///     .op_checked(
    ///         "raise",
    ///         |&highest| 0..highest + 5,
    ///         |atomic, to| atomic.fetch_max(to, SeqCst),
    ///         |highest, to| *highest = to.max(*highest),
    ///         |before, _to, result| result == before,
    ///     )
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_checked<G: Strategy<Value: Generated> + 'static, R: Returned>(
        self,
        name: &str,
        arguments: impl Fn(&M) -> G + 'static,
        run: impl for<'a> Fn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
            G::Value,
        ) -> R // A result cannot borrow from the structure: return a clone.
        + Send
        + Sync
        + 'static,
        next_state: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) + 'static,
        postcondition: impl Fn(&M, &G::Value, &R) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let mut model = model_step::<C, M, G::Value>(move |state, it, _| next_state(state, it));
        model.postcondition = Some(Box::new(move |state, value, result| {
            postcondition(cast(state), cast(value), cast(result))
        }));
        let operation = Operation::new(name, Arguments::from_model(arguments), Self::body(run));
        self.add(operation.returning::<R>(), model)
    }

    /// Declares an async operation that has no argument. `run` is an async closure or an async
    /// method. It needs no runtime, because the thread that makes the call polls the future.
    ///
    /// If the operation can wait for another call, say when with
    /// [`blocks_while`](Self::blocks_while).
    ///
    /// ```
    /// use threadcheck_stm::{Test, models::Queue};
    /// use tokio::sync::mpsc;
    ///
    /// Test::pair(mpsc::unbounded_channel::<u8>, Queue::new)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v).unwrap(), Queue::push)
    ///     .second("receiver")
    ///     .op_async("recv", async |receiver| receiver.recv().await, Queue::pop)
    ///     .blocks_while(Queue::is_empty)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_async<R: Returned>(
        self,
        name: &str,
        run: impl for<'a> AsyncFn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
        ) -> R // A result cannot borrow from the structure: return a clone.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>) -> R + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.awaited(run(view)));
        let operation = Operation::new(name, Arguments::none(), body).asynchronous();
        self.compare(operation, move |state, ()| model(state))
    }

    /// Declares an async operation that has an argument. It works like
    /// [`op_async`](Self::op_async), and takes the argument as [`op_with`](Self::op_with) does.
    ///
    /// ```
    /// use threadcheck_stm::{Test, models::Queue};
    /// use tokio::sync::mpsc;
    ///
    /// Test::pair(|| mpsc::channel::<u8>(1), || Queue::bounded(1))
    ///     .first("sender")
    ///     .op_async_with("send", 0..4u8, async |it, v| it.send(v).await.unwrap(), Queue::push)
    ///     .blocks_while(Queue::is_full)
    ///     .second("receiver")
    ///     .op("try_recv", |receiver| receiver.try_recv().ok(), Queue::pop)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_async_with<G: Strategy<Value: Generated> + 'static, R: Returned>(
        self,
        name: &str,
        arguments: G,
        run: impl for<'a> AsyncFn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
            G::Value,
        ) -> R // A result cannot borrow from the structure: return a clone.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) -> R + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, G::Value>(move |view, value, call| call.awaited(run(view, value)));
        self.compare(Operation::new(name, Arguments::of(arguments), body).asynchronous(), model)
    }

    /// Declares the operation `drop()`, which drops its thread's handle while other calls are
    /// running. The handle is what [`handles`](Self::handles) made, or an end of a
    /// [`pair`](Self::pair). `model` says what the drop does to the model.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_stm::{Test, models::Channel};
    ///
    /// Test::pair(mpsc::channel::<u8>, Channel::new)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v), Channel::send)
    ///     .op_drop(Channel::drop_sender) // This must wake a receiver that waits.
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv(), Channel::recv)
    ///     .blocks_while(Channel::blocks_recv)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_drop(self, model: impl Fn(&mut M) + 'static) -> Self
    where
        C: Owning,
    {
        let body = body::<C::Owned, ()>(|handle, (), call| {
            drop(handle);
            call.returned(());
        });
        self.consuming().add(Operation::new("drop", Arguments::none(), body), effect(model))
    }

    fn body<A: Generated, R: Returned>(
        run: impl for<'a> Fn(C::View<'a>, A) -> R + Send + Sync + 'static,
    ) -> Body {
        body::<C, A>(move |view, value, call| call.returned(run(view, value)))
    }

    fn compare<A: Generated, R: Returned>(
        self,
        operation: Operation,
        model: impl for<'a> Fn(C::ModelView<'a, M>, A) -> R + 'static,
    ) -> Test<S, M, C::After> {
        let model =
            model_step::<C, M, A>(move |state, value, call| call.returned(model(state, value)));
        self.add(operation.returning::<R>(), model)
    }

    pub(crate) fn add(
        mut self,
        mut operation: Operation,
        model: ModelOperation,
    ) -> Test<S, M, C::After> {
        operation.model = model;
        self.definition.add(operation);
        self.with_access()
    }
}

/// The model of an operation that has no argument and returns `()`.
pub(crate) fn effect<M: 'static>(change: impl Fn(&mut M) + 'static) -> ModelOperation {
    model_step::<Shared<()>, M, ()>(move |state, (), call| {
        change(state);
        call.returned(());
    })
}
