//! What came of one test.

use crate::output::harmless_lines;
use indicatif::HumanCount;
use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;
use threadcheck_process::exit;
use threadcheck_trace::{Colour, count, log};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum VerdictKind {
    Passed,
    Sequential,
    Uncontrolled,
    OrderDependent,
    Failed,
    TooSlow,
    Unsupported,
    Ignored,
    /// The token to replay is another test's.
    Skipped,
}

impl VerdictKind {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Passed => "ok",
            Self::Sequential => "sequential",
            Self::Uncontrolled => "uncontrolled",
            Self::OrderDependent => "order-dependent",
            Self::Failed => "FAILED",
            Self::TooSlow => "too slow",
            Self::Unsupported => "unsupported",
            Self::Ignored | Self::Skipped => "ignored",
        }
    }
}

pub(super) struct TestVerdict {
    pub(super) kind: VerdictKind,
    /// What follows the kind on the test's line.
    pub(super) remark: String,
    pub(super) warnings: Vec<String>,
    pub(super) report: Option<String>,
    /// How long it took to find the failure, if there is one.
    time_to_fail: Option<Duration>,
}

impl TestVerdict {
    pub(super) fn new(kind: VerdictKind, remark: impl Into<String>) -> Self {
        Self { kind, remark: remark.into(), warnings: Vec::new(), report: None, time_to_fail: None }
    }

    /// How much of the time that the test took went into searching, if it had anything to search.
    pub(super) fn searched(&self, took: Duration) -> Option<Duration> {
        use VerdictKind::*;
        match self.kind {
            Failed => Some(self.time_to_fail.unwrap_or(took)),
            Passed | Uncontrolled | OrderDependent | TooSlow => Some(took),
            Sequential | Unsupported | Ignored | Skipped => None,
        }
    }

    /// From the file that the library has written, and from how the test's process ended.
    pub(super) fn read(file: &[u8], status: ExitStatus, output: String) -> Self {
        let output = harmless_lines(&output);
        Self::parse(file, status, &output).unwrap_or_else(|| {
            let remark = format!("its search ended with {}", exit::describe(status));
            Self { report: Some(output), ..Self::new(VerdictKind::Unsupported, remark) }
        })
    }

    fn parse(file: &[u8], status: ExitStatus, output: &str) -> Option<Self> {
        use VerdictKind::*;
        let (text, log) = file.split_at(memchr::memmem::find(file, b"\n\n")? + 2);
        let mut lines = str::from_utf8(text).ok()?.lines().filter(|line| !line.is_empty());
        let [word, executions, distinct, remark] = Vec::from_iter(lines.next()?.split('\t'))[..]
        else {
            return None;
        };
        let (executions, distinct) = (executions.parse::<u64>().ok()?, distinct.parse().ok()?);
        let verdict = match word {
            "passed" => Self::new(
                Passed,
                format!("{}, {} distinct", count(executions, "schedule"), HumanCount(distinct)),
            ),
            "own" if status.success() => Self::new(Passed, "a search of its own"),
            "own" => {
                return Some(Self { report: Some(output.to_owned()), ..Self::new(Failed, "") });
            }
            "sequential" => Self::new(Sequential, ""),
            "uncontrolled" => Self::new(Uncontrolled, remark),
            "order-dependent" => Self::new(OrderDependent, ""),
            "failed" => Self::new(Failed, ""),
            "broken" => Self::new(Failed, "under every schedule"),
            "slow" => Self::new(TooSlow, ""),
            "skipped" => Self::new(Skipped, ""),
            _ => Self::new(Unsupported, remark),
        };
        let record = log::read(log).ok();
        let time_to_fail = record.as_ref().map(|it| it.counts.elapsed);
        let report = record.map(|it| it.report(Colour::detect(&std::io::stdout())).to_string());
        Some(Self { warnings: lines.map(String::from).collect(), report, time_to_fail, ..verdict })
    }
}

impl fmt::Display for TestVerdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.remark.as_str() {
            "" => out.write_str(self.kind.word()),
            remark => write!(out, "{} ({remark})", self.kind.word()),
        }
    }
}
