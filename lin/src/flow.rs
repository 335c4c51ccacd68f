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
    /// Says that the next operation gives an id. An id is a value that the structure chooses and
    /// that later calls pass back to it, such as the key of a slab. Those calls are declared with
    /// [`using`](Self::using) or [`taking`](Self::taking).
    ///
    /// It does not matter which id the structure chooses: two ids need only be equal exactly when
    /// those of the specification are.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::{Ids, Test};
    ///
    /// fn insert(slots: &mut Vec<Option<u8>>, value: u8) -> Option<usize> {
    ///     slots.push(Some(value));
    ///     Some(slots.len() - 1)
    /// }
    ///
    /// let keys = Ids::new("k");
    /// Test::new(Mutex::<Vec<Option<u8>>>::default)
    ///     .giving(&keys)
    ///     .op_with("insert", 0..4u8, |arena, v| insert(&mut arena.lock().unwrap(), v))
    ///     .using(&keys)
    ///     .op("get", |(arena, key)| arena.lock().unwrap()[key])
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn giving<V: 'static>(mut self, ids: &Ids<V>) -> Giving<S, C, V> {
        self.definition.giving(ids.into());
        Giving(self, PhantomData)
    }

    /// Says that the next operation gets a guard. A guard is a value that a thread keeps across
    /// calls, such as a lock guard or a permit. The thread holds it until
    /// [`op_release`](Self::op_release) drops it, or until the scenario ends.
    ///
    /// While a thread holds a guard, it makes no blocking call that is not async.
    ///
    /// ```
    /// use std::{mem::replace, sync::Mutex};
    /// use threadcheck_lin::{Guards, Test, hold_mut};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(|| Mutex::new(0u8))
    ///     .holding(&guards)
    ///     .op("try_lock", |mutex| hold_mut(mutex.try_lock().ok()?))
    ///     .changing(&guards)
    ///     .op("mark", |(_, value)| replace(value, 1))
    ///     .op_release(&guards)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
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

    /// Declares an operation that drops a guard which its thread holds: see
    /// [`holding`](Self::holding). Reports show a call of it as `drop(g1)`.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::{Guards, Test, hold};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default)
    ///     .holding(&guards)
    ///     .op("lock", |mutex| hold(mutex.lock().unwrap()))
    ///     .blocking()
    ///     .op_release(&guards)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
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
    /// Declares the operation that gives the id, as [`Test::op`] does. It returns the id, or `None`
    /// if it has none to give.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_lin::{Ids, Test};
    ///
    /// // No two calls may give the same number.
    /// let tickets = Ids::new("t");
    /// Test::new(AtomicU32::default)
    ///     .giving(&tickets)
    ///     .op("take", |next| Some(next.fetch_add(1, SeqCst)))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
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

    /// Declares the operation that gives the id, with an argument as in [`Test::op_with`]. It
    /// returns the id, or `None` if it has none to give.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::{Ids, Test};
    ///
    /// fn insert(slots: &mut Vec<Option<u8>>, value: u8) -> Option<usize> {
    ///     slots.push(Some(value));
    ///     Some(slots.len() - 1)
    /// }
    ///
    /// let keys = Ids::new("k");
    /// Test::new(Mutex::<Vec<Option<u8>>>::default)
    ///     .giving(&keys)
    ///     .op_with("insert", 0..4u8, |arena, v| insert(&mut arena.lock().unwrap(), v))
    ///     .using(&keys)
    ///     .op("get", |(arena, key)| arena.lock().unwrap()[key])
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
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
    /// Declares the operation that gets the guard, as [`Test::op`] does. It returns the guard
    /// wrapped in [`hold`](crate::hold), or `None` if it got none.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::{Guards, Test, hold};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default)
    ///     .holding(&guards)
    ///     .op("try_lock", |mutex| hold(mutex.try_lock().ok()?))
    ///     .op_release(&guards)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op(
        self,
        name: &str,
        run: impl Fn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, (), _| run(structure));
        self.0.add(Operation::new(name, Arguments::none(), body))
    }

    /// Works like [`op`](Self::op), with an argument as in [`Test::op_with`].
    ///
    /// ```
    /// use threadcheck_lin::{Guards, Test, hold};
    /// use tokio::sync::Semaphore;
    ///
    /// let permits = Guards::new("p");
    /// Test::new(|| Semaphore::new(3))
    ///     .holding(&permits)
    ///     .op_with("try", 1..3u32, |it, n| hold(it.try_acquire_many(n).ok()?))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_with<G: Strategy<Value: Generated> + 'static>(
        self,
        name: &str,
        arguments: G,
        run: impl Fn(&S, G::Value) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, value, _| run(structure, value));
        self.0.add(Operation::new(name, Arguments::of(arguments), body))
    }

    /// Works like [`op`](Self::op), for an async operation as in [`Test::op_async`].
    ///
    /// ```
    /// use threadcheck_lin::{Guards, Test, hold};
    /// use tokio::sync::Mutex;
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default)
    ///     .holding(&guards)
    ///     .op_async("lock", async |mutex| hold(mutex.lock().await))
    ///     .op_release(&guards)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op_async(
        self,
        name: &str,
        run: impl AsyncFn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
    ) -> Test<S, C::After> {
        let body = holding_body(move |structure, (), call| call.wait(run(structure))?);
        self.0.add(Operation::new(name, Arguments::none(), body).asynchronous())
    }

    /// Works like [`op`](Self::op), for an async operation with an argument as in
    /// [`Test::op_async_with`].
    ///
    /// ```
    /// use threadcheck_lin::{Guards, Test, hold};
    /// use tokio::sync::Mutex;
    ///
    /// let guards = Guards::new("g");
    /// Test::new(<[Mutex<()>; 2]>::default)
    ///     .holding(&guards)
    ///     .op_async_with("lock", 0..2usize, async |rows, row| hold(rows[row].lock().await))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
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
