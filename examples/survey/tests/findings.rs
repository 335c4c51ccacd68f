//! The bugs of `docs/findings.md`. Each test lists the fewest operations that show one, prints the
//! report, and starts to fail once the crate is mended.
#![cfg(threadcheck)]

use std::time::Duration;
use threadcheck_lin::FailureKind::{self, LostWakeUp, NotLinearizable, Panic};
use threadcheck_lin::{Scenario, Test, Tracked, tracked};

const BRIEFLY: Duration = Duration::from_millis(1);
const SEED: u64 = 1;
const SCENARIOS: u64 = 3_000;

#[track_caller]
fn confirm<S, C>(kind: FailureKind, calls: usize, test: Test<S, C>) {
    let failure = test.seed(SEED).scenarios(SCENARIOS).expect_failure();
    println!("{failure}");
    assert_eq!((failure.kind(), failure.operations()), (kind, calls));
}

#[test]
fn spin_downgrade_erases_a_reader() {
    let test = Test::new(spin::RwLock::<u8>::default)
        .op("read", |lock| *lock.read())
        .op("downgrade_to_upgradeable", |lock| *lock.write().downgrade_to_upgradeable());
    confirm(Panic, 2, test);
}

#[test]
fn async_lock_downgrade_wakes_no_reader() {
    use async_lock::{RwLock, RwLockWriteGuard};
    let test = Test::new(RwLock::<u8>::default)
        .op_async("read", async |lock| *lock.read().await)
        .op_async("downgrade_to_upgradable", async |lock| {
            *RwLockWriteGuard::downgrade_to_upgradable(lock.write().await)
        });
    confirm(LostWakeUp, 2, test);
}

#[test]
fn async_lock_semaphore_wakes_one_for_two_permits() {
    let test = Test::new(|| async_lock::Semaphore::new(0))
        .op_async("acquire", async |semaphore| semaphore.acquire().await.forget())
        .op("add_permit", |semaphore| semaphore.add_permits(1));
    confirm(LostWakeUp, 4, test);
}

#[test]
fn concurrent_queue_force_push_reopens() {
    let test = Test::new(|| concurrent_queue::ConcurrentQueue::<u8>::bounded(2))
        .op("force_push", |queue| queue.force_push(0))
        .op("close", |queue| queue.close());
    confirm(NotLinearizable, 5, test);
}

#[test]
fn async_channel_force_send_reopens() {
    let test = Test::new(|| async_channel::bounded::<u8>(2))
        .op("force_send", |(sender, _)| sender.force_send(0))
        .op("close", |(_, receiver)| receiver.close());
    confirm(NotLinearizable, 5, test);
}

#[test]
fn flume_recv_timeout_strands_a_sender() {
    let test = Test::pair(|| flume::bounded::<u8>(1))
        .first("sender")
        .op("send", |sender| sender.send(0))
        .blocking()
        .second("receiver")
        .op("recv_timeout", |receiver| receiver.recv_timeout(BRIEFLY));
    confirm(LostWakeUp, 3, test);
}

#[test]
fn kanal_send_keeps_a_stale_waker() {
    let test = Test::pair(|| kanal::bounded_async::<u8>(1))
        .first("sender")
        .op_async("send", async |sender| sender.send(0).await)
        .second("receiver")
        .op("try_recv", |receiver| receiver.try_recv());
    confirm(LostWakeUp, 3, test);
}

#[test]
fn kanal_send_timeout_leaks() {
    let test = Test::new(|| kanal::bounded::<Tracked>(0)).op_with(
        "send_timeout",
        tracked(0..1u8),
        |(sender, _), v| sender.send_timeout(v, BRIEFLY),
    );
    confirm(FailureKind::Leak, 1, test);
}

#[test]
fn scc_remove_misses_an_upserted_key() {
    let test = Test::new(scc::TreeIndex::<u8, u8>::new)
        .op("upsert", |map| map.upsert_sync(0, 0))
        .op("remove", |map| map.remove_sync(&0));
    confirm(NotLinearizable, 3, test);
}

#[test]
fn thingbuf_send_spins_on_a_skipped_slot() {
    let test = Test::pair(|| thingbuf::mpsc::blocking::channel::<u8>(2))
        .first("sender")
        .op("send", |sender| sender.send(0).is_ok())
        .blocking()
        .second("receiver")
        .op("recv", |receiver| receiver.recv())
        .blocking();
    confirm(LostWakeUp, 4, test);
}

#[test]
fn sharded_slab_removes_twice() {
    let keys = threadcheck_lin::Ids::new("k");
    let test = Test::new(sharded_slab::Slab::<u8>::new)
        .giving(&keys)
        .op("insert", |slab| slab.insert(0))
        .using(&keys)
        .op("remove", |(slab, key)| slab.remove(key));
    confirm(NotLinearizable, 3, test);
}

#[test]
fn crossbeam_skiplist_insert_hides_the_key() {
    let test = Test::new(crossbeam_skiplist::SkipMap::<u8, u8>::new)
        .op("insert", |map| drop(map.insert(0, 0)))
        .op("get", |map| map.get(&0).is_some());
    confirm(NotLinearizable, 3, test);
}

#[test]
fn crossbeam_skiplist_removes_twice() {
    let test = Test::new(crossbeam_skiplist::SkipMap::<u8, u8>::new)
        .op("get_or_insert", |map| drop(map.get_or_insert(0, 0)))
        .op("remove", |map| map.remove(&0).is_some());
    confirm(NotLinearizable, 3, test);
}

#[test]
fn thingbuf_pop_skips_a_value() {
    let test = Test::new(|| thingbuf::ThingBuf::<u8>::new(2))
        .op("push", |queue| queue.push(0).is_ok())
        .spurious("false")
        .even_alone()
        .op("pop", |queue| queue.pop())
        .spurious("None");
    confirm(NotLinearizable, 7, test);
}

#[test]
fn flume_async_overfills() {
    let test = Test::pair(|| flume::bounded::<u8>(1))
        .first("sender")
        .op("send", |sender| sender.send(0))
        .blocking()
        .second("receiver")
        .op_async("recv", async |receiver| receiver.recv_async().await);
    let scenario = Scenario::new().thread(["send()"; 3]).thread(["recv()"]);
    confirm(NotLinearizable, 4, test.scenario(scenario));
}

#[test]
fn flume_async_misses_a_value() {
    let test = Test::pair(flume::unbounded::<u8>)
        .first("sender")
        .op("send", |sender| sender.send(0))
        .second("receiver")
        .cloned(2)
        .op_async("recv", async |receiver| receiver.recv_async().await);
    confirm(LostWakeUp, 4, test);
}
