//! Real bugs in published crates, each found from a list of operations.

#[path = "../../lists/channels.rs"]
pub mod channels;
#[cfg(feature = "deep")]
pub mod deep;
#[path = "../../lists/locks.rs"]
pub mod locks;
#[path = "../../lists/maps.rs"]
pub mod maps;
#[path = "../../lists/races.rs"]
pub mod races;
pub mod unfixed;

use tokio02::sync::mpsc as tokio_mpsc;

threadcheck_case::cases! {
    skiplist_get: unfixed::skiplist_get() => fails(NotLinearizable, 3);
    skiplist_remove: unfixed::skiplist_remove() => fails_instrumented(NotLinearizable, 3);
    dashmap: unfixed::dashmap() => fails_instrumented(NotLinearizable, 4);
    lasso: maps::lasso() => fails_instrumented(NotLinearizable, 2);
    // The same flaw also makes `enqueue` find no room after a `dequeue`, which takes five calls.
    heapless: unfixed::heapless() => fails_instrumented(NotLinearizable, 5);
    spin: locks::spin() => fails_instrumented(NotLinearizable, 2);
    tokio_mpsc: channels::tokio_mpsc() => fails_instrumented(NotLinearizable, 3);
    // An exact `len` also fails in a second way, which takes four calls: it lags behind a removal.
    flurry: maps::flurry() => fails_instrumented(NotLinearizable | Panic, 4);
    flurry_overflow: maps::flurry_with_approximate_len()
        => fails_instrumented(NotLinearizable | Panic, 3);
    moka: maps::moka() => fails_instrumented(NotLinearizable, 2);
    tokio_broadcast: channels::tokio_broadcast()
        => fails_instrumented(Deadlock | NotLinearizable, 3);
    tokio_broadcast_hang: channels::tokio_broadcast_with_weak_empty()
        => fails_instrumented(Deadlock, 3);
    flume: channels::flume() => fails_instrumented(NotLinearizable, 3);
    parking_lot: locks::parking_lot() => fails_instrumented(NotLinearizable, 3);
    oneshot: unfixed::oneshot() => fails_instrumented(Crash | UseAfterFree, 3);
    spin_unlock: races::spin() => fails_instrumented(DataRace, 2);
}
