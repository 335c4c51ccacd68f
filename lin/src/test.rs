//! The builder, and its plain operations.
//!
//! The compiler quotes the line of a bound that is not met, so the comments on bounds are advice
//! to the user. `stm/tests/mistakes` has the messages.

use std::marker::PhantomData;
use threadcheck_harness::access::*;
use threadcheck_harness::internal::*;
use threadcheck_harness::proptest::strategy::Strategy;
use threadcheck_harness::{Generated, Returned};

/// A test of the structure `S` against its own sequential behaviour.
///
/// Start with [`new`](Self::new) or [`pair`](Self::pair), declare operations with [`op`](Self::op)
/// and its relatives, change any settings, and end with [`check`](Self::check). A test that is
/// dropped before it has run prints a warning.
///
/// The methods on this page use these words:
///
/// - The *structure* is the value under test, such as a queue.
/// - An *operation* is something that a thread can do to the structure, such as `push`. A *call* is
///   one use of an operation, such as `push(3)`. Two calls *overlap* if each begins before the
///   other returns.
/// - A *scenario* says which calls each thread makes.
/// - A *point* is a place in the code at which threadcheck can switch threads. A *schedule* says
///   which thread runs after each point.
/// - An *execution* is one run of a scenario on a new structure, under one schedule.
/// - The *specification* says which results are right. Here it is another instance of the
///   structure, which gets one call at a time.
/// - The *search* generates scenarios and executes each of them many times, until one fails or
///   until its count or its time runs out. It then *shrinks* the failure: it looks for a smaller
///   scenario and a simpler schedule that fail too.
///
/// The parameter `C` says what the closure of the next operation gets. It gets `&S` unless a method
/// such as [`handles`](Self::handles) or [`using`](Self::using) has changed that. You need not
/// write `C`, since it is always inferred.
#[must_use = "a test does nothing until `check`, `run` or `expect_failure`"]
pub struct Test<S, C = Shared<S>> {
    pub(crate) definition: Definition,
    pub(crate) reminder: Reminder,
    pub(crate) types: PhantomData<fn(S, C)>,
}

impl<S> Test<S>
where
    S: Sync, // Threads share it: put it in a `Mutex`, or give each an end with `Test::pair`.
    S: Send + 'static,
{
    /// Starts a test of a structure that all threads share. `make` makes a new structure for each
    /// execution.
    ///
    /// The structure must be `Sync`. If each thread should own a part of it instead, use
    /// [`pair`](Self::pair).
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::Test;
    ///
    /// Test::new(Mutex::<Vec<u8>>::default)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    ///     .op("pop", |stack| stack.lock().unwrap().pop())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn new(make: impl Fn() -> S + Send + Sync + 'static) -> Self {
        Self::begin(Definition::shared(make, Reference::Itself))
    }
}

impl<A: Send + 'static, B: Send + 'static> Test<Pair<A, B>, NoEnd> {
    /// Starts a test of two connected ends, such as a sender and a receiver. `make` makes a new
    /// pair for each execution.
    ///
    /// Each end belongs to one thread, so neither need be `Sync`, and operations can call methods
    /// that take `&mut self`. Turn to an end with [`first`](Self::first) or
    /// [`second`](Self::second) before you declare its operations.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_lin::Test;
    ///
    /// Test::pair(mpsc::channel::<u8>)
    ///     .first("sender")
    ///     .cloned(1..=3)
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v))
    ///     .op_drop()
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv())
    ///     .blocking()
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn pair(make: impl Fn() -> (A, B) + Send + Sync + 'static) -> Self {
        Self::begin(Definition::pair(make, Reference::Itself))
    }
}

/// # Operations
impl<S, C: Access> Test<S, C> {
    /// Declares an operation that has no argument. Reports call it `name`. `run` makes one call on
    /// the structure, and returns its result.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_lin::Test;
    ///
    /// Test::new(AtomicU32::default)
    ///     .op("increment", |counter| _ = counter.fetch_add(1, SeqCst))
    ///     .op("get", |counter| counter.load(SeqCst))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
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
    ) -> Test<S, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.returned(run(view)));
        self.add(Operation::new(name, Arguments::none(), body).returning::<R>())
    }

    /// Declares an operation that has an argument, and otherwise works like [`op`](Self::op).
    ///
    /// The argument comes from `arguments`, which is a proptest strategy: a description of the
    /// values to try, such as the range `0..4u8`. For several arguments, use a tuple of strategies.
    /// Keep the ranges small, so that calls meet on the same values.
    ///
    /// ```
    /// use std::{collections::BTreeMap, sync::Mutex};
    /// use threadcheck_lin::Test;
    ///
    /// Test::new(Mutex::<BTreeMap<u8, u8>>::default)
    ///     .op_with("insert", (0..3u8, 0..3u8), |map, (k, v)| map.lock().unwrap().insert(k, v))
    ///     .op_with("remove", 0..3u8, |map, k| map.lock().unwrap().remove(&k))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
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
    ) -> Test<S, C::After> {
        let body = body::<C, G::Value>(move |view, value, call| call.returned(run(view, value)));
        self.add(Operation::new(name, Arguments::of(arguments), body).returning::<R>())
    }

    /// Declares an async operation that has no argument. `run` is an async closure or an async
    /// method. It needs no runtime, because the thread that makes the call polls the future.
    ///
    /// The operation may wait for another call, as if it were declared
    /// [`blocking`](Self::blocking).
    ///
    /// ```
    /// use threadcheck_lin::Test;
    /// use tokio::sync::mpsc;
    ///
    /// Test::pair(mpsc::unbounded_channel::<u8>)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v).unwrap())
    ///     .second("receiver")
    ///     .op_async("recv", async |receiver| receiver.recv().await)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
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
    ) -> Test<S, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.awaited(run(view)));
        self.add(Operation::new(name, Arguments::none(), body).returning::<R>().asynchronous())
    }

    /// Declares an async operation that has an argument. It works like
    /// [`op_async`](Self::op_async), and takes the argument as [`op_with`](Self::op_with) does.
    ///
    /// ```
    /// use threadcheck_lin::Test;
    /// use tokio::sync::mpsc;
    ///
    /// Test::pair(|| mpsc::channel::<u8>(1))
    ///     .first("sender")
    ///     .op_async_with("send", 0..4u8, async |it, v| it.send(v).await.unwrap())
    ///     .second("receiver")
    ///     .op("try_recv", |receiver| receiver.try_recv().ok())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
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
    ) -> Test<S, C::After> {
        let body = body::<C, G::Value>(move |view, value, call| call.awaited(run(view, value)));
        self.add(
            Operation::new(name, Arguments::of(arguments), body).returning::<R>().asynchronous(),
        )
    }

    /// Declares the operation `drop()`, which drops its thread's handle while other calls are
    /// running. The handle is what [`handles`](Self::handles) made, or an end of a
    /// [`pair`](Self::pair).
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_lin::Test;
    ///
    /// Test::pair(mpsc::channel::<u8>)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v))
    ///     .op_drop() // This must wake a receiver that waits.
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv())
    ///     .blocking()
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_drop(self) -> Self
    where
        C: Owning,
    {
        self.consuming().op("drop", |handle| drop(handle))
    }

    pub(crate) fn add(mut self, operation: Operation) -> Test<S, C::After> {
        self.definition.add(operation);
        self.with_access()
    }
}
