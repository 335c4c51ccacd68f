//! Bugs that need a size, a stale value or a long wait, and so are out of reach of small plain searches.

use arc_swap::ArcSwap;
use crossbeam_deque::{Stealer, Worker};
use quick_cache::sync::Cache;
use std::convert::Infallible;
use std::sync::Arc;
use thread_local::ThreadLocal;
use threadcheck_lin::{self as lin, Memory, Tracked, tracked};

/// A thief copies from a buffer that the owner has replaced, and takes a task twice (RUSTSEC-2021-0093).
pub fn deque() -> crate::channels::ChannelTest<Worker<Tracked>, Stealer<Tracked>> {
    let ends = || {
        let owner = Worker::new_lifo();
        let thief = owner.stealer();
        (owner, thief)
    };
    // A batch is taken one task at a time, so no result is judged. `Tracked` sees a second drop.
    lin::Test::pair(ends)
        .crash_only()
        .first("owner")
        .op_with("push", tracked(0..3u8), |owner, task| owner.push(task))
        .op("pop", |owner| drop(owner.pop()))
        .second("thief")
        .cloned(1..=2)
        .op("steal", |thief| drop(thief.steal()))
        .op("steal_batch", |thief| thief.steal_batch(&Worker::new_lifo()).is_success())
}

/// A write that meets a load of the same key breaks the cache's lists (arthurprs/quick-cache 40).
pub fn quick_cache() -> lin::Test<Cache<u8, u8>> {
    // In every version a write cancels a load that is under way, which no order of calls explains.
    lin::Test::new(|| Cache::<u8, u8>::new(8))
        .crash_only()
        .op_with("load", 0..2u8, |cache, k| cache.get_or_insert_with(&k, || Ok::<_, Infallible>(k)))
        .op_with("insert", (0..2u8, 0..3u8), |cache, (k, v)| cache.insert(k, v))
        .op_with("get", 0..2u8, |cache, k| cache.get(&k))
        .op_with("remove", 0..2u8, |cache, k| cache.remove(&k))
}

/// `iter` finds a value by a relaxed load, and so races with its initialisation (Amanieu/thread_local-rs 33).
pub fn thread_local() -> lin::Test<ThreadLocal<u32>> {
    lin::Test::new(ThreadLocal::<u32>::new)
        .op("own", |locals| *locals.get_or(|| 7))
        .op("largest", |locals| locals.iter().max().copied())
        .memory(if cfg!(threadcheck) { Memory::Races } else { Memory::Sequential })
}

/// A reader confirms its pointer by a load that may be stale, and uses a freed value (vorner/arc-swap 198).
pub fn arc_swap() -> lin::Test<ArcSwap<u8>> {
    lin::Test::new(ArcSwap::<u8>::default).op("load", |shared| **shared.load()).op_with(
        "store",
        1..4u8,
        |shared, v| shared.store(Arc::new(v)),
    )
}
