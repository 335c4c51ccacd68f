//! Locks, semaphores and notifications.

use event_listener::{Event, Listener};
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Duration;
use threadcheck_lin::{Guards, Test, hold, yield_point};

const BRIEFLY: Duration = Duration::from_millis(1);

/// Loses an update unless the caller excludes all others.
fn bump(value: &mut u8) -> u8 {
    let before = *value;
    yield_point();
    *value = before + 1;
    before
}

#[test]
fn parking_lot_mutex() {
    use parking_lot::{Mutex, MutexGuard};
    Test::new(Mutex::<u8>::default)
        .op("lock", |mutex| bump(&mut mutex.lock()))
        .op("try_lock", |mutex| mutex.try_lock().map(|mut v| bump(&mut v)))
        .spurious("None")
        .op("try_lock_for", |mutex| mutex.try_lock_for(BRIEFLY).map(|mut v| bump(&mut v)))
        .spurious("None")
        .op("unlock_fair", |mutex| MutexGuard::unlock_fair(mutex.lock()))
        .op("bump", |mutex| MutexGuard::bump(&mut mutex.lock()))
        .check();
}

#[test]
fn parking_lot_rwlock() {
    use parking_lot::{RwLock, RwLockUpgradableReadGuard as Upgradable, RwLockWriteGuard as Write};
    Test::new(RwLock::<u8>::default)
        .op("read", |lock| *lock.read())
        .op("write", |lock| bump(&mut lock.write()))
        .op("upgrade", |lock| bump(&mut Upgradable::upgrade(lock.upgradable_read())))
        .op("downgrade", |lock| *Write::downgrade(lock.write()))
        .op("downgrade_to_upgradable", |lock| *Write::downgrade_to_upgradable(lock.write()))
        .op("downgrade_upgradable", |lock| *Upgradable::downgrade(lock.upgradable_read()))
        .op("unlock_fair", |lock| Write::unlock_fair(lock.write()))
        .op("try_read_for", |lock| lock.try_read_for(BRIEFLY).map(|v| *v))
        .spurious("None")
        .op("try_write_for", |lock| lock.try_write_for(BRIEFLY).map(|mut v| bump(&mut v)))
        .spurious("None")
        .op("try_upgrade_for", |lock| {
            Upgradable::try_upgrade_for(lock.upgradable_read(), BRIEFLY)
                .ok()
                .map(|mut v| bump(&mut v))
        })
        .spurious("None")
        .check();
}

#[test]
fn parking_lot_condvar() {
    Test::new(<(parking_lot::Mutex<u8>, parking_lot::Condvar)>::default)
        .op("post", |(count, posted)| {
            *count.lock() += 1;
            posted.notify_one();
        })
        .op("post_all", |(count, posted)| {
            let mut count = count.lock();
            *count += 1;
            posted.notify_all();
        })
        .op("take", |(count, posted)| {
            let mut count = count.lock();
            posted.wait_while(&mut count, |n| *n == 0);
            *count -= 1;
        })
        .blocking()
        .op("take_for", |(count, posted)| {
            let mut count = count.lock();
            posted.wait_while_for(&mut count, |n| *n == 0, BRIEFLY);
            count.checked_sub(1).map(|n| *count = n)
        })
        .check();
}

#[test]
fn spin_rwlock() {
    Test::new(spin::RwLock::<u8>::default)
        .op("read", |lock| *lock.read())
        .op("write", |lock| bump(&mut lock.write()))
        .op("upgrade", |lock| bump(&mut lock.upgradeable_read().upgrade()))
        .op("downgrade", |lock| *lock.write().downgrade())
        .op("try_read", |lock| lock.try_read().map(|v| *v))
        .spurious("None")
        .op("try_write", |lock| lock.try_write().map(|mut v| bump(&mut v)))
        .spurious("None")
        .op("try_upgradeable_read", |lock| lock.try_upgradeable_read().map(|v| *v))
        .spurious("None")
        .check();
}

#[test]
fn spin_mutex() {
    Test::new(spin::Mutex::<u8>::default)
        .op("lock", |mutex| bump(&mut mutex.lock()))
        .op("try_lock", |mutex| mutex.try_lock().map(|mut v| bump(&mut v)))
        .spurious("None")
        .check();
}

#[test]
fn crossbeam_sharded_lock() {
    Test::new(crossbeam_utils::sync::ShardedLock::<u8>::default)
        .op("read", |lock| *lock.read().unwrap())
        .op("write", |lock| bump(&mut lock.write().unwrap()))
        .op("try_write", |lock| lock.try_write().ok().map(|mut v| bump(&mut v)))
        .spurious("None")
        .check();
}

