//! The builder, and its plain operations.
//!
//! The compiler quotes the line of a bound that is not met, so the comments on bounds are advice
//! to the user. `stm/tests/mistakes` has the messages.

use std::fmt::Debug;
use std::marker::PhantomData;
use threadcheck_harness::access::*;
use threadcheck_harness::internal::*;
use threadcheck_harness::proptest::strategy::Strategy;
use threadcheck_harness::{Count, Generated, Guards, Ids, Returned};

/// A test of the structure `S` against the sequential model `M`.
///
/// `C` says what the closures of the next operation get. They get `&S` and `&mut M` unless the
/// test has handles or values that flow, and it is always inferred.
#[must_use = "a test does nothing until `check`, `run` or `expect_failure`"]
pub struct Test<S, M, C = Shared<S>> {
    pub(crate) definition: Definition,
    reminder: Reminder,
    types: PhantomData<fn(S, M, C)>,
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
    /// A test of the structure that `make` makes, afresh for each execution, against the model
    /// that `model` makes.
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
    /// A test of two connected ends, such as a sender and a receiver. Each belongs to a thread, so
    /// neither need be `Sync`. See [`Channel`](crate::models::Channel) for an example.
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
        model: impl for<'a> Fn(C::ModelView<'a, M>) -> R + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.returned(run(view)));
        self.compare(Operation::new(name, Arguments::none(), body), move |state, ()| model(state))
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
        model: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) -> R + 'static,
    ) -> Test<S, M, C::After> {
        self.compare(Operation::new(name, Arguments::of(arguments), Self::body(run)), model)
    }

    /// Declares an operation whose strategy depends on the model's state.
    ///
    /// The state is the one after the prefix and the earlier calls of the same thread. Other
    /// threads and shrinking change it, so what must still hold at the call belongs in
    /// [`precondition_with`](Self::precondition_with). The strategy is asked only in states that
    /// pass [`precondition`](Self::precondition).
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

    /// Declares an operation in the classic form of a state-machine test: `next_state` only moves
    /// the model on, and `postcondition` judges the result against the state before the call.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    ///
    /// threadcheck_stm::Test::new(AtomicU32::default, || 0u32)
    ///     .op_checked(
    ///         "raise",
    ///         |&highest| 0..highest + 5,
    ///         |atomic, to| atomic.fetch_max(to, SeqCst),
    ///         |highest, to| *highest = to.max(*highest),
    ///         |before, _to, result| result == before,
    ///     )
    /// #   .scenarios(20)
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

    /// Declares an async operation, as in `async |queue| queue.pop().await`. It needs no runtime:
    /// its thread polls it. Say when it waits with [`blocks_while`](Self::blocks_while).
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
        model: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) -> R + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, G::Value>(move |view, value, call| call.awaited(run(view, value)));
        self.compare(Operation::new(name, Arguments::of(arguments), body).asynchronous(), model)
    }

    /// Declares `drop()`, which drops its thread's handle in the course of a scenario.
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

threadcheck_harness::shared_builder!(M);
