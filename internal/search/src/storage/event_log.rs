//! Leaves each failure under the target folder, for `cargo threadcheck show`.

use super::files::write_atomically;
use crate::settings::environment;
use crate::{build_folder, hash};
use std::env;
use std::path::{Path, PathBuf};
use threadcheck_trace::{Record, harmless, log};

/// Writes the log and notes its path in the record. `search` names the search, if it has a name.
/// The log replaces its last one, unless `keeps_all` is set.
pub(crate) fn save(record: &mut Record, search: Option<PathBuf>, keeps_all: bool) {
    let Some(folder) = folder() else { return };
    let is_unique = search.is_none() || keeps_all;
    let mut path = folder.join(search.unwrap_or_else(|| "doctest".into())).into_os_string();
    if is_unique {
        path.push(format!("-{:08x}", hash::of_texts([&record.replay.token]) as u32));
    }
    path.push(format!(".{}", log::EXTENSION));
    record.replay.log = path.to_string_lossy().into_owned();
    if let Err(error) = write_atomically(Path::new(&path), &log::write(record), false) {
        eprintln!(
            "threadcheck: warning: {}: cannot write the event log: {error}",
            harmless(&std::mem::take(&mut record.replay.log))
        );
    }
}

fn folder() -> Option<PathBuf> {
    match environment::folder("THREADCHECK_LOGS")? {
        Some(folder) => std::path::absolute(folder).ok(),
        None => Some(target_folder()?.join("threadcheck").join("logs")),
    }
}

/// Cargo tags the target folder, and each folder that leads from it to a platform's builds. With
/// `build.build-dir` this is that folder, since nothing tells a test of the other.
fn target_folder() -> Option<PathBuf> {
    let is_tagged = |folder: &&Path| {
        ["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|tag| folder.join(tag).exists())
    };
    let program = env::current_exe().ok()?;
    let start = build_folder::of_profile(&program).unwrap_or(&program);
    if let Some(folder) = start.ancestors().take(4).find(is_tagged) {
        let outermost = folder.ancestors().take_while(is_tagged).last()?;
        // The target folder has no tag if nothing but `cargo threadcheck` has built there.
        let is_ours = outermost.ends_with("threadcheck") && outermost.join("tools").is_dir();
        return if is_ours { outermost.parent() } else { Some(outermost) }.map(Path::to_owned);
    }
    // A doctest is built elsewhere, and a nextest archive is unpacked elsewhere.
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    let existing =
        || package.ancestors().map(|folder| folder.join("target")).find(|folder| folder.is_dir());
    let configured =
        env::var_os("CARGO_TARGET_DIR").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(configured.or_else(existing).unwrap_or_else(|| package.join("target")))
}
