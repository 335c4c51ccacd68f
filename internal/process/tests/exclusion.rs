//! Each thread opens the lock for itself, and so stands for a process.
#![cfg(target_os = "linux")]

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::{fs, path::Path, thread};
use threadcheck_process::Exclusion;

fn opener(name: &str) -> impl Fn() -> Exclusion + Sync {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    move || Exclusion::open(&folder).unwrap()
}

#[test]
fn those_who_give_way_work_side_by_side() {
    let (open, both_are_in) = (opener("side-by-side"), Barrier::new(2));
    let work = || {
        let hold = open();
        hold.give_way();
        both_are_in.wait().is_leader()
    };
    thread::scope(|scope| {
        let other = scope.spawn(work);
        assert_ne!(work(), other.join().unwrap());
    });
}

#[test]
fn one_who_excludes_the_others_is_alone_and_is_not_starved() {
    let (open, working, is_over) = (opener("alone"), AtomicU32::new(0), AtomicBool::new(false));
    let work = || {
        let others = working.fetch_add(1, SeqCst);
        thread::yield_now();
        others + working.fetch_sub(1, SeqCst) - 1
    };
    let keep_working = || {
        let hold = open();
        while !is_over.load(SeqCst) {
            hold.give_way();
            work();
        }
    };
    let work_alone = || {
        let mut hold = open();
        hold.give_way();
        hold.exclude_others();
        hold.give_way();
        hold.exclude_others();
        work()
    };
    let met = thread::scope(|scope| {
        _ = [scope.spawn(keep_working), scope.spawn(keep_working)];
        let rivals = [(); 2].map(|()| scope.spawn(|| (0..100).map(|_| work_alone()).sum::<u32>()));
        let met = rivals.map(|it| it.join().unwrap());
        is_over.store(true, SeqCst);
        met
    });
    assert_eq!(met, [0, 0]);
}
