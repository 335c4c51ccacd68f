//! The modifiers of an operation. The harness has their code and text; here are the examples.

use crate::Test;
use threadcheck_harness::internal::{HandleUse, Operation, Pattern, Wait};

/// # Modifiers of the last operation
///
/// Each of these applies to the operation that was declared just before it.
impl<S, C> Test<S, C> {
    threadcheck_harness::operation_modifiers! {
        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_lin::Test;
        ///
        /// Test::new(Mutex::<Vec<u8>>::default)
        ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
        ///     .weight(3) // Pushes outnumber pops, so the stack grows.
        ///     .op("pop", |stack| stack.lock().unwrap().pop())
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        weight,

        /// ```
        /// use std::sync::OnceLock;
        /// use threadcheck_lin::Test;
        ///
        /// Test::new(OnceLock::<u8>::new)
        ///     .op_with("init", 0..4u8, |cell, v| cell.set(v).unwrap())
        ///     .once()
        ///     .op("get", |cell| cell.get().copied())
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        once,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// Test::new(AtomicU32::default)
        ///     .op("tick", |clock| clock.store(clock.load(SeqCst) + 1, SeqCst))
        ///     .one_thread() // Two threads could lose a tick.
        ///     .op("now", |clock| clock.load(SeqCst))
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        one_thread,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// fn spend(coins: &AtomicU32) {
        ///     coins.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).expect("no coins");
        /// }
        ///
        /// Test::new(AtomicU32::default)
        ///     .op("earn", |coins| _ = coins.fetch_add(1, SeqCst))
        ///     .op("spend", spend)
        ///     .may_panic()
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        may_panic,

        /// ```
        /// use std::sync::mpsc;
        /// use threadcheck_lin::Test;
        ///
        /// Test::pair(mpsc::channel::<u8>)
        ///     .first("sender")
        ///     .op_with("send", 0..4u8, |sender, v| sender.send(v))
        ///     .second("receiver")
        ///     .op("recv", |receiver| receiver.recv())
        ///     .blocking()
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        blocking,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// Test::new(AtomicU32::default)
        ///     .op("add", |counter| _ = counter.fetch_add(1, SeqCst))
        ///     .op("get", |counter| counter.load(SeqCst))
        ///     .obstruction_free()
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        obstruction_free,

        /// ```
        /// use threadcheck_lin::Test;
        /// use tokio::sync::mpsc;
        ///
        /// Test::pair(mpsc::unbounded_channel::<u8>)
        ///     .first("sender")
        ///     .op_with("send", 0..4u8, |sender, v| sender.send(v).unwrap())
        ///     .second("receiver")
        ///     .op_async("recv", async |receiver| receiver.recv().await)
        ///     .cancellable() // A cancelled `recv` must not lose a value.
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        cancellable,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// // Only a call that overlaps a visit sees more than 0, so no specification predicts it.
        /// Test::new(AtomicU32::default)
        ///     .op("visit", |inside| {
        ///         inside.fetch_add(1, SeqCst);
        ///         std::thread::yield_now();
        ///         inside.fetch_sub(1, SeqCst);
        ///     })
        ///     .op("inside", |inside| inside.load(SeqCst))
        ///     .unchecked()
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        unchecked,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// // Only a call that overlaps a visit sees more than 0, so no specification predicts it.
        /// Test::new(AtomicU32::default)
        ///     .op("visit", |inside| {
        ///         inside.fetch_add(1, SeqCst);
        ///         std::thread::yield_now();
        ///         inside.fetch_sub(1, SeqCst);
        ///     })
        ///     .op("inside", |inside| inside.load(SeqCst))
        ///     .satisfies(|&inside: &u32| inside < 8) // No scenario has more than 8 threads.
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        satisfies,

        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_lin::Test;
        ///
        /// Test::new(Mutex::<u8>::default)
        ///     .op_with("set", 0..4u8, |cell, v| *cell.lock().unwrap() = v)
        ///     .op("try_get", |cell| cell.try_lock().ok().map(|v| *v))
        ///     .spurious("None") // Another call may hold the lock.
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        spurious,

        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_lin::Test;
        ///
        /// Test::new(Mutex::<u8>::default)
        ///     .op_with("set", 0..4u8, |cell, v| *cell.lock().unwrap() = v)
        ///     .op("try_get", |cell| cell.try_lock().ok().map(|v| *v))
        ///     .spurious_if(|result: &Option<u8>| result.is_none())
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        spurious_if,

        /// ```
        /// use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
        /// use threadcheck_lin::Test;
        ///
        /// // A weak exchange may fail for no reason.
        /// fn try_lock(flag: &AtomicBool) -> bool {
        ///     flag.compare_exchange_weak(false, true, SeqCst, SeqCst).is_ok()
        /// }
        ///
        /// Test::new(AtomicBool::default)
        ///     .op("try_lock", try_lock)
        ///     .spurious("false")
        ///     .even_alone()
        ///     .op("unlock", |flag| flag.store(false, SeqCst))
        /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
        ///     .check();
        /// ```
        even_alone,
    }
}
