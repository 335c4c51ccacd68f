//! Correct structures that must pass, whatever the schedule.
//!
//! Each gets 2,000 executions in each memory mode, or as many as `NO_FALSE_ALARM_EXECUTIONS` says.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock, RwLock, mpsc};
use threadcheck_lin::Memory;
use {threadcheck_lin as lin, threadcheck_stm as stm};

/// The settings that this build has. With none, some executions try weak memory.
const MEMORY_MODES: &[Option<Memory>] = match cfg!(threadcheck) {
    true => &[None, Some(Memory::Races), Some(Memory::Weak)],
    false => &[None],
};

/// In each memory mode, searches with one seed after another until there have been enough
/// executions.
macro_rules! passes {
    ($name:ident, $test:expr) => {
        #[test]
        fn $name() {
            let wanted = crate::amount("NO_FALSE_ALARM_EXECUTIONS", 2_000);
            let scenarios = (wanted / 50).clamp(1, 2_000);
            for &memory in MEMORY_MODES {
                let mut executions = 0;
                for seed in 0.. {
                    let test = memory.into_iter().fold($test, |test, it| test.memory(it));
                    let report = test.seed(seed).scenarios(scenarios).run();
                    executions += report.unwrap().executions();
                    if executions >= wanted {
                        break;
                    }
                }
                println!("{}, {memory:?}: {executions} executions", stringify!($name));
            }
        }
    };
}

passes! {
    std_mutex,
    lin::Test::new(Mutex::<Vec<u8>>::default)
        .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
        .op("pop", |stack| stack.lock().unwrap().pop())
}

passes! {
    std_rw_lock,
    lin::Test::new(RwLock::<Vec<u8>>::default)
        .op_with("push", 0..4u8, |stack, v| stack.write().unwrap().push(v))
        .op("pop", |stack| stack.write().unwrap().pop())
        .op("contents", |stack| stack.read().unwrap().clone())
}

passes! {
    std_once_lock,
    lin::Test::new(OnceLock::<Box<u8>>::new)
        .op_with("get_or_init", 0..4u8, |cell, v| **cell.get_or_init(|| Box::new(v)))
        .op_with("set", 0..4u8, |cell, v| cell.set(Box::new(v)))
        .op("get", |cell| cell.get().cloned())
}

passes! {
    std_mpsc,
    lin::Test::pair(mpsc::channel::<u8>)
        .first("sender")
        .cloned(1..=3)
        .op_with("send", 0..4u8, |sender, v| sender.send(v))
        .second("receiver")
        .op("try_recv", |receiver| receiver.try_recv())
}

passes! {
    parking_lot_mutex,
    lin::Test::new(parking_lot::Mutex::<Vec<u8>>::default)
        .op_with("push", 0..4u8, |stack, v| stack.lock().push(v))
        .op("pop", |stack| stack.lock().pop())
}

passes! {
    parking_lot_rw_lock,
    lin::Test::new(parking_lot::RwLock::<Vec<u8>>::default)
        .op_with("push", 0..4u8, |stack, v| stack.write().push(v))
        .op("pop", |stack| stack.upgradable_read().with_upgraded(Vec::pop))
        .op("contents", |stack| stack.read().clone())
}

passes! {
    once_cell,
    lin::Test::new(once_cell::sync::OnceCell::<Box<u8>>::new)
        .op_with("get_or_init", 0..4u8, |cell, v| **cell.get_or_init(|| Box::new(v)))
        .op_with("set", 0..4u8, |cell, v| cell.set(Box::new(v)))
        .op("get", |cell| cell.get().cloned())
}

passes! {
    arc_swap,
    lin::Test::new(|| arc_swap::ArcSwap::from_pointee(0u32))
        .op("load", |cell| **cell.load())
        .op_with("swap", 0..4u32, |cell, v| *cell.swap(Arc::new(v)))
        .op("increment", |cell| *cell.rcu(|old| **old + 1))
}

passes! {
    seg_queue,
    stm::Test::new(crossbeam_queue::SegQueue::<u8>::new, VecDeque::<u8>::new)
        .op_with("push", 0..4u8, |queue, v| queue.push(v), |model, v| model.push_back(v))
        .op("pop", |queue| queue.pop(), |model| model.pop_front())
}

passes! {
    crossbeam_channel,
    lin::Test::new(|| crossbeam_channel::bounded::<u8>(2))
        .op_with("try_send", 0..4u8, |(sender, _), v| sender.try_send(v))
        .op("try_recv", |(_, receiver)| receiver.try_recv())
}

passes! {
    dashmap,
    lin::Test::new(dashmap::DashMap::<u8, u8>::new)
        .op_with("insert", (0..3u8, 0..3u8), |map, (k, v)| map.insert(k, v))
        .op_with("remove", 0..3u8, |map, k| map.remove(&k))
        .op_with("get", 0..3u8, |map, k| map.get(&k).map(|v| *v))
        .op_with("or_insert", (0..3u8, 0..3u8), |map, (k, v)| *map.entry(k).or_insert(v))
}

passes! {
    spin_lock,
    lin::Test::new(SpinLocked::default).op_with("add", 0..4u32, |counter, n| counter.add(n))
}

/// A counter behind a spin lock with no hint and no back-off, whose holder allocates.
#[derive(Default)]
struct SpinLocked {
    is_locked: AtomicBool,
    total: AtomicU32,
}

impl SpinLocked {
    fn add(&self, amount: u32) -> u32 {
        while self.is_locked.swap(true, Acquire) {}
        let total = std::hint::black_box(Box::new(self.total.load(Relaxed) + amount));
        self.total.store(*total, Relaxed);
        self.is_locked.store(false, Release);
        *total
    }
}
