//! The check of one file.

use super::arguments::HistoryArguments;
use super::atoms::{Atom, Atoms};
use super::dialect::Dialect;
use super::input::{BadInput, FileText, read_file};
use super::page;
use super::pairing::{self, Conventions};
use super::recording::{Part, Recording};
use super::result::{DescribedViolation, FileResult, FileVerdict};
use crate::output;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use threadcheck_history::models::Keyed;
use threadcheck_history::{Checker, Model, Verdict, Violation};

const JSON_VERSION: u32 = 1;
/// How many of the longest order's last calls are described in full.
const ORDER_TAIL: usize = 5;
/// The steps that a key may take, beside so many for each call, to tell whether an option would help.
const STEPS_FOR_A_HINT: (u64, u64) = (5_000_000, 64);

pub(super) struct FileCheck<'a> {
    pub(super) arguments: &'a HistoryArguments,
    pub(super) path: &'a Path,
    pub(super) page: Option<PathBuf>,
    pub(super) threads: usize,
    /// The calls that returned, once the file is read, and how many of them are placed.
    pub(super) total: AtomicUsize,
    pub(super) placed: Arc<AtomicUsize>,
}

impl FileCheck<'_> {
    pub(super) fn run<M>(&self, dialect: &Dialect<M>, atoms: &Atoms) -> FileResult
    where
        M: Model<State: Send, Input: Clone + Sync, Output: Clone + Sync> + Copy + Sync,
    {
        let file = self.path.display().to_string();
        let mut result = FileResult { version: JSON_VERSION, file, ..FileResult::default() };
        let HistoryArguments { independent, nil_is_unknown, .. } = *self.arguments;
        let conventions = Conventions { has_keys_in_values: independent, nil_is_unknown };
        let read =
            |bytes: Vec<u8>| pairing::read(dialect, atoms, &FileText::decode(&bytes), conventions);
        let (mut recording, warnings) = match read_file(self.path).and_then(read) {
            Ok(both) => both,
            Err(error) => return FileResult { error: Some(error), ..result },
        };
        (result.calls, result.warnings) = (Some(recording.counts), warnings);
        if recording.counts.ok == 0 {
            result.warnings.push(BadInput::whole("no call succeeded, so no result was checked"));
        }
        let returned = recording.history.calls().iter().filter(|call| call.end().is_some());
        self.total.store(returned.count(), Relaxed);
        let began = Instant::now();
        let mut result = if self.arguments.no_partition {
            let verdict = self.checker(Keyed::new(dialect.model)).check(&recording.history);
            let initial = dialect.model.initial();
            self.conclude(result, &recording, &verdict, |states, part| {
                (dialect.show_state)(states.get(&part).unwrap_or(&initial), &recording.atoms)
            })
        } else {
            recording.split_by_element();
            let verdict = self.checker(dialect.model).check_by_key(&recording.history);
            self.conclude(result, &recording, &verdict, |state, part| {
                let state = (dialect.show_state)(state, &recording.atoms);
                match part.element {
                    Atom::NIL => state,
                    element => format!("{state}, as to {}", recording.atoms.text(element)),
                }
            })
        };
        if result.violation.is_some() && self.passes_without_nil_reads(dialect, &recording, began) {
            result.passes_with = Some("--nil-is-unknown");
        }
        result
    }

    /// This shares the time of the check that `began`, and gives up on a hard history.
    fn passes_without_nil_reads<M>(
        &self,
        dialect: &Dialect<M>,
        recording: &Recording<'_, M>,
        began: Instant,
    ) -> bool
    where
        M: Model<State: Send, Input: Clone + Sync, Output: Clone + Sync> + Copy + Sync,
    {
        let Some(history) = recording.without_nil_reads() else { return false };
        let steps = STEPS_FOR_A_HINT.0 + STEPS_FOR_A_HINT.1 * history.calls().len() as u64;
        let budget =
            self.arguments.budget().steps(steps.min(self.arguments.steps.unwrap_or(u64::MAX)));
        let time_left = self.arguments.time.map(|time| time.saturating_sub(began.elapsed()));
        let budget = time_left.map_or(budget, |time| budget.time(time));
        let checker = self.checker(dialect.model).budget(budget).shrink(false);
        checker.check_by_key(&history).is_linearizable()
    }

    fn checker<M: Model>(&self, model: M) -> Checker<M> {
        let placed = Arc::clone(&self.placed);
        Checker::new(model)
            .budget(self.arguments.budget())
            .threads(self.threads)
            .on_progress(move |count| _ = placed.fetch_max(count, Relaxed))
    }

    /// Adds the verdict to the result, and writes the page.
    fn conclude<M: Model, S>(
        &self,
        mut result: FileResult,
        recording: &Recording<'_, M>,
        verdict: &Verdict<S>,
        show_state: impl Fn(&S, Part) -> String,
    ) -> FileResult {
        let mut failing_part = None;
        match verdict {
            Verdict::Linearizable(_) => result.verdict = FileVerdict::Linearizable,
            Verdict::Undecided(limit) => {
                (result.verdict, result.limit) = (FileVerdict::Undecided, Some(limit.to_string()));
            }
            Verdict::NotLinearizable(violation) => {
                let part = recording.history.calls()[violation.stuck].input().0;
                let state = show_state(&violation.state, part);
                result.verdict = FileVerdict::NotLinearizable;
                result.violation = Some(describe(recording, violation, state));
                failing_part = Some(part).filter(|_| !self.arguments.no_partition);
            }
            _ => unreachable!("the library is of this very version"),
        }
        if let Some(path) = &self.page
            && let record = page::record(&result, recording, verdict, failing_part)
            && let Err(error) = output::write_file(path, |out| record.write_html(out))
        {
            result.error =
                Some(BadInput::whole(format!("cannot write {}: {error}", path.display())));
        }
        result
    }
}

fn describe<M: Model, S>(
    recording: &Recording<'_, M>,
    violation: &Violation<S>,
    state: String,
) -> DescribedViolation {
    let Violation { stuck, order, core, .. } = violation;
    let describe = |calls: &[usize]| Vec::from_iter(calls.iter().map(|&it| recording.describe(it)));
    let mut core = describe(core);
    core.sort_by_key(|call| call.start.event);
    DescribedViolation {
        stuck: recording.describe(*stuck),
        order: order.iter().map(|&call| recording.start(call)).collect(),
        order_tail: describe(&order[order.len().saturating_sub(ORDER_TAIL)..]),
        state,
        core,
    }
}
