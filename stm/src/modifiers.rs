//! The modifiers of an operation. The harness has their code and text; here are the examples.

use crate::Test;
use threadcheck_harness::internal::{HandleUse, Operation, Pattern, Wait};

/// # Modifiers of the last operation
///
/// Each of these applies to the operation that was declared just before it.
impl<S, M, C> Test<S, M, C> {
    threadcheck_harness::operation_modifiers! {
        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(Mutex::<Vec<u8>>::default, Vec::<u8>::new)
        ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v), Vec::push)
        ///     .weight(3) // Pushes outnumber pops, so the stack grows.
        ///     .op("pop", |stack| stack.lock().unwrap().pop(), Vec::pop)
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        weight,

        /// ```
        /// use std::sync::OnceLock;
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(OnceLock::<u8>::new, || None)
        ///     .op_with("init", 0..4u8, |cell, v| cell.set(v).unwrap(), |it, v| *it = Some(v))
        ///     .once()
        ///     .op("get", |cell| cell.get().copied(), |model| *model)
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        once,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(AtomicU32::default, || 0)
        ///     .op("tick", |clock| clock.store(clock.load(SeqCst) + 1, SeqCst), |time| *time += 1)
        ///     .one_thread() // Two threads could lose a tick.
        ///     .op("now", |clock| clock.load(SeqCst), |time| *time)
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        one_thread,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_stm::Test;
        ///
        /// fn spend(coins: &AtomicU32) {
        ///     coins.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).expect("no coins");
        /// }
        ///
        /// Test::new(AtomicU32::default, || 0u32)
        ///     .op("earn", |coins| _ = coins.fetch_add(1, SeqCst), |n| *n += 1)
        ///     .op("spend", spend, |n| *n = n.checked_sub(1).expect("no coins"))
        ///     .may_panic()
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        may_panic,

        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(Mutex::<u32>::default, || 0)
        ///     .op("add", |total| *total.lock().unwrap() += 1, |total| *total += 1)
        ///     .blocking() // It must return in the end. To let the model wait, use `blocks_while`.
        ///     .op("get", |total| *total.lock().unwrap(), |total| *total)
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        blocking,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(AtomicU32::default, || 0)
        ///     .op("add", |counter| _ = counter.fetch_add(1, SeqCst), |count| *count += 1)
        ///     .op("get", |counter| counter.load(SeqCst), |count| *count)
        ///     .obstruction_free()
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        obstruction_free,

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
        ///     .cancellable() // A cancelled `recv` must not lose a value.
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        cancellable,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_stm::Test;
        ///
        /// // Only a call that overlaps a visit sees more than 0, so no specification predicts it.
        /// Test::new(AtomicU32::default, || ())
        ///     .op(
        ///         "visit",
        ///         |inside| {
        ///             inside.fetch_add(1, SeqCst);
        ///             std::thread::yield_now();
        ///             inside.fetch_sub(1, SeqCst);
        ///         },
        ///         |_| (),
        ///     )
        ///     .op("inside", |inside| inside.load(SeqCst), |_| 0)
        ///     .unchecked()
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        unchecked,

        /// ```
        /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        /// use threadcheck_stm::Test;
        ///
        /// // Only a call that overlaps a visit sees more than 0, so no specification predicts it.
        /// Test::new(AtomicU32::default, || ())
        ///     .op(
        ///         "visit",
        ///         |inside| {
        ///             inside.fetch_add(1, SeqCst);
        ///             std::thread::yield_now();
        ///             inside.fetch_sub(1, SeqCst);
        ///         },
        ///         |_| (),
        ///     )
        ///     .op("inside", |inside| inside.load(SeqCst), |_| 0)
        ///     .satisfies(|&inside: &u32| inside < 8) // No scenario has more than 8 threads.
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        satisfies,

        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(Mutex::<u8>::default, || 0u8)
        ///     .op_with("set", 0..4u8, |cell, v| *cell.lock().unwrap() = v, |model, v| *model = v)
        ///     .op("try_get", |cell| cell.try_lock().ok().map(|v| *v), |model| Some(*model))
        ///     .spurious("None") // Another call may hold the lock.
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        spurious,

        /// ```
        /// use std::sync::Mutex;
        /// use threadcheck_stm::Test;
        ///
        /// Test::new(Mutex::<u8>::default, || 0u8)
        ///     .op_with("set", 0..4u8, |cell, v| *cell.lock().unwrap() = v, |model, v| *model = v)
        ///     .op("try_get", |cell| cell.try_lock().ok().map(|v| *v), |model| Some(*model))
        ///     .spurious_if(|result: &Option<u8>| result.is_none())
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        spurious_if,

        /// ```
        /// use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
        /// use threadcheck_stm::Test;
        ///
        /// // A weak exchange may fail for no reason.
        /// fn try_lock(flag: &AtomicBool) -> bool {
        ///     flag.compare_exchange_weak(false, true, SeqCst, SeqCst).is_ok()
        /// }
        ///
        /// Test::new(AtomicBool::default, || false)
        ///     .op("try_lock", try_lock, |taken| !std::mem::replace(taken, true))
        ///     .spurious("false")
        ///     .even_alone()
        ///     .op("unlock", |flag| flag.store(false, SeqCst), |taken| *taken = false)
        /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
        ///     .check();
        /// ```
        even_alone,
    }
}
