//! Failures that were saved, and run first from then on.
//!
//! Each is a file of its own, named after its contents, in a folder for its search. So no file is ever rewritten:
//! parallel tests need no lock, and the files from two branches or machines never conflict.

mod format;
mod warnings;

use super::files;
use crate::case::Case;
use crate::context::SearchContext;
use crate::hash;
use crate::report::Failure;
use crate::search_id::SearchId;
use crate::settings::environment;
use crate::token::Token;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fmt};
use threadcheck_trace::harmless;
use warnings::{Warnings, warn};

const EXTENSION: &str = "txt";
const LARGEST_FILE: u64 = 8 << 20;

/// A saved failure that still fits its test.
pub(crate) struct Regression {
    pub(crate) failure: (Token, Case),
    pub(crate) file: PathBuf,
    line: usize,
    warnings: Rc<Warnings>,
}

impl Regression {
    pub(crate) fn warn_of_skipping(&self, reason: impl fmt::Display) {
        self.warnings.of_skipping(&self.file, self.line, reason);
    }
}

/// The saved failures of one search.
pub(crate) struct Regressions<'a> {
    test: &'a SearchContext<'a>,
    folder: PathBuf,
}

impl<'a> Regressions<'a> {
    /// `None` if they are switched off.
    pub(crate) fn of(test: &'a SearchContext<'a>, id: SearchId) -> Option<Self> {
        let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
        let root = environment::folder("THREADCHECK_REGRESSIONS")?
            .unwrap_or("threadcheck-regressions".into());
        Some(Self { test, folder: package.join(root).join(id.path(test.outline.origin.place)?) })
    }

    /// Warns of whatever cannot be used.
    pub(crate) fn load(&self) -> Vec<Regression> {
        let mut files: Vec<_> = match fs::read_dir(&self.folder) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(error) => {
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                    warn(&self.folder, &format!(": cannot read it: {error}"));
                }
                return Vec::new();
            }
        };
        files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
        files.sort();
        let warnings = Rc::new(Warnings::about(&self.folder));
        files.iter().flat_map(|file| self.load_file(file, &warnings)).collect()
    }

    fn load_file(&self, file: &Path, warnings: &Rc<Warnings>) -> Vec<Regression> {
        let Ok(text) = read_text(file)
            .inspect_err(|error| warnings.give(file, format_args!(": cannot read it: {error}")))
        else {
            return Vec::new();
        };
        let contents = format::read(&text);
        if let Some(line) = contents.first_crlf {
            // Git does this to every file on Windows, and nothing is lost, so the test harness may hide it.
            eprintln!(
                "threadcheck: warning: {}:{line}: lines end in CRLF, which is read as LF",
                harmless(&file.to_string_lossy())
            );
        }
        for (line, complaint) in &contents.complaints {
            warnings.give(file, format_args!(":{line}: {complaint}"));
        }
        // Each replay may take seconds.
        let mut seen = HashSet::new();
        let distinct = contents.entries.iter().filter(|it| seen.insert((&it.token, &it.sizes)));
        let usable = distinct.filter_map(|entry| {
            let failure = self
                .check(entry)
                .inspect_err(|reason| warnings.of_skipping(file, entry.line, reason))
                .ok()?;
            Some(Regression {
                failure,
                file: file.to_owned(),
                line: entry.line,
                warnings: Rc::clone(warnings),
            })
        });
        usable.collect()
    }

    fn check(&self, entry: &format::Entry) -> Result<(Token, Case), String> {
        let token: Token = entry.token.parse()?;
        self.test.workload.restore(&token.case, Some(&entry.sizes)).map(|case| (token, case))
    }

    /// Gives the file, or warns that there is none.
    pub(crate) fn save(&self, failure: &Failure) -> Option<PathBuf> {
        let text = format::write(failure, &self.test.outline.limits);
        let file = self.folder.join(format!("{:012x}.{EXTENSION}", hash::of_texts([&text]) >> 16));
        let Err(error) = files::write_atomically(&file, text.as_bytes(), true) else {
            return Some(file);
        };
        warn(
            &file,
            &format!(
                ": cannot save the failure: {error}. The file would hold:\n{}",
                text.trim_end()
            ),
        );
        None
    }
}

fn read_text(file: &Path) -> io::Result<String> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let mut bytes = Vec::new();
    if File::open(file)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
