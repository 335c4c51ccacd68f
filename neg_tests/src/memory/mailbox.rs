//! Structures made of atomics alone: they have no data race, so only a stale load shows a fault.

use super::unless;
use crate::Twin::{self, Broken, Mended};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use threadcheck_lin::{self as lin, Memory};

/// Holds one letter. The broken twin's flag is relaxed, so it may be seen before the letter.
#[derive(Default)]
pub struct Mailbox {
    letter: AtomicU32,
    is_full: AtomicBool,
}

impl Mailbox {
    fn post(&self, letter: u32, twin: Twin) {
        self.letter.store(letter, Relaxed);
        self.is_full.store(true, unless(twin == Broken, Release));
    }

    fn look(&self, twin: Twin) -> Option<u32> {
        self.is_full.load(unless(twin == Broken, Acquire)).then(|| self.letter.load(Relaxed))
    }
}

/// Tests the mailbox against itself.
pub fn mailbox(twin: Twin) -> lin::Test<Mailbox> {
    lin::Test::new(Mailbox::default)
        .op_with("post", 1..4u32, move |mailbox, letter| mailbox.post(letter, twin))
        .once()
        .op("look", move |mailbox| mailbox.look(twin))
        .memory(Memory::Weak)
}

/// Tests two flags as one set. With release and acquire, two threads may each miss the other's.
pub fn flags(twin: Twin) -> lin::Test<[AtomicBool; 2]> {
    let (store, load) = if twin == Broken { (Release, Acquire) } else { (SeqCst, SeqCst) };
    lin::Test::new(<[AtomicBool; 2]>::default)
        .op_with("insert", 0..2usize, move |flags, at| flags[at].store(true, store))
        .op_with("contains", 0..2usize, move |flags, at| flags[at].load(load))
        .memory(Memory::Weak)
}

threadcheck_case::cases! {
    relaxed_mailbox: mailbox(Broken) => fails(NotLinearizable, 2);
    relaxed_mailbox_without_weak_memory: mailbox(Broken).memory(Memory::Races) => passes;
    mailbox_mended: mailbox(Mended) => passes;
    release_acquire_flags: flags(Broken).threads(2) => fails(NotLinearizable, 4);
    flags_with_an_exemption: flags(Broken).ignore_races_at("src/memory/mailbox.rs") => passes;
    flags_mended: flags(Mended) => passes;
}
