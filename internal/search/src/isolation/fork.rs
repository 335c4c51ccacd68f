//! A worker that serves fresh processes, and what those know of it.

use crate::settings::Settings;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io};
use threadcheck_process::{Fork, write_raw};
use threadcheck_runtime::{Timeouts, fix_heap};

/// Makes a worker a fork server. It holds the words of a [`ForkPoint`].
pub(crate) const VARIABLE: &str = "THREADCHECK_FORK";

static THIS_FORK: OnceLock<Fork> = OnceLock::new();

/// Where a server stops, and its copies go on.
pub(crate) enum ForkPoint {
    /// They run the test up to its search.
    BeforeMain,
    /// They run the whole test under a schedule, with these settings. The test harness has done its
    /// own work by then, and no code of the user's has run.
    BeforeTest { timeouts: Timeouts, reorder_tasks: bool },
}

impl ForkPoint {
    pub(super) fn words(settings: &Settings) -> String {
        let is_early = settings.timeouts == Timeouts::Anytime;
        let words = [
            ("test", settings.whole_test.is_some()),
            ("anytime", is_early),
            ("reorder", settings.reorder_tasks),
        ];
        Vec::from_iter(words.iter().filter(|it| it.1).map(|it| it.0)).join(" ")
    }

    pub(crate) fn parse(words: &str) -> Self {
        let has = |word| words.split(' ').any(|it| it == word);
        let timeouts = if has("anytime") { Timeouts::Anytime } else { Timeouts::WhenIdle };
        if has("test") {
            Self::BeforeTest { timeouts, reorder_tasks: has("reorder") }
        } else {
            Self::BeforeMain
        }
    }
}

/// Makes this process the server. It returns only in the copies.
pub(crate) fn serve() -> &'static Fork {
    fix_heap();
    let folder = env::temp_dir();
    let empty_folder = || {
        if !fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none()) {
            _ = fs::remove_dir_all(&folder);
            _ = fs::create_dir(&folder);
        }
    };
    let fork = Fork::serve(empty_folder).unwrap_or_else(|error| give_up(&error));
    THIS_FORK.get_or_init(|| fork)
}

pub(crate) fn give_up(error: &io::Error) -> ! {
    write_raw(format!("threadcheck: cannot fork: {error}\n").as_bytes());
    std::process::exit(1)
}

/// This process, if it is a fresh one.
pub(crate) fn current() -> Option<&'static Fork> {
    THIS_FORK.get()
}

/// The `TMPDIR` of a server's copies. It is removed on drop.
pub(super) struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    /// Its name is short, since a socket's path may not be long, and always as long, since that shows in
    /// the addresses of what is allocated.
    pub(super) fn create() -> io::Result<Self> {
        let path = env::temp_dir()
            .join(format!("threadcheck-{:08x}", RandomState::new().hash_one(()) as u32));
        fs::create_dir(&path).map(|()| Self(path))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}
