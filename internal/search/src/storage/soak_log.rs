//! Tells `cargo threadcheck soak` what a search does: a line for each event, with tabs between the
//! fields.

use crate::report::{Failure, Totals, operations};
use std::cell::Cell;
use std::env;
use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};
use threadcheck_trace::Reproduction;

/// Holds the path of the file to append to.
pub(crate) const VARIABLE: &str = "THREADCHECK_SOAK_JOURNAL";

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Outside a soak, it does nothing.
pub(crate) struct SoakLog {
    file: Option<File>,
    /// When progress is due.
    next_progress: Cell<Option<Instant>>,
    /// The cases and executions that have been written down.
    counted: Cell<(u64, u64)>,
}

impl SoakLog {
    /// `is_repeatable` says that another seed would make this search try something new.
    pub(crate) fn begin(is_repeatable: bool) -> Self {
        let path = env::var_os(VARIABLE);
        let file = path.and_then(|path| File::options().append(true).open(path).ok());
        let next_progress = Cell::new(file.is_some().then(|| Instant::now() + PROGRESS_INTERVAL));
        let log = Self { file, next_progress, counted: Cell::default() };
        log.write(&["begin", if is_repeatable { "free" } else { "fixed" }]);
        log
    }

    pub(crate) fn is_soaking(&self) -> bool {
        self.file.is_some()
    }

    /// Whether this test has had its first seed already.
    pub(crate) fn is_later_round(&self) -> bool {
        self.is_soaking() && env::var_os("THREADCHECK_SOAK_AGAIN").is_some()
    }

    /// Whether an earlier seed gave a failure of this kind with these operations.
    pub(crate) fn knows(&self, failure: &Failure) -> bool {
        let known = env::var("THREADCHECK_SOAK_KNOWN").unwrap_or_default();
        let (kind, operations) = group(failure);
        self.is_soaking() && known.lines().any(|known| known == line(&[&kind, &operations]))
    }

    /// Writes the counts down, if that is due.
    pub(crate) fn progress(&self, totals: &Totals) {
        if self.next_progress.get().is_some_and(|due| Instant::now() >= due) {
            self.next_progress.set(Some(Instant::now() + PROGRESS_INTERVAL));
            self.count(totals);
        }
    }

    /// Writes the counts down. Shrinking does not count.
    pub(crate) fn count(&self, totals: &Totals) {
        let new = (totals.cases, totals.tally.executions);
        let old = self.counted.replace(new);
        let [cases, executions] = [new.0.saturating_sub(old.0), new.1.saturating_sub(old.1)];
        self.write(&["progress", &cases.to_string(), &executions.to_string()]);
    }

    /// Says that another seed would change nothing after all.
    pub(crate) fn note_sequential(&self) {
        self.write(&["sequential"]);
    }

    pub(crate) fn failure(&self, failure: &Failure) {
        let ((kind, operations), calls) = (group(failure), failure.calls.to_string());
        let Reproduction { token, log, regression, .. } = &failure.record.replay;
        self.write(&["failure", &kind, &operations, &calls, token, log, regression]);
    }

    fn write(&self, fields: &[&str]) {
        if let Some(mut file) = self.file.as_ref() {
            // One write, so that the lines of searches on other threads do not mix.
            _ = file.write_all((line(fields) + "\n").as_bytes());
        }
    }
}

impl Drop for SoakLog {
    fn drop(&mut self) {
        self.write(&["end"]);
    }
}

/// The failure's kind, and the names of the operations in it.
fn group(failure: &Failure) -> (String, String) {
    (format!("{:?}", failure.kind), Vec::from_iter(operations(&failure.record)).join(", "))
}

fn line(fields: &[&str]) -> String {
    let fields: Vec<_> = fields.iter().map(|field| field.replace(char::is_control, " ")).collect();
    fields.join("\t")
}
