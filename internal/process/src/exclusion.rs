//! Lets processes work side by side, until one must work alone.

use std::fs::File;
use std::io;
use std::path::Path;
use threadcheck_platform::process::{LockMode, lock_file};

/// One process's hold on a lock that others share. It is given up on drop.
pub struct Exclusion {
    /// Whoever waits for the room holds this, so that those who keep coming back cannot starve it.
    door: File,
    room: File,
    is_alone: bool,
}

impl Exclusion {
    /// The lock that is kept in a folder.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let [door, room] = ["door", "room"].map(|name| File::create(folder.join(name)));
        Ok(Self { door: door?, room: room?, is_alone: false })
    }

    fn enter(&self, mode: LockMode) {
        lock_file(&self.room, LockMode::Unlocked);
        lock_file(&self.door, LockMode::Exclusive);
        lock_file(&self.room, mode);
        lock_file(&self.door, LockMode::Unlocked);
    }

    /// Lets a process that must work alone do so, and waits until it has.
    pub fn give_way(&self) {
        if !self.is_alone {
            self.enter(LockMode::Shared);
        }
    }

    /// Whether the others stand still.
    pub fn is_alone(&self) -> bool {
        self.is_alone
    }

    /// Waits until all others have given way. They stand still from then on.
    pub fn exclude_others(&mut self) {
        if !std::mem::replace(&mut self.is_alone, true) {
            self.enter(LockMode::Exclusive);
        }
    }
}
