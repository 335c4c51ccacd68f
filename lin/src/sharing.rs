//! How threads reach the structure. The harness has the code and text; here are the examples.

use crate::Test;
use std::marker::PhantomData;
use threadcheck_harness::access::*;
use threadcheck_harness::internal::*;
use threadcheck_harness::{Count, Guards, Ids};

threadcheck_harness::shared_builder! {
    [],

    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_lin::Test;
    ///
    /// Test::new(AtomicU32::default)
    ///     .role("writer", 1)
    ///     .op("tick", |clock| clock.store(clock.load(SeqCst) + 1, SeqCst))
    ///     .role("reader", 1..=2)
    ///     .op("now", |clock| clock.load(SeqCst))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    role,

    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck_lin::Test;
    ///
    /// fn transfer([from, to]: &[AtomicU32; 2]) {
    ///     from.fetch_sub(1, SeqCst);
    ///     to.fetch_add(1, SeqCst);
    /// }
    ///
    /// Test::new(|| [1_000, 0].map(AtomicU32::new))
    ///     .op("transfer", transfer)
    ///     .invariant("no money is lost", |[a, b]| a.load(SeqCst) + b.load(SeqCst) == 1_000)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    invariant,

    /// ```
    /// use std::sync::OnceLock;
    /// use threadcheck_lin::Test;
    ///
    /// Test::new(OnceLock::<u8>::new)
    ///     .op_with("set", 0..4u8, |cell, v| _ = cell.set(v))
    ///     .once()
    ///     .op("wait", |cell| *cell.wait())
    ///     .blocking()
    ///     .unblock(|cell| _ = cell.set(0))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    unblock,

    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_lin::Test;
    ///
    /// static STACK: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    ///
    /// Test::new(|| &STACK)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    ///     .op("pop", |stack| stack.lock().unwrap().pop())
    ///     .cleanup(|stack| stack.lock().unwrap().clear())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    cleanup,

    /// ```
    /// use std::sync::{Arc, Mutex};
    /// use threadcheck_lin::Test;
    ///
    /// /// A writer that counts its own lines.
    /// struct Writer(Arc<Mutex<Vec<u8>>>, usize);
    ///
    /// impl Writer {
    ///     fn write(&mut self, line: u8) {
    ///         self.0.lock().unwrap().push(line);
    ///         self.1 += 1;
    ///     }
    /// }
    ///
    /// Test::new(Arc::<Mutex<Vec<u8>>>::default)
    ///     .op("read", |log| log.lock().unwrap().clone())
    ///     .handles(|log| Writer(Arc::clone(log), 0))
    ///     .op_with("write", 0..4u8, |(_, writer), line| writer.write(line))
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    handles,

    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_lin::Test;
    ///
    /// Test::pair(mpsc::channel::<u8>)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v))
    ///     .second("receiver")
    ///     .op("try_recv", |receiver| receiver.try_recv())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    first,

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
    second,

    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_lin::Test;
    ///
    /// Test::pair(mpsc::channel::<u8>)
    ///     .first("sender")
    ///     .cloned(1..=3)
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v))
    ///     .second("receiver")
    ///     .op("try_recv", |receiver| receiver.try_recv())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    cloned,

    /// ```
    /// use threadcheck_lin::Test;
    /// use tokio::sync::oneshot;
    ///
    /// Test::pair(oneshot::channel::<u8>)
    ///     .first("sender")
    ///     .consuming()
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v).unwrap())
    ///     .second("receiver")
    ///     .op("try_recv", |receiver| receiver.try_recv().ok())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    consuming,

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
    using,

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
    ///     .taking(&keys)
    ///     .op("remove", |(it, key)| it.lock().unwrap()[key].take())
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    taking,

    /// ```
    /// use std::sync::RwLock;
    /// use threadcheck_lin::{Guards, Test, hold_ref};
    ///
    /// let guards = Guards::new("g");
    /// Test::new(|| RwLock::new(7u8))
    ///     .holding(&guards)
    ///     .op("read", |lock| hold_ref(lock.read().unwrap()))
    ///     .reading(&guards)
    ///     .op("get", |(_, value)| *value)
    ///     .op_release(&guards)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    reading,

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
    changing,

    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use std::time::Duration;
    /// use threadcheck_lin::Test;
    ///
    /// async fn take_slowly(tickets: &AtomicU32) -> u32 {
    ///     tokio::time::sleep(Duration::from_millis(1)).await;
    ///     tickets.fetch_add(1, SeqCst)
    /// }
    ///
    /// Test::new(AtomicU32::default)
    ///     .tokio()
    ///     .op_async("take", take_slowly)
    /// #   .seed(1).scenarios(10).engine(threadcheck_lin::Engine::Scheduled)
    ///     .check();
    /// ```
    tokio,
}
