//! The memory that an execution has touched at its stops.

use super::footprint::{Footprint, Location, WordAccess};
use crate::{ByteRange, Table};

/// The value of the word of std's mutex while it is free.
pub(super) const FREE: u64 = 0;

/// See [`Probes::read_futex`](super::Probes::read_futex).
type ReadFutex = fn(ByteRange, u64) -> Option<u64>;

/// The transitions in which a mutex was last taken, if that was seen, and last given up.
#[derive(Clone, Copy, Default)]
pub(super) struct LastHold {
    pub(super) taken_in: Option<usize>,
    pub(super) freed_in: Option<usize>,
}

/// An atomic of a futex's size. All of std's locks are made of these, and its precompiled code changes them
/// with no event, so they are looked at after every transition.
#[derive(Default)]
pub(super) struct WatchedFutex {
    size: usize,
    /// The last value seen.
    pub(super) value: Option<u64>,
    /// Whether an event has shown an access to it.
    pub(super) is_seen: bool,
    pub(super) hold: LastHold,
}

#[derive(Default)]
pub(super) struct Locations {
    names: Table<usize, Location>,
    /// Each stands for a word's content: it changes when that does, and comes back when a value does.
    contents: Table<Location, u64>,
    futexes: Table<usize, WatchedFutex>,
}

/// Widens each bit to a byte.
fn mask_of(bytes: u8) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| (bytes >> byte & 1) * u8::MAX))
}

impl Locations {
    /// The first number that has not been given out.
    pub(super) fn unnamed(&self) -> Location {
        Location(Location::FIRST_IN_MEMORY.0 + self.names.len() as u32)
    }

    pub(super) fn name(&mut self, address: usize) -> Location {
        let unnamed = self.unnamed();
        *self.names.entry(address / ByteRange::WORD).or_insert(unnamed)
    }

    /// A read of the part of `range` that lies in a word.
    fn read_of(&mut self, range: ByteRange, word: usize) -> WordAccess {
        let location = self.name(word * ByteRange::WORD);
        WordAccess { location, bytes: range.bytes_of(word), writes: false }
    }

    /// The same for its first word.
    pub(super) fn head(&mut self, range: ByteRange) -> WordAccess {
        self.read_of(range, range.words().start)
    }

    pub(super) fn touch(&mut self, range: ByteRange, writes: bool, footprint: &mut Footprint) {
        for word in range.words() {
            footprint.add(WordAccess { writes, ..self.read_of(range, word) });
        }
    }

    pub(super) fn content(&self, access: WordAccess) -> u64 {
        self.contents.get(&access.location).unwrap_or(&0) & mask_of(access.bytes)
    }

    /// Notes a write. If its event comes before it, and so cannot tell its value, any new one will do.
    pub(super) fn store(&mut self, range: ByteRange, value: Option<u64>) {
        let (head, shift) = (self.head(range), range.address % ByteRange::WORD * 8);
        let value = value.unwrap_or_else(|| (self.content(head) >> shift).wrapping_add(1));
        for word in range.words() {
            let WordAccess { location, bytes, .. } = self.read_of(range, word);
            let content = self.contents.entry(location).or_default();
            *content = *content & !mask_of(bytes) | value << shift & mask_of(bytes);
        }
        if let Some(futex) = self.futexes.get_mut(&range.address).filter(|it| it.size == range.size)
        {
            futex.value = Some(value);
        }
    }

    /// Watches a futex from now on. If it is new, or its size was a wrong guess, it has the value that `read` gives.
    pub(super) fn watch(
        &mut self,
        ByteRange { address, size }: ByteRange,
        read: impl Fn() -> Option<u64>,
    ) -> &mut WatchedFutex {
        let futex = self.futexes.entry(address).or_default();
        if futex.size != size {
            (futex.size, futex.value) = (size, read());
        }
        futex
    }

    /// The bytes of the futex at an address, if it is watched.
    pub(super) fn futex_range(&self, address: usize) -> Option<ByteRange> {
        self.futex(address).map(|it| ByteRange { address, size: it.size })
    }

    pub(super) fn futex(&self, address: usize) -> Option<&WatchedFutex> {
        self.futexes.get(&address)
    }

    /// Notes which futexes a transition has taken or given up, should they be mutexes.
    pub(super) fn settle(&mut self, transition: usize) {
        for WatchedFutex { value, hold, .. } in self.futexes.values_mut() {
            match (hold.taken_in > hold.freed_in, *value != Some(FREE)) {
                (false, true) => hold.taken_in = Some(transition),
                (true, false) => hold.freed_in = Some(transition),
                _ => {}
            }
        }
    }

    /// The futexes that have changed with no event, each with its new value.
    pub(super) fn unseen_writes(&self, read: ReadFutex) -> Vec<(ByteRange, u64)> {
        let change = |(&address, futex): (&usize, &WatchedFutex)| {
            let word = ByteRange { address, size: futex.size };
            let now = read(word, futex.value.unwrap_or(FREE))?;
            (futex.value != Some(now)).then_some((word, now))
        };
        self.futexes.iter().filter_map(change).collect()
    }

    /// Freeing a block conflicts with every use of it so far. A later use is a failure by itself.
    pub(super) fn free(&mut self, block: ByteRange, footprint: &mut Footprint) {
        self.futexes.retain(|&address, _| !block.contains(address));
        let inside = self.names.iter().filter(|&(word, _)| block.contains(word * ByteRange::WORD));
        inside.for_each(|(_, &location)| footprint.write(location));
    }
}
