//! What the check of a file found, as text and numbers that do not depend on the model. With
//! `--json`, this is what is printed.

use super::input::BadInput;
use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct FileResult {
    pub(super) version: u32,
    pub(super) file: String,
    pub(super) verdict: FileVerdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) calls: Option<CallCounts>,
    /// What ran out, which is also the name of its option.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) limit: Option<String>,
    #[serde(flatten)]
    pub(super) violation: Option<DescribedViolation>,
    /// The option with which the history would pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) passes_with: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<BadInput>,
    /// There may be a verdict too, if only the page could not be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<BadInput>,
}

/// For the exit status, the later outranks the earlier.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub(super) enum FileVerdict {
    Linearizable,
    Undecided,
    NotLinearizable,
    #[default]
    BadInput,
}

impl FileVerdict {
    pub(super) fn name_and_status(self) -> (&'static str, u8) {
        match self {
            Self::Linearizable => ("linearizable", 0),
            Self::NotLinearizable => ("not linearizable", 1),
            Self::BadInput => ("bad input", 2),
            Self::Undecided => ("undecided", 3),
        }
    }
}

impl From<FileVerdict> for &str {
    fn from(verdict: FileVerdict) -> Self {
        verdict.name_and_status().0
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct CallCounts {
    pub(super) ok: usize,
    pub(super) unknown: usize,
    pub(super) failed: usize,
}

#[derive(Serialize)]
pub(super) struct DescribedViolation {
    pub(super) stuck: DescribedCall,
    pub(super) order: Vec<FilePosition>,
    /// The last few calls of `order`.
    #[serde(skip)]
    pub(super) order_tail: Vec<DescribedCall>,
    pub(super) state: String,
    /// In order of start.
    pub(super) core: Vec<DescribedCall>,
}

/// Where an event is in its file.
#[derive(Clone, Copy, Serialize)]
pub(super) struct FilePosition {
    pub(super) line: u32,
    /// Counts the events of clients from 0, since a line may hold many.
    pub(super) event: u64,
}

#[derive(Serialize)]
pub(super) struct DescribedCall {
    pub(super) process: String,
    /// Such as `cas(1, 2)`, or `put("k", "v")` with its key.
    pub(super) call: String,
    /// `ok` if it says no more, and nothing if the outcome is unknown.
    pub(super) result: Option<String>,
    pub(super) start: FilePosition,
    pub(super) end: Option<FilePosition>,
}
