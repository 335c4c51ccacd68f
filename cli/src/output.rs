//! Writing files without losing the ones that were read, and text without steering the terminal.

use same_file::Handle;
use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use threadcheck_trace::harmless;

/// An output that is the same file as an input, under whatever name or link, and that input. `-` is
/// standard input.
pub(crate) fn find_clash<'a>(
    outputs: &'a [impl AsRef<Path>],
    inputs: &'a [impl AsRef<Path>],
) -> Option<(&'a Path, &'a Path)> {
    // A handle keeps its file open, and there may be thousands.
    let hasher = RandomState::new();
    let identify = |path: &Path| {
        // To open a named pipe would wait for its other end.
        let handle = path.is_file().then(|| Handle::from_path(path))?;
        handle.ok().map(|handle| hasher.hash_one(handle))
    };
    let outputs = outputs.iter().map(AsRef::as_ref);
    let existing: HashMap<_, _> =
        outputs.filter_map(|path| Some((identify(path)?, path))).collect();
    inputs.iter().map(AsRef::as_ref).find_map(|input| {
        let identity = match input == Path::new("-") {
            true => hasher.hash_one(Handle::stdin().ok()?),
            false => identify(input)?,
        };
        Some((*existing.get(&identity)?, input))
    })
}

pub(crate) fn write_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    write(&mut out)?;
    out.flush()
}

/// Escapes all that a terminal would obey, but for line ends and tabs.
pub(crate) fn harmless_lines(text: &str) -> String {
    let line = |line: &str| Vec::from_iter(line.split('\t').map(harmless)).join("\t");
    Vec::from_iter(text.lines().map(line)).join("\n")
}
