//! What one soak, or several merged, covered and found. Its JSON form is a stored format.

use super::shard::Seeds;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::ops;
use std::path::Path;
use std::process::ExitCode;
use tempfile::NamedTempFile;

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 64 << 20;
const INTERRUPTED: u8 = 130;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SoakSummary {
    version: u32,
    pub(super) runs: Vec<SoakRun>,
    #[serde(flatten)]
    pub(super) totals: SoakCounts,
    pub(super) tests: BTreeMap<String, TestTotals>,
    pub(super) failures: Vec<FailureGroup>,
}

/// One `cargo threadcheck soak`.
#[derive(Serialize, Deserialize)]
pub(super) struct SoakRun {
    pub(super) seeds: Seeds,
    pub(super) jobs: usize,
    pub(super) seconds: f64,
    pub(super) interrupted: bool,
    pub(super) tests_not_reached: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct SoakCounts {
    pub(super) scenarios: u64,
    pub(super) executions: u64,
}

impl ops::AddAssign for SoakCounts {
    fn add_assign(&mut self, more: Self) {
        self.scenarios = self.scenarios.saturating_add(more.scenarios);
        self.executions = self.executions.saturating_add(more.executions);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct TestTotals {
    pub(super) slices: u64,
    /// Those that were stopped for running long after the time was up.
    #[serde(default)]
    pub(super) stopped: u64,
    #[serde(flatten)]
    pub(super) totals: SoakCounts,
}

/// A group of failures: those of one test that have the same kind and the same operations after shrinking.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct FailureGroup {
    pub(super) test: String,
    pub(super) kind: String,
    pub(super) operations: String,
    pub(super) count: u64,
    /// This and the rest describe one member of the group.
    pub(super) calls: u64,
    pub(super) seed: u64,
    pub(super) token: Option<String>,
    pub(super) log: Option<String>,
    pub(super) regression: Option<String>,
    /// The end of the test's output, if no search explained the failure.
    pub(super) output: Option<String>,
}

impl FailureGroup {
    fn group(&self) -> (&str, &str, &str) {
        (&self.test, &self.kind, &self.operations)
    }

    pub(super) fn headline(&self) -> String {
        match self.operations.as_str() {
            "" => format!("{}: {}", self.test, self.kind),
            operations => format!("{}: {} with {operations}", self.test, self.kind),
        }
    }
}

impl SoakSummary {
    pub(super) fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    /// Counts finished runs of a test, and what its runs have covered.
    pub(super) fn add(&mut self, test: &str, runs: u64, totals: SoakCounts) {
        let test = self.tests.entry(test.to_owned()).or_default();
        test.slices = test.slices.saturating_add(runs);
        test.totals += totals;
        self.totals += totals;
    }

    pub(super) fn add_stopped(&mut self, test: &str, runs: u64) {
        let test = self.tests.entry(test.to_owned()).or_default();
        test.stopped = test.stopped.saturating_add(runs);
    }

    /// Says whether the failure starts a new group.
    pub(super) fn add_failure(&mut self, failure: FailureGroup) -> bool {
        let groups = self.failures.len();
        self.failures.push(failure);
        self.regroup();
        self.failures.len() > groups
    }

    /// Sorts the failures, and keeps the best member of each group.
    fn regroup(&mut self) {
        // Only the first members of a group are saved, and one that was is worth more than a smaller one.
        let rank = |member: &FailureGroup| (member.log.is_none(), member.calls, member.seed);
        self.failures
            .sort_by(|left, right| (left.group(), rank(left)).cmp(&(right.group(), rank(right))));
        self.failures.dedup_by(|other, best| {
            let is_alike = other.group() == best.group();
            if is_alike {
                best.count = best.count.saturating_add(other.count);
            }
            is_alike
        });
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.runs
            .sort_by_key(|run| (run.seeds.first, run.seeds.shard.count, run.seeds.shard.index));
        for (name, test) in other.tests {
            self.add(&name, test.slices, test.totals);
            self.add_stopped(&name, test.stopped);
        }
        self.failures.extend(other.failures);
        self.regroup();
    }

    pub(super) fn exit_code(&self) -> Result<ExitCode> {
        if !self.failures.is_empty() {
            Ok(ExitCode::FAILURE)
        } else if self.runs.iter().any(|run| run.interrupted) {
            Ok(ExitCode::from(INTERRUPTED))
        } else if self.totals.executions == 0 {
            bail!("nothing was searched: none of the selected tests ran a threadcheck search")
        } else {
            Ok(ExitCode::SUCCESS)
        }
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct SummaryVersion {
            version: u32,
        }

        let mut bytes = Vec::new();
        File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= LARGEST_FILE, "it is larger than {} MiB", LARGEST_FILE >> 20);
        let (text, _, is_damaged) = &encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_damaged, "it is not valid UTF-8");
        let SummaryVersion { version } = serde_json::from_str(text)?;
        ensure!(
            version == VERSION,
            "it has version {version}, and this command reads version {VERSION}"
        );
        Ok(serde_json::from_str(text)?)
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let mut draft = draft_for(path)?;
            writeln!(draft, "{}", serde_json::to_string_pretty(self)?)?;
            draft.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Fails now rather than after hours of searching.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    draft_for(path).map(drop).with_context(|| format!("cannot write {}", path.display()))
}

fn draft_for(path: &Path) -> Result<NamedTempFile> {
    ensure!(!path.exists() || path.is_file(), "it is not an ordinary file");
    let folder = std::path::absolute(path)?.with_file_name("");
    fs::create_dir_all(&folder)?;
    // An ordinary temporary file could be read by its owner alone.
    Ok(tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?)
}
