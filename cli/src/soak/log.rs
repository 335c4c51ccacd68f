//! Reads the file to which a test's searches append what they do: a line for each event, with tabs between fields.

use super::summary::{FailureGroup, SoakCounts};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Instant;
use tempfile::NamedTempFile;

/// Holds the log's path.
pub(super) const VARIABLE: &str = "THREADCHECK_SOAK_JOURNAL";

pub(super) struct SoakLogReader {
    file: BufReader<NamedTempFile>,
    /// The start of a line whose end has not been written yet.
    line: String,
    /// Whether some search would try something new with another seed.
    pub(super) is_repeatable: bool,
    /// Searches that began and did not end.
    pub(super) open_searches: u32,
    /// When the test began, or last wrote a line.
    pub(super) last_heard: Instant,
    pub(super) executions: u64,
    /// Without the test's name and the seed, which the log does not hold.
    pub(super) last_failure: Option<FailureGroup>,
}

impl SoakLogReader {
    pub(super) fn create_in(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            file: BufReader::new(NamedTempFile::with_prefix_in("soak-log-", folder)?),
            line: String::new(),
            is_repeatable: false,
            open_searches: 0,
            last_heard: Instant::now(),
            executions: 0,
            last_failure: None,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.file.get_ref().path()
    }

    /// Gives what they add to the totals.
    pub(super) fn read_new_lines(&mut self) -> SoakCounts {
        let mut added = SoakCounts::default();
        while self.file.read_line(&mut self.line).is_ok() && self.line.ends_with('\n') {
            let line = std::mem::take(&mut self.line);
            self.last_heard = Instant::now();
            let number = |text: &str| text.parse().unwrap_or(0);
            let present = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
            match *line.trim_end_matches('\n').split('\t').collect::<Vec<_>>() {
                ["begin", seed, ..] => {
                    self.open_searches += 1;
                    self.is_repeatable |= seed == "free";
                }
                ["sequential", ..] => self.is_repeatable = false,
                ["end", ..] => self.open_searches = self.open_searches.saturating_sub(1),
                ["progress", scenarios, executions, ..] => {
                    added +=
                        SoakCounts { scenarios: number(scenarios), executions: number(executions) };
                }
                ["failure", kind, operations, calls, token, log, regression, ..] => {
                    self.last_failure = Some(FailureGroup {
                        kind: kind.to_owned(),
                        operations: operations.to_owned(),
                        calls: number(calls),
                        token: present(token),
                        log: present(log),
                        regression: present(regression),
                        ..FailureGroup::default()
                    });
                }
                _ => {}
            }
        }
        self.executions = self.executions.saturating_add(added.executions);
        added
    }
}
