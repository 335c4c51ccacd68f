//! Finds the text of source lines, and shortens their paths.

use crate::{Excerpt, Record, SourceLine};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Lines kept on each side of one that is mentioned.
const CONTEXT: usize = 6;
const LARGEST_FILE: u64 = 16 << 20;

impl Record {
    /// Reads the source text around every line that is mentioned, and sets `root`.
    ///
    /// Call it once, when all else is filled in. Files that cannot be read are left out.
    pub fn embed_sources(&mut self) {
        let current = std::env::current_dir().unwrap_or_default();
        // Tests run in their package, but the compiler's paths start at the workspace.
        let root = current.ancestors().find(|folder| folder.join("Cargo.lock").is_file());
        let root = root.unwrap_or(&current);
        let panic_line = self.problem.panic_line();
        let mut files = BTreeMap::<&str, BTreeSet<u32>>::new();
        for line in self.mentioned_lines().chain(&panic_line) {
            files.entry(&line.file).or_default().insert(line.line);
        }
        let excerpts = files.iter().flat_map(|(file, lines)| excerpts(root, file, lines)).collect();
        self.excerpts = excerpts;
        self.root = root.to_string_lossy().into_owned();
    }

    fn mentioned_lines(&self) -> impl Iterator<Item = &SourceLine> {
        let accesses = self.problem.accesses().into_iter().map(|access| &access.spot);
        let spots = accesses.chain(self.problem.threads()).map(|spot| &spot.source);
        let steps = self.steps.iter().map(|step| &step.source);
        let missed = self.steps.iter().filter_map(|step| Some(&step.missed.as_ref()?.source));
        let tasks = self.waiting_tasks.iter().map(|task| &task.source);
        spots.chain(tasks).chain(steps).chain(missed).filter_map(Option::as_deref)
    }
}

fn excerpts(root: &Path, file: &str, mentioned: &BTreeSet<u32>) -> Vec<Excerpt> {
    let path = root.join(file);
    let readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
    let Some(Ok(bytes)) = readable.then(|| std::fs::read(path)) else { return Vec::new() };
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let mut ranges: Vec<std::ops::Range<usize>> = Vec::new();
    for line in mentioned.iter().map(|&line| line as usize) {
        if !(1..=lines.len()).contains(&line) {
            continue;
        }
        let range = (line - 1).saturating_sub(CONTEXT)..lines.len().min(line + CONTEXT);
        match ranges.last_mut() {
            Some(last) if last.end >= range.start => last.end = range.end,
            _ => ranges.push(range),
        }
    }
    let excerpt = |range: std::ops::Range<usize>| Excerpt {
        file: file.to_owned(),
        first_line: range.start as u32 + 1,
        text: lines[range].join("\n"),
    };
    ranges.into_iter().map(excerpt).collect()
}

/// `src/lib.rs` for the user's code, and `crate-1.2.3/src/lib.rs` for a dependency's.
pub(crate) fn short_path<'a>(path: &'a str, root: &str) -> &'a str {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    // Each marker is followed by this many folders that say nothing to a reader.
    let markers = [("/registry/src/", 1), ("/git/checkouts/", 0), ("/rustc/", 1)];
    let uniform = if path.contains('\\') { &path.replace('\\', "/") } else { path };
    for (marker, folders) in markers {
        let Some(at) = uniform.find(marker) else { continue };
        if let Some(rest) = path[at + marker.len()..].splitn(folders + 1, SEPARATORS).nth(folders) {
            return rest;
        }
    }
    let inside = path.strip_prefix(root).and_then(|rest| rest.strip_prefix(SEPARATORS));
    inside.filter(|_| !root.is_empty()).unwrap_or(path)
}
