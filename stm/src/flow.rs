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
    /// Says that the next operation gives an id. An id is a value that the structure chooses and
    /// that later calls pass back to it, such as the key of a slab. Those calls are declared with
    /// [`using`](Self::using) or [`taking`](Self::taking).
    ///
    /// The model gives an id of its own, and gets that one back. So it does not matter which id the
    /// structure chooses.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::{Ids, Test};
    ///
    /// fn insert(slots: &mut Vec<Option<u8>>, value: u8) -> Option<usize> {
    ///     slots.push(Some(value));
    ///     Some(slots.len() - 1)
    /// }
    ///
    /// let keys = Ids::new("k");
    /// Test::new(Mutex::<Vec<Option<u8>>>::default, Vec::new)
    ///     .giving(&keys)
    ///     .op_with("insert", 0..4u8, |arena, v| insert(&mut arena.lock().unwrap(), v), insert)
    ///     .using(&keys)
    ///     .op("get", |(arena, key)| arena.lock().unwrap()[key], |(slots, key)| slots[key])
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn giving<V: 'static, N: 'static>(mut self, ids: &Ids<V, N>) -> Giving<S, M, C, V, N> {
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
    /// use threadcheck_stm::{Guards, Test, hold_mut, models::Lock};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(|| Mutex::new(0u8), || (Lock::new(), 0u8))
    ///     .holding(&guards)
    ///     .op("try_lock", |mutex| hold_mut(mutex.try_lock().ok()?), |(lock, _)| lock.try_write())
    ///     .changing(&guards)
    ///     .op("mark", |(_, value)| replace(value, 1), |(_, value)| replace(value, 1))
    ///     .op_release(&guards, |(lock, _)| lock.unlock_write())
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn holding<T: 'static>(mut self, guards: &Guards<T>) -> Holding<S, M, C, T>
    where
        C: Sharing<S>,
    {
        self.definition.giving(guards.into());
        Holding(self, PhantomData)
    }

    /// Declares an operation that drops a guard which its thread holds: see
    /// [`holding`](Self::holding). Reports show a call of it as `drop(g1)`. `model` says what the
    /// drop does to the model.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::{Guards, Test, hold, models::Lock};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default, Lock::new)
    ///     .holding(&guards)
    ///     .op("lock", |mutex| hold(mutex.lock().unwrap()), Lock::try_write)
    ///     .blocks_while(Lock::blocks_write)
    ///     .op_release(&guards, Lock::unlock_write)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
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
    /// Declares the operation that gives the id, as [`Test::op`] does. It returns the id, or `None`
    /// if it has none to give.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_stm::{Ids, Test};
    ///
    /// // No two calls may give the same number.
    /// let tickets = Ids::new("t");
    /// Test::new(AtomicU32::default, || 0)
    ///     .giving(&tickets)
    ///     .op(
    ///         "take",
    ///         |next| Some(next.fetch_add(1, SeqCst)),
    ///         |next| Some(std::mem::replace(next, *next + 1)),
    ///     )
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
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
        model: impl for<'a> Fn(C::ModelView<'a, M>) -> Option<N> + 'static,
    ) -> Test<S, M, C::After> {
        let body = body::<C, ()>(move |view, (), call| call.gave(run(view)));
        self.declare(Operation::new(name, Arguments::none(), body), move |state, ()| model(state))
    }

    /// Declares the operation that gives the id, with an argument as in [`Test::op_with`]. It
    /// returns the id, or `None` if it has none to give.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::{Ids, Test};
    ///
    /// fn insert(slots: &mut Vec<Option<u8>>, value: u8) -> Option<usize> {
    ///     slots.push(Some(value));
    ///     Some(slots.len() - 1)
    /// }
    ///
    /// let keys = Ids::new("k");
    /// Test::new(Mutex::<Vec<Option<u8>>>::default, Vec::new)
    ///     .giving(&keys)
    ///     .op_with("insert", 0..4u8, |arena, v| insert(&mut arena.lock().unwrap(), v), insert)
    ///     .using(&keys)
    ///     .op("get", |(arena, key)| arena.lock().unwrap()[key], |(slots, key)| slots[key])
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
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
    /// Declares the operation that gets the guard, as [`Test::op`] does. It returns the guard
    /// wrapped in [`hold`](crate::hold), or `None` if it got none. `model` returns whether there is
    /// a guard.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::{Guards, Test, hold, models::Lock};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default, Lock::new)
    ///     .holding(&guards)
    ///     .op("try_lock", |mutex| hold(mutex.try_lock().ok()?), Lock::try_write)
    ///     .op_release(&guards, Lock::unlock_write)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn op(
        self,
        name: &str,
        run: impl Fn(&S) -> Option<Held<'_, T>> + Send + Sync + 'static,
        model: impl Fn(&mut M) -> bool + 'static,
    ) -> Test<S, M, C::After> {
        let body = holding_body(move |structure, (), _| run(structure));
        self.declare(Operation::new(name, Arguments::none(), body), move |state, ()| model(state))
    }

    /// Works like [`op`](Self::op), with an argument as in [`Test::op_with`].
    ///
    /// ```
    /// use threadcheck_stm::{Guards, Test, hold};
    /// use tokio::sync::Semaphore;
    ///
    /// fn try_acquire(free: &mut u32, wanted: u32) -> bool {
    ///     free.checked_sub(wanted).map(|rest| *free = rest).is_some()
    /// }
    ///
    /// let permits = Guards::new("p");
    /// Test::new(|| Semaphore::new(3), || 3)
    ///     .holding(&permits)
    ///     .op_with("try", 1..3u32, |it, n| hold(it.try_acquire_many(n).ok()?), try_acquire)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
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

    /// Works like [`op`](Self::op), for an async operation as in [`Test::op_async`].
    ///
    /// ```
    /// use threadcheck_stm::{Guards, Test, hold, models::Lock};
    /// use tokio::sync::Mutex;
    ///
    /// let guards = Guards::new("g");
    /// Test::new(Mutex::<()>::default, Lock::new)
    ///     .holding(&guards)
    ///     .op_async("lock", async |mutex| hold(mutex.lock().await), Lock::try_write)
    ///     .blocks_while(Lock::blocks_write)
    ///     .op_release(&guards, Lock::unlock_write)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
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

    /// Works like [`op`](Self::op), for an async operation with an argument as in
    /// [`Test::op_async_with`].
    ///
    /// ```
    /// use threadcheck_stm::{Guards, Test, hold};
    /// use tokio::sync::Mutex;
    ///
    /// let guards = Guards::new("g");
    /// Test::new(<[Mutex<()>; 2]>::default, || [false; 2])
    ///     .holding(&guards)
    ///     .op_async_with(
    ///         "lock",
    ///         0..2usize,
    ///         async |rows, row| hold(rows[row].lock().await),
    ///         |taken, row| !std::mem::replace(&mut taken[row], true),
    ///     )
    ///     .blocks_while_with(|taken, &row: &usize| taken[row])
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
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
