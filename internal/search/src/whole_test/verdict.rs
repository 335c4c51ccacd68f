//! What `cargo threadcheck explore` is told of a test.
//!
//! The file's first line has the verdict's word, the executions, the distinct ones and a remark, with tabs
//! between them. A line for each warning follows, then an empty one, and then any failure's event log.

use crate::mistake::Mistake;
use crate::report::{Failure, Report};
use crate::search_id::SearchResult;
use crate::trial::{HAS_OWN_SEARCH, TOO_SLOW};
use threadcheck_trace::log;

#[derive(Default)]
pub(super) struct Verdict {
    word: &'static str,
    counts: (u64, u64),
    remark: String,
    warnings: Vec<String>,
    failure: Option<Failure>,
}

impl Verdict {
    /// The token to replay is another test's.
    pub(super) fn skipped() -> Self {
        Self { word: "skipped", ..Self::default() }
    }

    pub(super) fn has_own_search(&self) -> bool {
        self.word == "own"
    }

    pub(super) fn order_dependent(failure: Failure) -> Self {
        Self { word: "order-dependent", failure: Some(failure), ..Self::default() }
    }

    pub(super) fn of(result: SearchResult) -> Self {
        match result {
            Ok(Ok(report)) => Self::of_pass(report),
            Ok(Err(failure)) => {
                let word = if failure.fails_anyway { "broken" } else { "failed" };
                Self { word, failure: Some(failure), ..Self::default() }
            }
            Err(Mistake(text)) if text == TOO_SLOW => Self { word: "slow", ..Self::default() },
            Err(Mistake(text)) if text == HAS_OWN_SEARCH => Self { word: "own", ..Self::default() },
            Err(Mistake(remark)) => Self { word: "unsupported", remark, ..Self::default() },
        }
    }

    fn of_pass(Report { executions, distinct_schedules, census, warnings, .. }: Report) -> Self {
        let remark = match () {
            () if census.unrepeated_failures > 0 => {
                "it failed, but not again under the same schedule"
            }
            () if census.is_often(census.with_outside_thread) => {
                "a thread outside the schedule did some of the work"
            }
            () if census.is_often(census.with_stall) => {
                "a thread spun or waited where no hook sees it"
            }
            () => "",
        };
        let word = match remark {
            "" if census.with_choice == 0 => "sequential",
            "" => "passed",
            _ => "uncontrolled",
        };
        Self {
            word,
            counts: (executions, distinct_schedules),
            remark: remark.to_owned(),
            warnings,
            failure: None,
        }
    }

    pub(super) fn has_failed(&self, is_strict: bool) -> bool {
        self.failure.is_some() && (is_strict || self.word != "order-dependent")
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let Self { word, counts: (executions, distinct), remark, warnings, failure } = self;
        let line = |text: &String| text.replace(char::is_control, " ") + "\n";
        let warnings = String::from_iter(warnings.iter().map(line));
        let text = format!("{word}\t{executions}\t{distinct}\t{}{warnings}\n", line(remark));
        text.into_bytes()
            .into_iter()
            .chain(failure.iter().flat_map(|it| log::write(&it.record)))
            .collect()
    }
}
