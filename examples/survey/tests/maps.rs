//! Maps and caches.

use threadcheck_lin::Test;
use threadcheck_survey::Colliding;

#[test]
fn dashmap() {
    Test::new(|| dashmap::DashMap::<u8, u8>::with_shard_amount(2))
        .op_with("insert", (0..4u8, 0..3u8), |map, (k, v)| map.insert(k, v))
        .op_with("remove", 0..4u8, |map, k| map.remove(&k))
        .op_with("remove_if", 0..4u8, |map, k| map.remove_if(&k, |_, v| *v > 0))
        .op_with("get", 0..4u8, |map, k| map.get(&k).map(|v| *v))
        .op_with("entry", 0..4u8, |map, k| *map.entry(k).and_modify(|v| *v += 1).or_insert(0))
        .op_with("alter", 0..4u8, |map, k| map.alter(&k, |_, v| v + 1))
        .op("shrink_to_fit", |map| map.shrink_to_fit())
        .check();
}

fn papaya(mode: fn() -> papaya::ResizeMode) {
    Test::new(move || papaya::HashMap::<u8, u8>::builder().capacity(1).resize_mode(mode()).build())
        .op_with("insert", (0..8u8, 0..3u8), |map, (k, v)| map.pin().insert(k, v).copied())
        .op_with("get_or_insert", (0..8u8, 0..3u8), |map, (k, v)| *map.pin().get_or_insert(k, v))
        .op_with("update", 0..8u8, |map, k| map.pin().update(k, |v| v + 1).copied())
        .op_with("upsert", 0..8u8, |map, k| *map.pin().update_or_insert(k, |v| v + 1, 0))
        .op_with("remove", 0..8u8, |map, k| map.pin().remove(&k).copied())
        .op_with("remove_if", 0..8u8, |map, k| {
            map.pin().remove_if(&k, |_, v| *v > 0).is_ok_and(|e| e.is_some())
        })
        .op_with("get", 0..8u8, |map, k| map.pin().get(&k).copied())
        .op_with("reserve", 0..20usize, |map, n| map.pin().reserve(n))
        .check();
}

#[test]
fn papaya_blocking() {
    papaya(|| papaya::ResizeMode::Blocking);
}

#[test]
fn papaya_incremental() {
    papaya(|| papaya::ResizeMode::Incremental(1));
}

#[test]
fn papaya_default() {
    papaya(papaya::ResizeMode::default);
}

fn flurry<H: std::hash::BuildHasher + Default + Send + Sync + 'static>(
    capacity: usize,
    filled: u8,
) {
    Test::new(move || {
        let map = flurry::HashMap::<u8, u8, H>::with_capacity_and_hasher(capacity, H::default());
        (0..filled).for_each(|k| _ = map.pin().insert(k, 0));
        map
    })
    .op_with("insert", (0..filled + 4, 0..3u8), |map, (k, v)| map.pin().insert(k, v).copied())
    .op_with("try_insert", 0..filled + 4, |map, k| map.pin().try_insert(k, 1).is_ok())
    .op_with("compute", 0..filled + 4, |map, k| {
        map.pin().compute_if_present(&k, |_, v| v.checked_sub(1)).copied()
    })
    .op_with("remove", 0..filled + 4, |map, k| map.pin().remove(&k).copied())
    .op_with("get", 0..filled + 4, |map, k| map.pin().get(&k).copied())
    .op_with("reserve", 0..20usize, |map, n| map.pin().reserve(n))
    .check();
}

#[test]
fn flurry_resizing() {
    flurry::<Colliding<255>>(0, 0);
}

#[test]
fn flurry_tree_bins() {
    flurry::<Colliding<1>>(40, 8);
}

#[test]
fn scc_hash_map() {
    Test::new(scc::HashMap::<u8, u8>::new)
        .op_with("insert", (0..3u8, 0..3u8), |map, (k, v)| map.insert_sync(k, v))
        .op_with("remove", 0..3u8, |map, k| map.remove_sync(&k))
        .op_with("read", 0..3u8, |map, k| map.read_sync(&k, |_, v| *v))
        .op_async_with("insert_async", (0..3u8, 0..3u8), async |map, (k, v)| {
            map.insert_async(k, v).await
        })
        .op_async_with("remove_async", 0..3u8, async |map, k| map.remove_async(&k).await)
        .op_with("reserve", 0..200usize, |map, n| drop(map.reserve(n)))
        .check();
}

