//! Operations that give ids and guards to later calls.
//!
//! As in `test.rs`, the comments on bounds are for the compiler to quote.

use crate::Test;
use std::marker::PhantomData;
use threadcheck_harness::access::{Access, Sharing};
use threadcheck_harness::internal::{Arguments, Operation, body, holding_body, releasing_body};
use threadcheck_harness::proptest::strategy::Strategy;
use threadcheck_harness::{Generated, Guards, Held, Ids};

/// # Values that flow
impl<S, C: Access> Test<S, C> {
    /// The next operation gives an id, for [`using`](Self::using) and [`taking`](Self::taking).
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::{Ids, Test};
    ///
    /// let keys = Ids::new("k");
    /// Test::new(Mutex::<Vec<u8>>::default)
    ///     .giving(&keys)
    ///     .op_with("insert", 0..3u8, |arena, value| {
    ///         let mut arena = arena.lock().unwrap();
    ///         arena.push(value);
    ///         Some(arena.len() - 1)
    ///     })
    ///     .using(&keys)
    ///     .op("get", |(arena, key)| arena.lock().unwrap()[key])
    /// #   .scenarios(20)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn giving<V: 'static>(mut self, ids: &Ids<V>) -> Giving<S, C, V> {
        self.definition.giving(ids.into());
        Giving(self, PhantomData)
    }

    /// The next operation gets a guard, which its thread holds until a later call releases it, or
    /// the scenario ends. While it holds one, a thread makes no blocking call that is not async.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::{Guards, Test, hold_mut};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(|| Mutex::new(0))
    ///     .holding(&guards)
    ///     .op("try_lock", |mutex| hold_mut(mutex.try_lock().ok()?))
    ///     .changing(&guards)
    ///     .op("take", |(_, value)| std::mem::replace(value, 1))
    ///     .op_release(&guards)
    /// #   .scenarios(20)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn holding<T: 'static>(mut self, guards: &Guards<T>) -> Holding<S, C, T>
    where
        C: Sharing<S>,
    {
        self.definition.giving(guards.into());
        Holding(self, PhantomData)
    }

    /// Declares `drop(g1)`, which drops a guard that its thread holds.
    #[track_caller]
    pub fn op_release<T: 'static>(mut self, guards: &Guards<T>) -> Test<S, C::After> {
        self.definition.using(guards.into());
        self.definition.next.takes = true;
        self.add(Operation::new("drop", Arguments::none(), releasing_body()))
    }
}

/// A test whose next operation gives an id of type `V`, or `None`.
#[must_use = "declare the operation that gives the id"]
pub struct Giving<S, C, V>(Test<S, C>, PhantomData<fn(V)>);

impl<S, C: Access, V: PartialEq + Send + Sync + 'static> Giving<S, C, V> {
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
    ) -> Test<S, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.gave(run(view)));
        self.0.add(Operation::new(name, Arguments::none(), body))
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
    ) -> Test<S, C::After> {
        let body = body::<C, G::Value>(move |view, value, call| call.gave(run(view, value)));
        self.0.add(Operation::new(name, Arguments::of(arguments), body))
    }
}

/// A test whose next operation takes `&S` and gives a guard from [`hold`](crate::hold), or `None`.
#[must_use = "declare the operation that gets the guard"]
pub struct Holding<S, C, T>(Test<S, C>, PhantomData<fn(T)>);

impl<S: 'static, C: Access, T: 'static> Holding<S, C, T> {
    /// Like [`Test::op`].
    pub fn op(
        self,
        name: &str,
        run: impl Fn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, (), _| run(structure));
        self.0.add(Operation::new(name, Arguments::none(), body))
    }

    /// Like [`Test::op_with`].
    pub fn op_with<G: Strategy<Value: Generated> + 'static>(
        self,
        name: &str,
        arguments: G,
        run: impl Fn(&S, G::Value) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, value, _| run(structure, value));
        self.0.add(Operation::new(name, Arguments::of(arguments), body))
    }

    /// Like [`Test::op_async`].
    pub fn op_async(
        self,
        name: &str,
        run: impl AsyncFn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, (), call| call.wait(run(structure))?);
        self.0.add(Operation::new(name, Arguments::none(), body).asynchronous())
    }

    /// Like [`Test::op_async_with`].
    pub fn op_async_with<G: Strategy<Value: Generated> + 'static>(
        self,
        name: &str,
        arguments: G,
        run: impl AsyncFn(&S, G::Value) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, value, call| call.wait(run(structure, value))?);
        self.0.add(Operation::new(name, Arguments::of(arguments), body).asynchronous())
    }
}
