//! Finds the text of source lines, and the full names of their functions.

use super::enclosing::SourceFile;
use crate::{Excerpt, Record, SourceLine};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

/// Lines kept on each side of one that is mentioned.
const CONTEXT: usize = 6;
const LARGEST_FILE: u64 = 16 << 20;

impl Record {
    /// Reads the source text around every line that is mentioned, gives the function of each frame its type,
    /// and sets `root`.
    ///
    /// Call it once, when all else is filled in. Files that cannot be read are left out.
    pub fn embed_sources(&mut self) {
        let current = std::env::current_dir().unwrap_or_default();
        // Tests run in their package, but the compiler's paths start at the workspace.
        let root = current.ancestors().find(|folder| folder.join("Cargo.lock").is_file());
        let root = root.unwrap_or(&current);
        let panic_line = self.problem.panic_line();
        let mut files = BTreeMap::<&str, BTreeSet<u32>>::new();
        // Far fewer lines than frames or steps are distinct.
        let mentioned = self.mentioned_lines().chain(&panic_line);
        for line in
            HashMap::<_, _>::from_iter(mentioned.map(|it| (&raw const *it, it))).into_values()
        {
            files.entry(&line.file).or_default().insert(line.line);
        }
        let texts = Vec::from_iter(files.keys().map(|file| read(&root.join(file))));
        let texts = texts.iter().map(|text| SourceFile::new(text));
        let mut texts =
            HashMap::<_, _>::from_iter(files.keys().map(|&file| file.to_owned()).zip(texts));
        let excerpts =
            files.iter().flat_map(|(&file, lines)| excerpts(file, &texts[file].lines, lines));
        self.excerpts = excerpts.collect();
        let mut renamed = HashMap::new();
        for frame in &mut self.frames {
            let old = Arc::clone(&frame.source);
            let (_, new) = renamed.entry(Arc::as_ptr(&old)).or_insert_with(|| {
                let index = (old.line as usize).saturating_sub(1);
                let function =
                    texts.get_mut(&old.file).and_then(|it| it.qualified_name(index, &old.function));
                let new =
                    function.map(|function| SourceLine { function, ..SourceLine::clone(&old) });
                (Arc::clone(&old), new.map_or(old, Arc::new))
            });
            frame.source = Arc::clone(new);
        }
        self.root = root.to_string_lossy().into_owned();
    }

    fn mentioned_lines(&self) -> impl Iterator<Item = &SourceLine> {
        let accesses = self.problem.accesses().into_iter().map(|access| &access.spot);
        let spots = accesses.chain(self.problem.threads()).map(|spot| &spot.source);
        let steps = self.steps.iter().map(|step| &step.source);
        let missed = self.steps.iter().filter_map(|step| Some(&step.missed.as_ref()?.source));
        let tasks = self.waiting_tasks.iter().map(|task| &task.source);
        let lines = spots.chain(tasks).chain(steps).chain(missed).filter_map(Option::as_deref);
        lines.chain(self.frames.iter().map(|frame| &*frame.source))
    }
}

/// Empty if the file cannot be read.
fn read(path: &Path) -> String {
    let readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
    let bytes = readable.then(|| std::fs::read(path).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

fn excerpts(file: &str, lines: &[&str], mentioned: &BTreeSet<u32>) -> Vec<Excerpt> {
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