#[test]
fn scc_hash_index() {
    Test::new(scc::HashIndex::<u8, u8>::new)
        .op_with("insert", (0..3u8, 0..3u8), |map, (k, v)| map.insert_sync(k, v))
        .op_with("remove", 0..3u8, |map, k| map.remove_sync(&k))
        .op_with("update", (0..3u8, 0..3u8), |map, (k, v)| {
            map.get_sync(&k).map(|mut e| {
                e.update(v);
            })
        })
        .op_with("peek", 0..3u8, |map, k| map.peek_with(&k, |_, v| *v))
        .op_with("reserve", 0..200usize, |map, n| drop(map.reserve(n)))
        .check();
}

/// `upsert_sync` is left out: it is a finding.
fn scc_tree(filled: u8) {
    Test::new(move || {
        let map = scc::TreeIndex::<u8, u8>::new();
        (0..filled).for_each(|k| _ = map.insert_sync(k, 0));
        map
    })
    .op_with("insert", (0..filled + 4, 0..3u8), |map, (k, v)| map.insert_sync(k, v))
    .op_with("remove", 0..filled + 4, |map, k| map.remove_sync(&k))
    .op_with("read", 0..filled + 4, |map, k| map.read_sync(&k, |_, v| *v))
    .op_with("peek", 0..filled + 4, |map, k| map.peek_with(&k, |_, v| *v))
    .check();
}

#[test]
fn scc_tree_index() {
    scc_tree(0);
}

#[test]
fn scc_tree_index_splitting() {
    scc_tree(13);
}

#[test]
fn crossbeam_skiplist() {
    // `insert` and the result of `remove` are left out: they are findings.
    Test::new(crossbeam_skiplist::SkipMap::<u8, u8>::new)
        .op_with("get_or_insert", (0..4u8, 0..3u8), |map, (k, v)| *map.get_or_insert(k, v).value())
        .op_with("get", 0..4u8, |map, k| map.get(&k).map(|e| *e.value()))
        .op_with("remove", 0..4u8, |map, k| drop(map.remove(&k)))
        .check();
}

#[test]
fn moka() {
    Test::new(|| moka::sync::Cache::<u8, u8>::builder().build())
        .op_with("insert", (0..2u8, 0..3u8), |cache, (k, v)| cache.insert(k, v))
        .op_with("get", 0..2u8, |cache, k| cache.get(&k))
        .op_with("remove", 0..2u8, |cache, k| cache.remove(&k))
        .op("run_pending_tasks", |cache| cache.run_pending_tasks())
        .check();
}

/// `remove` is left out: a later `get_with` can still join the one whose value was removed.
#[test]
fn moka_get_with() {
    Test::new(|| moka::sync::Cache::<u8, u8>::builder().build())
        .op_with("get_with", (0..2u8, 0..3u8), |cache, (k, v)| cache.get_with(k, || v))
        .op_with("optionally_get_with", 0..2u8, |cache, k| cache.optionally_get_with(k, || None))
        .op_with("get", 0..2u8, |cache, k| cache.get(&k))
        .op("run_pending_tasks", |cache| cache.run_pending_tasks())
        .check();
}

#[test]
fn moka_upsert() {
    Test::new(|| moka::sync::Cache::<u8, u8>::builder().build())
        .op_with("upsert", 0..2u8, |cache, k| {
            cache.entry(k).and_upsert_with(|e| e.map_or(0, |e| e.into_value() + 1)).into_value()
        })
        .op_with("get", 0..2u8, |cache, k| cache.get(&k))
        .op("run_pending_tasks", |cache| cache.run_pending_tasks())
        .check();
}

#[test]
fn quick_cache() {
    Test::new(|| quick_cache::sync::Cache::<u8, u8>::new(16))
        .op_with("insert", (0..2u8, 0..3u8), |cache, (k, v)| cache.insert(k, v))
        .op_with("get", 0..2u8, |cache, k| cache.get(&k))
        .op_with("remove", 0..2u8, |cache, k| cache.remove(&k))
        .op_with("replace", (0..2u8, 0..3u8), |cache, (k, v)| cache.replace(k, v, false))
        .check();
}

#[test]
fn quick_cache_placeholders() {
    Test::new(|| quick_cache::sync::Cache::<u8, u8>::new(16))
        .op_with("get_or_insert", (0..2u8, 0..3u8), |cache, (k, v)| {
            cache.get_or_insert_with(&k, || Ok::<_, ()>(v))
        })
        .op_with("get_or_fail", 0..2u8, |cache, k| cache.get_or_insert_with(&k, || Err(())))
        .op_async_with("get_or_insert_async", (0..2u8, 0..3u8), async |cache, (k, v)| {
            cache.get_or_insert_async(&k, async { Ok::<_, ()>(v) }).await
        })
        .cancellable()
        .op_with("get", 0..2u8, |cache, k| cache.get(&k))
        .check();
}
