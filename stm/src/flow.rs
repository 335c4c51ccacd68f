//! Operations that give ids and guards to later calls.
//!
//! As in `test.rs`, the comments on bounds are for the compiler to quote.

use crate::Test;
use crate::test::effect;
use std::marker::PhantomData;
use threadcheck_harness::access::{Access, Shared, Sharing};
use threadcheck_harness::internal::{
    Arguments, Operation, body, holding_body, model_step, releasing_body,
};
use threadcheck_harness::proptest::strategy::Strategy;
use threadcheck_harness::{Generated, Guards, Held, Ids};

/// # Values that flow
impl<S, M: 'static, C: Access> Test<S, M, C> {
    /// The next operation gives an id, for [`using`](Self::using) and [`taking`](Self::taking). The
    /// model gives an id of its own, and gets that one back.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use threadcheck_stm::{Ids, Test};
    ///
    /// let keys = Ids::new("k");
    /// Test::new(|| (), || ())
    ///     .giving(&keys)
    ///     .op_with("share", 0..3u8, |_, value| Some(Arc::new(value)), |_, value| Some(value))
    ///     .using(&keys)
    ///     .op("read", |(_, shared)| *shared, |(_, value)| value)
    /// #   .scenarios(20)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn giving<V: 'static, N: 'static>(mut self, ids: &Ids<V, N>) -> Giving<S, M, C, V, N> {
        self.definition.giving(ids.into());
        Giving(self, PhantomData)
    }

    /// The next operation gets a guard, which its thread holds until a later call releases it, or
    /// the scenario ends. While it holds one, a thread makes no blocking call that is not async.
    /// See [`Lock`](crate::models::Lock) for an example.
    #[track_caller]
    pub fn holding<T: 'static>(mut self, guards: &Guards<T>) -> Holding<S, M, C, T>
    where
        C: Sharing<S>,
    {
        self.definition.giving(guards.into());
        Holding(self, PhantomData)
    }

    /// Declares `drop(g1)`, which drops a guard that its thread holds.
    #[track_caller]
    pub fn op_release<T: 'static>(
        mut self,
        guards: &Guards<T>,
        model: impl Fn(&mut M) + 'static,
    ) -> Test<S, M, C::After> {
        self.definition.using(guards.into());
        self.definition.next.takes = true;
        self.add(Operation::new("drop", Arguments::none(), releasing_body()), effect(model))
    }
}

/// A test whose next operation gives an id or `None`: a `V` in the structure, an `N` in the model.
#[must_use = "declare the operation that gives the id"]
pub struct Giving<S, M, C, V, N>(Test<S, M, C>, PhantomData<fn(V, N)>);

impl<S, M: 'static, C: Access, V, N> Giving<S, M, C, V, N>
where
    V: PartialEq + Send + Sync + 'static,
    N: PartialEq + 'static,
{
    /// Like [`Test::op`].
    pub fn op(
        self,
        name: &str,
        run: impl for<'a> Fn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
        ) -> Option<V> // An id cannot borrow from the structure, or be async.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>) -> Option<N> + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.gave(run(view)));
        self.declare(Operation::new(name, Arguments::none(), body), move |state, ()| model(state))
    }

    /// Like [`Test::op_with`].
    pub fn op_with<G: Strategy<Value: Generated> + 'static>(
        self,
        name: &str,
        arguments: G,
        run: impl for<'a> Fn(
            C::View<'a>, // `&S` is shared: for `&mut self`, use a `Mutex`, `pair` or `handles`.
            G::Value,
        ) -> Option<V> // An id cannot borrow from the structure, or be async.
        + Send
        + Sync
        + 'static,
        model: impl for<'a> Fn(C::ModelView<'a, M>, G::Value) -> Option<N> + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, G::Value>(move |view, value, call| call.gave(run(view, value)));
        self.declare(Operation::new(name, Arguments::of(arguments), body), model)
    }

    fn declare<A: Generated>(
        self,
        operation: Operation,
        model: impl for<'a> Fn(C::ModelView<'a, M>, A) -> Option<N> + 'static,
    ) -> Test<S, M, C::After> {
        let model = model_step::<C, M, A>(move |state, value, call| call.gave(model(state, value)));
        self.0.add(operation, model)
    }
}

/// A test whose next operation takes `&S` and gives a guard from [`hold`](crate::hold), or `None`.
/// The model's closure says whether there is a guard.
#[must_use = "declare the operation that gets the guard"]
pub struct Holding<S, M, C, T>(Test<S, M, C>, PhantomData<fn(T)>);

impl<S: 'static, M: 'static, C: Access, T: 'static> Holding<S, M, C, T> {
    /// Like [`Test::op`].
    pub fn op(
        self,
        name: &str,
        run: impl Fn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
        model: impl Fn(&mut M) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let body = holding_body(move |structure, (), _| run(structure));
        self.declare(Operation::new(name, Arguments::none(), body), move |state, ()| model(state))
    }

    /// Like [`Test::op_with`].
    pub fn op_with<G: Strategy<Value: Generated> + 'static>(
        self,
        name: &str,
        arguments: G,
        run: impl Fn(&S, G::Value) -> Option<Held<'_, T>> + Send + Sync + 'static,
        model: impl Fn(&mut M, G::Value) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let body = holding_body(move |structure, value, _| run(structure, value));
        self.declare(Operation::new(name, Arguments::of(arguments), body), model)
    }

    /// Like [`Test::op_async`].
    pub fn op_async(
        self,
        name: &str,
        run: impl AsyncFn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
        model: impl Fn(&mut M) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let body = holding_body(move |structure, (), call| call.wait(run(structure))?);
        let operation = Operation::new(name, Arguments::none(), body).asynchronous();
        self.declare(operation, move |state, ()| model(state))
    }

    /// Like [`Test::op_async_with`].
    pub fn op_async_with<G: Strategy<Value: Generated> + 'static>(
        self,
        name: &str,
        arguments: G,
        run: impl AsyncFn(&S, G::Value) -> Option<Held<'_, T>> + Send + Sync + 'static,
        model: impl Fn(&mut M, G::Value) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let body = holding_body(move |structure, value, call| call.wait(run(structure, value))?);
        self.declare(Operation::new(name, Arguments::of(arguments), body).asynchronous(), model)
    }

    fn declare<A: Generated>(
        self,
        operation: Operation,
        model: impl Fn(&mut M, A) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let model = model_step::<Shared<S>, M, A>(move |state, value, call| {
            call.gave(model(state, value).then_some(()));
        });
        self.0.add(operation, model)
    }
}
