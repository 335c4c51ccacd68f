//! A failure, as the user gets it.

use super::{Totals, command};
use crate::context::SearchContext;
use crate::execution::FailureKind;
use crate::mistake::Mistake;
use crate::settings::Method;
use crate::shrink::Counterexample;
use crate::test_harness::test_name;
use crate::token::{Recording, Token};
use std::fmt;
use threadcheck_trace::{Colour, Note, Record, SearchCounts};

const ADVICE_TO_INSTRUMENT: &str =
    " `cargo threadcheck test` can switch threads at every atomic, and shows each of them.";

/// A shrunk failure. `Display` gives the full report, and so does `Debug`, for `unwrap`.
#[derive(Clone)]
pub struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) calls: usize,
    pub(crate) scenario: String,
    pub(crate) record: Box<Record>,
    /// Whether every schedule that was tried has failed, and whether this one reorders tasks.
    pub(crate) fails_anyway: bool,
    pub(crate) needs_reordering: bool,
    pub(crate) others: Vec<Failure>,
}

impl Failure {
    /// `totals` cover the search up to the failure.
    pub(crate) fn new(
        test: &SearchContext<'_>,
        Counterexample { case, fault }: Counterexample,
        totals: &Totals,
        original_calls: usize,
        is_isolated: bool,
    ) -> Result<Self, Mistake> {
        let checksum = test.workload.describe(&case)?.checksum;
        let mut token = Token::new(test.outline.origin, &case, checksum, fault.method);
        (token.seed, token.schedule) = (fault.seed, fault.schedule);
        token.recording = fault.clock_origin.map(|it| Recording::new(it, &fault.record.steps));

        let mut record = Box::new(fault.record);
        if totals.fails_anyway {
            let text = "This is no race: the test fails with no preemption, and under every other schedule that was tried.";
            record.notes.insert(0, Note { comes_first: true, ..Note::new(text) });
        }
        record
            .notes
            .extend(totals.departure.iter().map(|it| Note::new(format!("The replay {it}."))));
        if test.settings.whole_test.is_some() {
            record.notes.iter_mut().for_each(command::name_options);
        } else if test.settings.is_from_attribute {
            record.notes.iter_mut().for_each(command::name_arguments);
        }
        record.test = test_name().unwrap_or_default();
        if fault.method == Method::Stress {
            let advice = if test.capabilities.atomics { "" } else { ADVICE_TO_INSTRUMENT };
            let text = format!("The stress engine found this, so it replays only by luck.{advice}");
            record.notes.push(Note::new(text));
        }
        record.replay.seed = test.settings.seed.filter(|_| !totals.is_replay);
        record.replay.token = token.to_string();
        let needs_isolation = is_isolated
            && !test.settings.fresh_process
            && matches!(fault.kind, FailureKind::Crash | FailureKind::Timeout);
        record.replay.command = command::replaying(&record, test, needs_isolation);
        record.counts = SearchCounts {
            scenarios: if case.calls == 0 { 0 } else { totals.cases },
            executions: totals.tally.executions + u64::from(totals.failing == 0),
            original_calls: original_calls as u64,
            elapsed: totals.elapsed,
            engine: format!("{:?}", test.settings.systematic().unwrap_or(fault.method))
                .to_lowercase(),
        };
        record.embed_sources();
        Ok(Self {
            kind: fault.kind,
            calls: case.calls,
            scenario: test.workload.to_code(&case)?,
            record,
            fails_anyway: totals.fails_anyway,
            needs_reordering: fault.is_reordered,
            others: Vec::new(),
        })
    }

    /// What went wrong.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// How many calls the scenario has after shrinking. A plain closure has none.
    pub fn operations(&self) -> usize {
        self.calls
    }

    /// How many executions were run, up to and including the first that failed.
    pub fn executions(&self) -> u64 {
        self.record.counts.executions
    }

    /// The failure's portable name, for `replay` or `THREADCHECK_REPLAY`.
    pub fn token(&self) -> &str {
        &self.record.replay.token
    }

    /// The scenario as Rust: a call of `scenario`, to paste into the test. Empty for a closure.
    pub fn to_test(&self) -> &str {
        &self.scenario
    }

    /// The failures of other sorts that came after this one, in a search with `keep_going`. Each has its
    /// own token. `Display` shows them after this one.
    pub fn others(&self) -> &[Failure] {
        &self.others
    }

    pub(crate) fn report(&self, colour: Colour) -> String {
        let count = self.others.len() + 1;
        let reports = [self].into_iter().chain(&self.others).zip(1..).map(|(it, number)| {
            let title =
                if count > 1 { format!("failure {number} of {count}\n") } else { String::new() };
            format!("{title}{}", it.record.report(colour))
        });
        Vec::from_iter(reports).join("\n")
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.report(Colour::Never))
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl std::error::Error for Failure {}