#[test]
fn async_lock_mutex() {
    let guards = Guards::new("g");
    Test::new(async_lock::Mutex::<()>::default)
        .holding(&guards)
        .op_async("lock", async |mutex| hold(mutex.lock().await))
        .cancellable()
        .holding(&guards)
        .op("try_lock", |mutex| hold(mutex.try_lock()?))
        .spurious("None")
        .op_release(&guards)
        .check();
}

#[test]
fn async_lock_rwlock() {
    use async_lock::{RwLock, RwLockUpgradableReadGuard as Upgradable, RwLockWriteGuard as Write};
    Test::new(RwLock::<u8>::default)
        .op_async("read", async |lock| *lock.read().await)
        .cancellable()
        .op_async("write", async |lock| bump(&mut *lock.write().await))
        .cancellable()
        .op_async("upgrade", async |lock| {
            bump(&mut *Upgradable::upgrade(lock.upgradable_read().await).await)
        })
        .cancellable()
        .op_async("downgrade", async |lock| *Write::downgrade(lock.write().await))
        .cancellable()
        .op("try_read", |lock| lock.try_read().map(|v| *v))
        .spurious("None")
        .op("try_write", |lock| lock.try_write().map(|mut v| bump(&mut v)))
        .spurious("None")
        .check();
}

#[test]
fn async_lock_semaphore() {
    // A second permit is a finding.
    let permits = Guards::new("p");
    Test::new(|| async_lock::Semaphore::new(1))
        .holding(&permits)
        .op_async("acquire", async |semaphore| hold(semaphore.acquire().await))
        .cancellable()
        .holding(&permits)
        .op("try_acquire", |semaphore| hold(semaphore.try_acquire()?))
        .op_release(&permits)
        .check();
}

#[test]
fn tokio_semaphore() {
    let permits = Guards::new("p");
    Test::new(|| tokio::sync::Semaphore::new(1))
        .holding(&permits)
        .op_async("acquire", async |semaphore| hold(semaphore.acquire().await.ok()?))
        .cancellable()
        .holding(&permits)
        .op("try_acquire", |semaphore| hold(semaphore.try_acquire().ok()?))
        .spurious("None")
        .op_with("add_permits", 1..3usize, |semaphore, n| semaphore.add_permits(n))
        .op("close", |semaphore| semaphore.close())
        .op_release(&permits)
        .check();
}

#[test]
fn tokio_rwlock() {
    Test::new(tokio::sync::RwLock::<u8>::default)
        .op_async("read", async |lock| *lock.read().await)
        .cancellable()
        .op_async("write", async |lock| bump(&mut *lock.write().await))
        .cancellable()
        .op_async("downgrade", async |lock| *lock.write().await.downgrade())
        .cancellable()
        .op("try_write", |lock| lock.try_write().ok().map(|mut v| bump(&mut v)))
        .spurious("None")
        .check();
}

#[test]
fn tokio_notify() {
    Test::new(tokio::sync::Notify::new)
        .op("notify_one", |notify| notify.notify_one())
        .op_async("notified", async |notify| notify.notified().await)
        .check();
}

#[test]
fn event_listener() {
    fn try_take(count: &AtomicU8) -> bool {
        count.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).is_ok()
    }
    use event_listener::IntoNotification;
    Test::new(<(AtomicU8, Event)>::default)
        .op("post", |(count, posted)| {
            count.fetch_add(1, SeqCst);
            posted.notify(1.additional());
        })
        .op("take", |(count, posted)| {
            loop {
                let listener = posted.listen();
                if try_take(count) {
                    break;
                }
                listener.wait();
            }
        })
        .blocking()
        .op_async("take_async", async |(count, posted)| {
            loop {
                let listener = posted.listen();
                if try_take(count) {
                    break;
                }
                listener.await;
            }
        })
        .cancellable()
        .check();
}

#[test]
fn parking_lot_recursive_rwlock() {
    use parking_lot::lock_api::{
        RwLockUpgradableReadGuard as Upgradable, RwLockWriteGuard as Write,
    };
    Test::new(parking_lot::RecursiveRwLock::<u8>::default)
        .op("read_twice", |lock| (*lock.read(), *lock.read()))
        .op("write", |lock| bump(&mut lock.write()))
        .op("upgrade", |lock| bump(&mut Upgradable::upgrade(lock.upgradable_read())))
        .op("downgrade", |lock| *Write::downgrade(lock.write()))
        .op("unlock_fair", |lock| Write::unlock_fair(lock.write()))
        .op("try_write_for", |lock| lock.try_write_for(BRIEFLY).map(|mut v| bump(&mut v)))
        .spurious("None")
        .check();
}

#[test]
fn parking_lot_once() {
    Test::new(parking_lot::Once::new)
        .op("call_once", |once| {
            let mut ran = false;
            once.call_once(|| ran = true);
            ran
        })
        .op("is_completed", |once| once.is_completed())
        .op("wait", |once| once.wait())
        .blocking()
        .check();
}
