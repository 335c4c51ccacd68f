//! Cells, slabs and vectors.

use std::sync::Arc;
use threadcheck_lin::{Guards, Ids, Test, Tracked, hold_ref, tracked};

#[test]
fn arc_swap() {
    let guards = Guards::new("g");
    Test::new(|| arc_swap::ArcSwap::from_pointee(Tracked::new(0u8)))
        .op("load_full", |cell| cell.load_full().get())
        .op_with("store", tracked(0..4u8), |cell, v| cell.store(Arc::new(v)))
        .op_with("swap", tracked(0..4u8), |cell, v| cell.swap(Arc::new(v)).get())
        .op("rcu", |cell| cell.rcu(|v| Tracked::new(v.get() + 1)).get())
        .holding(&guards)
        .op("load", |cell| hold_ref(cell.load()))
        .reading(&guards)
        .op("deref", |(_, value)| value.get())
        .op_release(&guards)
        .check();
}

#[test]
fn arc_swap_without_fast_slots() {
    Test::new(|| arc_swap::ArcSwap::from_pointee(Tracked::new(0u8)))
        .handles(|_| {
            let other = arc_swap::ArcSwap::from_pointee(0u8);
            let guards = [(); 8].map(|()| other.load());
            (guards, other)
        })
        .op("load", |(cell, _)| cell.load().get())
        .op_with("swap", tracked(0..4u8), |(cell, _), v| cell.swap(Arc::new(v)).get())
        .op("rcu", |(cell, _)| cell.rcu(|v| Tracked::new(v.get() + 1)).get())
        .check();
}

#[test]
fn crossbeam_atomic_cell() {
    Test::new(crossbeam_utils::atomic::AtomicCell::<[u64; 3]>::default)
        .op("load", |cell| cell.load())
        .op_with("store", 0..3u64, |cell, v| cell.store([v; 3]))
        .op_with("swap", 0..3u64, |cell, v| cell.swap([v; 3]))
        .op_with("compare_exchange", (0..3u64, 0..3u64), |cell, (a, b)| {
            cell.compare_exchange([a; 3], [b; 3])
        })
        .check();
}

#[derive(Clone, Default)]
struct Sum(u32);

impl left_right::Absorb<u32> for Sum {
    fn absorb_first(&mut self, amount: &mut u32, _: &Self) {
        self.0 += *amount;
    }

    fn sync_with(&mut self, first: &Self) {
        self.0 = first.0;
    }
}

#[test]
fn left_right() {
    Test::pair(left_right::new::<Sum, u32>)
        .first("writer")
        .op_with("append", 1..4u32, |writer, n| _ = writer.append(n))
        .op("publish", |writer| _ = writer.publish())
        // Dropping the writer is two steps: it publishes, then it closes.
        .second("reader")
        .cloned(1..=3)
        .op("enter", |reader| reader.enter().map(|sum| sum.0))
        .op("enter_clone", |reader| reader.clone().enter().map(|sum| sum.0))
        .op_drop()
        .check();
}

#[test]
fn boxcar() {
    Test::new(boxcar::Vec::<Tracked>::new)
        .op_with("push", tracked(0..4u8), |vec, v| vec.push(v))
        .op_with("get", 0..4usize, |vec, i| vec.get(i).cloned())
        .spurious("None") // An index is reserved before it is written.
        .op("count", |vec| vec.count())
        .unchecked() // It lags behind `get`.
        .check();
}

#[test]
fn sharded_slab() {
    let keys = Ids::new("k");
    Test::new(sharded_slab::Slab::<Tracked>::new)
        .giving(&keys)
        .op_with("insert", tracked(0..4u8), |slab, v| slab.insert(v))
        .using(&keys)
        .op("get", |(slab, key)| slab.get(key).map(|v| v.get()))
        .using(&keys)
        .op("remove", |(slab, key)| slab.remove(key))
        .unchecked()
        .taking(&keys) // Beside a `remove`, it is a finding.
        .op("take", |(slab, key)| slab.take(key))
        .check();
}

#[test]
fn thread_local() {
    use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
    Test::new(thread_local::ThreadLocal::<AtomicU8>::new)
        .op("bump", |local| local.get_or_default().fetch_add(1, SeqCst))
        .op("get", |local| local.get().map(|n| n.load(SeqCst)))
        .op("count", |local| local.iter().count())
        .check();
}

#[test]
fn once_cell() {
    Test::new(once_cell::sync::OnceCell::<Tracked>::new)
        .op_with("set", tracked(0..3u8), |cell, v| cell.set(v))
        .op_with("get_or_init", tracked(0..3u8), |cell, v| cell.get_or_init(|| v).get())
        .op("get_or_fail", |cell| cell.get_or_try_init(|| Err(())).cloned())
        .op("get", |cell| cell.get().cloned())
        .op("wait", |cell| cell.wait().get())
        .blocking()
        .check();
}

#[test]
fn spin_once() {
    Test::new(spin::Once::<Tracked>::new)
        .op_with("call_once", tracked(0..3u8), |cell, v| cell.call_once(|| v).get())
        .op("get_or_fail", |cell| cell.try_call_once(|| Err(())).cloned())
        .op("get", |cell| cell.get().cloned())
        .op("poll", |cell| cell.poll().cloned())
        .check();
}

/// The operations of an async `OnceCell`. These share no trait.
macro_rules! async_once_cell {
    ($cell:ty) => {
        Test::new(<$cell>::new)
            .op_async_with("get_or_init", tracked(0..3u8), async |cell, v| {
                cell.get_or_init(async || v).await.get()
            })
            .cancellable()
            .op_async("get_or_fail", async |cell| {
                cell.get_or_try_init(async || Err(())).await.cloned()
            })
            .cancellable()
            .op("get", |cell| cell.get().cloned())
    };
}

#[test]
fn async_lock_once_cell() {
    async_once_cell!(async_lock::OnceCell<Tracked>)
        .op_async("wait", async |cell| cell.wait().await.get())
        .cancellable()
        .check();
}

#[test]
fn tokio_once_cell() {
    async_once_cell!(tokio::sync::OnceCell<Tracked>).check();
}
