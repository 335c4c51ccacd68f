//! Fences that are written in assembly, or as an update of a local variable.

use crate::rig::*;
use std::arch::asm;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use threadcheck_runtime::{Action, Memory, Plan};

const FENCES: [fn(); 6] = [mfence, lock_or, lock_not, lock_xadd, xchg, local_exchange];

fn mfence() {
    // SAFETY: it changes nothing.
    unsafe { asm!("mfence") };
}

fn lock_or() {
    // SAFETY: it changes nothing.
    unsafe { asm!("lock or dword ptr [rsp], 0") };
}

fn lock_not() {
    let mut word = 0usize;
    // SAFETY: it changes only `word`.
    unsafe { asm!("lock not qword ptr [{}]", in(reg) &raw mut word) };
    assert_eq!(word, usize::MAX);
}

fn lock_xadd() {
    let (mut word, mut value) = (1usize, 2usize);
    // SAFETY: it changes only these two.
    unsafe { asm!("lock xadd [{}], {}", in(reg) &raw mut word, inout(reg) value) };
    assert_eq!((word, value), (3, 1));
}

fn xchg() {
    let (mut word, mut value) = (1usize, 2usize);
    // SAFETY: it changes only these two.
    unsafe { asm!("xchg [{}], {}", in(reg) &raw mut word, inout(reg) value) };
    assert_eq!((word, value), (2, 1));
}

fn local_exchange() {
    _ = std::hint::black_box(&AtomicUsize::new(0)).compare_exchange(0, 1, SeqCst, SeqCst);
}

/// Its operand holds the bytes of `mfence`.
fn lookalike() {
    let value: u32;
    // SAFETY: it sets only `value`.
    unsafe { asm!("mov {:e}, 0xf0ae0f", out(reg) value) };
    assert_eq!(value.to_le_bytes()[..3], [0x0f, 0xae, 0xf0]);
}

const SEEDS: u64 = 200;

fn both_stores_can_be_missed(fence: fn()) -> bool {
    let mut rig = Rig::new(2);
    (0..SEEDS).any(|seed| {
        let make = <([AtomicBool; 2], AtomicUsize)>::default;
        let state = rig.execute(plan(Memory::Weak, seed), make, move |(flags, misses), thread| {
            flags[thread].store(true, Relaxed);
            fence();
            misses.fetch_add((!flags[1 - thread].load(Relaxed)).into(), Relaxed);
        });
        state.1.load(Relaxed) == 2
    })
}

fn a_message_races(fence: fn()) -> bool {
    let mut rig = Rig::new(2);
    (0..SEEDS).any(|seed| {
        let make = <(Plain<u8>, AtomicBool)>::default;
        rig.execute(plan(Memory::Races, seed), make, move |(letter, is_full), thread| {
            if thread == 0 {
                letter.set(1);
                fence();
                is_full.store(true, Relaxed);
            } else if is_full.load(Relaxed) {
                fence();
                letter.get();
            }
        });
        rig.outcome().finding.is_some()
    })
}

#[test]
fn each_is_a_full_fence() {
    assert_eq!(FENCES.map(both_stores_can_be_missed), [false; 6]);
    assert_eq!(FENCES.map(a_message_races), [false; 6]);
    // Outside a runtime, each still does what it did.
    FENCES.iter().for_each(|fence| fence());
}

#[test]
fn other_assembly_is_none() {
    assert!(both_stores_can_be_missed(lookalike) && a_message_races(lookalike));
}

#[test]
#[cfg_attr(windows, ignore = "under Wine, the trace has the line of a caller")]
fn the_trace_shows_it_at_its_line() {
    let mut rig = Rig::new(1);
    rig.replay(Plan { record: true, ..plan(Memory::Weak, 0) }, || (), |(), _| mfence());
    let is_fence = Action::Fence { ordering: SeqCst };
    let stack =
        rig.outcome().steps.iter().find(|step| step.action() == Some(is_fence)).unwrap().stack;
    let source = rig.runtime.frames(stack.unwrap()).remove(0);
    let line = include_str!("assembly.rs").lines().nth(source.line as usize - 1).unwrap();
    assert!(source.file.ends_with("assembly.rs") && line.contains("\"mfence\""), "{source:?}");
}
