//! The builder, and its plain operations.
//!
//! The compiler quotes the line of a bound that is not met, so the comments on bounds are advice
//! to the user. `stm/tests/mistakes` has the messages.

use std::marker::PhantomData;
use threadcheck_harness::access::*;
use threadcheck_harness::internal::*;
use threadcheck_harness::proptest::strategy::Strategy;
use threadcheck_harness::{Count, Generated, Guards, Ids, Returned};

/// A test of the structure `S` against its own sequential behaviour.
///
/// `C` says what the closure of the next operation gets. It is `&S` unless the test has handles or
/// values that flow, and it is always inferred.
#[must_use = "a test does nothing until `check`, `run` or `expect_failure`"]
pub struct Test<S, C = Shared<S>> {
    pub(crate) definition: Definition,
    reminder: Reminder,
    types: PhantomData<fn(S, C)>,
}

impl<S> Test<S>
where
    S: Sync, // Threads share it: put it in a `Mutex`, or give each an end with `Test::pair`.
    S: Send + 'static,
{
    /// A test of the structure that `make` makes, afresh for each execution.
    #[track_caller]
    pub fn new(make: impl Fn() -> S + Send + Sync + 'static) -> Self {
        Self::begin(Definition::shared(make, Reference::Itself))
    }
}

impl<A: Send + 'static, B: Send + 'static> Test<Pair<A, B>, NoEnd> {
    /// A test of two connected ends, such as a sender and a receiver. Each belongs to a thread, so
    /// neither need be `Sync`.
    ///
    /// ```
    /// threadcheck_lin::Test::pair(std::sync::mpsc::channel::<u8>)
    ///     .first("sender")
    ///     .cloned(1..=2)
    ///     .op_with("send", 0..3u8, |sender, value| sender.send(value))
    ///     .op_drop()
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv())
    ///     .blocking()
    /// #   .scenarios(20)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn pair(make: impl Fn() -> (A, B) + Send + Sync + 'static) -> Self {
        Self::begin(Definition::pair(make, Reference::Itself))
    }
}

/// # Operations
impl<S, C: Access> Test<S, C> {
    /// Declares an operation with no argument.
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

    /// Declares an operation whose argument comes from a proptest strategy. For several
    /// arguments, use a tuple of strategies.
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

    /// Declares an async operation, as in `async |queue| queue.pop().await`. It needs no runtime:
    /// its thread polls it. It counts as [`blocking`](Self::blocking).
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

    /// Declares an async operation with an argument.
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

    /// Declares `drop()`, which drops its thread's handle in the course of a scenario.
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

threadcheck_harness::shared_builder!();
