//! The same tests, on the releases that fix the bugs.

#[path = "../../lists/channels.rs"]
pub mod channels;
#[path = "../../lists/deep.rs"]
pub mod deep;
#[path = "../../lists/locks.rs"]
pub mod locks;
#[path = "../../lists/maps.rs"]
pub mod maps;
#[path = "../../lists/programs.rs"]
pub mod programs;
#[path = "../../lists/races.rs"]
pub mod races;

use tokio1::sync::mpsc as tokio_mpsc;

threadcheck_case::cases! {
    lasso: maps::lasso() => passes;
    spin: locks::spin() => passes;
    tokio_mpsc: channels::tokio_mpsc() => passes;
    flurry_overflow: maps::flurry_with_approximate_len() => passes;
    moka: maps::moka() => passes;
    tokio_broadcast_hang: channels::tokio_broadcast_with_weak_empty() => passes;
    flume: channels::flume() => passes;
    parking_lot: locks::parking_lot() => passes;
    spin_unlock: races::spin() => passes;
    deque: deep::deque() => passes;
    quick_cache: deep::quick_cache() => passes;
    thread_local: deep::thread_local() => passes;
    arc_swap: deep::arc_swap() => passes;
    rayon_broadcast: programs::rayon_broadcast() => passes;
    tokio_timer: programs::tokio_timer() => passes;
    bb8: programs::bb8() => passes;
}
