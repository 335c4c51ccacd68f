//! What a search has covered so far, and the words for it.

use super::{OperationCoverage, Report};
use crate::context::SearchContext;
use crate::settings::memory;
use crate::trial::{Census, TOO_SLOW, Tally};
use crate::{Mistake, mistake};
use std::fmt::Write;
use std::time::{Duration, Instant};
use threadcheck_runtime::unhooked_runtimes;

const FEW_SCENARIOS: u64 = 20;
/// Fewer executions mean little if time is what ran out, and a tenth of them mean little anyway.
const FEW_EXECUTIONS: u64 = 100;

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a systematic search has shown.
pub(crate) struct Claim {
    pub is_exhaustive: bool,
    /// What was covered, and then the small print.
    pub lines: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Totals {
    pub cases: u64,
    /// Those that were proved to fail, and those that only seemed to.
    pub failing: u64,
    pub suspected: u64,
    /// The sum of all trials.
    pub tally: Tally,
    /// From the start of the search to the end of the last trial.
    pub elapsed: Duration,
    pub is_replay: bool,
    /// Where a replay parted from its recording, if it did.
    pub departure: Option<String>,
    /// Whether the plainest schedule has failed, and every other that was tried.
    pub fails_anyway: bool,
    pub claim: Option<Claim>,
}

impl Totals {
    pub(crate) fn add(&mut self, tally: &Tally, started: Instant) {
        self.tally.add(tally);
        if let Some(fault) = &tally.fault {
            *if fault.is_proved { &mut self.failing } else { &mut self.suspected } += 1;
        }
        self.elapsed = started.elapsed().saturating_sub(self.tally.waited);
    }

    /// A search that has judged nothing must not pass.
    pub(crate) fn into_report(self, test: &SearchContext<'_>) -> Result<Report, Mistake> {
        if self.tally.halt.as_deref() == Some(TOO_SLOW) {
            return Err(mistake!("{TOO_SLOW}"));
        } else if self.tally.executions == 0 {
            let reason = match (self.tally.undecided, self.cases, test.settings.scenarios) {
                (1.., ..) => "every history was too large to decide",
                (0, 0, None | Some(1..)) => "the sizes, roles and preconditions allow no call",
                _ => "its budget allows no execution",
            };
            return Err(mistake!("the run judged nothing: {reason}"));
        }
        let mut results = self.tally.coverage.results.iter().cloned();
        let operations = Vec::from_iter(test.outline.operations.iter().map(|(name, _)| {
            OperationCoverage { name: name.clone(), results: results.next().unwrap_or_default() }
        }));
        Ok(Report {
            summary: self.summary(test),
            warnings: self.warnings(test, &operations),
            scenarios: self.cases,
            executions: self.tally.executions,
            distinct_schedules: self.distinct_schedules(),
            undecided: self.tally.undecided,
            failing_scenarios: self.failing,
            elapsed: self.elapsed,
            is_exhaustive: self.claim.is_some_and(|claim| claim.is_exhaustive),
            operations,
            overlaps: self.tally.coverage.overlaps,
            census: self.tally.census,
        })
    }

    fn distinct_schedules(&self) -> u64 {
        self.tally.census.distinct.min(self.tally.executions)
    }

    fn summary(&self, test: &SearchContext<'_>) -> String {
        let (points, capabilities) = (&self.tally.points, test.capabilities);
        let kinds = [
            ("calls", true),
            ("allocations", points.allocations > 0),
            ("blocking", capabilities.blocking),
            ("yields", points.yields > 0),
            ("atomics", capabilities.atomics),
            ("plain accesses", points.plain > 0),
        ];
        let active = Vec::from_iter(kinds.iter().filter(|(_, on)| *on).map(|(kind, _)| *kind));
        let mut text = format!(
            "threadcheck: {} {}, {} in {:.2?}; {}points: {}",
            if self.failing == 0 {
                "passed".to_owned()
            } else {
                format!("failed {} of", self.failing)
            },
            counted(self.cases, "scenario"),
            counted(self.tally.executions, "execution"),
            self.elapsed,
            self.under_control(),
            active.join(", ")
        );
        if capabilities.atomics {
            _ = write!(
                text,
                "; memory: {}",
                memory::name(test.settings.memory.unwrap_or_default())
            );
            if let weak @ 1.. = self.tally.census.tried_weak_memory {
                _ = write!(text, ", and weak in {}", counted(weak, "execution"));
            }
        }
        if self.tally.census.with_outside_peer > 0 {
            text +=
                "\nthreadcheck: note: a child process or a peer outside took part, in real time";
        }
        for line in self.claim.iter().flat_map(|claim| &claim.lines) {
            _ = write!(text, "\nthreadcheck: {line}");
        }
        text
    }

    fn under_control(&self) -> String {
        let Census { executions: 1.., threads, tasks, .. } = self.tally.census else {
            return String::new();
        };
        let tasks = if tasks > 0 {
            format!(" and {}", counted(tasks.into(), "task"))
        } else {
            String::new()
        };
        let schedules = counted(self.distinct_schedules(), "distinct schedule");
        format!("{schedules} of {}{tasks}; ", counted(threads.into(), "thread"))
    }

    /// The ways in which the scheduled executions may have shown nothing.
    fn doubts(&self, test: &SearchContext<'_>) -> Vec<String> {
        let SearchContext { outline, settings, capabilities, .. } = test;
        let (census, executions, mut doubts) =
            (&self.tally.census, self.tally.executions, Vec::new());
        let is_closure = outline.only_case.as_ref().is_some_and(|it| it.calls == 0);
        let is_searched = self.claim.is_none() && !self.is_replay && self.failing == 0;
        if is_closure && census.executions > 0 && census.with_choice == 0 {
            let advice = match (capabilities.atomics, settings.reorder_tasks) {
                _ if !capabilities.blocking => {
                    "; on this platform, spawned threads are not scheduled"
                }
                (false, true) => "; tasks are reordered only by `cargo threadcheck test`",
                (true, false) if census.tasks > 0 => {
                    "; to vary the order of its tasks, add `.reorder_tasks(true)`"
                }
                _ => "",
            };
            doubts.push(format!("there was never a choice between two threads or tasks, so only one schedule was tried{advice}"));
        } else if is_searched {
            let is_by_time =
                settings.scenarios.is_none() && settings.schedules.is_none_or(|it| executions < it);
            if executions < if is_by_time { FEW_EXECUTIONS } else { FEW_EXECUTIONS / 10 } {
                let setting = if is_by_time {
                    "time"
                } else if is_closure {
                    "schedules"
                } else {
                    "scenarios"
                };
                doubts.push(format!(
                    "only {} ran, too few to mean much; allow more with `{setting}`",
                    counted(executions, "execution")
                ));
            }
        }
        if is_closure
            && is_searched
            && census.threads > 1
            && capabilities.blocking
            && !capabilities.atomics
        {
            doubts.push("this build cannot switch threads at a free lock or an atomic; `cargo threadcheck test` can".into());
        }
        let often = |count: u64| {
            census
                .is_often(count)
                .then(|| format!("in {count} of {}", counted(census.executions, "execution")))
        };
        doubts.extend(often(census.with_outside_thread).map(|when| format!(
            "threads outside the schedule did some of the work {when}; start them inside the test, or \
             add `.isolate(true)` if another test has started a global pool"
        )));
        doubts.extend(often(census.with_stall).map(|when| format!(
            "a thread ran outside the schedule {when}, since it spun or waited where no hook sees it"
        )));
        if let failures @ 1.. = census.unrepeated_failures {
            doubts.push(format!(
                "{} did not come again under the same schedule",
                counted(failures, "failure")
            ));
        }
        // The command's line for a test says those things in its own way.
        doubts.retain(|_| settings.whole_test.is_none());
        // A static's threads are left once in a process, and one that nobody stops is left every time.
        let unusual = 1 + u64::from(!settings.fresh_process)..census.executions;
        if census.with_left_deadlock > 0 || unusual.contains(&census.with_left_blocked) {
            doubts.push("threads that nobody joined were left blocked, and may be deadlocked; join them to have that reported".into());
        }
        doubts.extend((census.failures_beside_others > 0).then(|| {
            "an execution failed beside other tests, but not again alone; they may share a port or a path".to_owned()
        }));
        if census.with_race > 0 {
            let setting = match (&settings.whole_test, settings.is_from_attribute) {
                (Some(_), _) => "--memory races",
                (None, true) => "memory = \"races\"",
                (None, false) => ".memory(Memory::Races)",
            };
            doubts.push(format!("there was a data race; add `{setting}` to have it reported"));
        }
        doubts.extend(often(census.with_outgrown_model).map(|when| {
            format!("memory was not checked to the end {when}, which had too many threads at once")
        }));
        doubts.extend(unhooked_runtimes().iter().filter(|_| settings.reorder_tasks).map(|it| format!(
            "the tasks of {it} were not reordered, since `cargo threadcheck` does not know that version"
        )));
        doubts
    }

    fn warnings(&self, test: &SearchContext<'_>, operations: &[OperationCoverage]) -> Vec<String> {
        let SearchContext { outline, settings, capabilities, .. } = test;
        let is_generated = outline.only_case.is_none() && !self.is_replay;
        let expects_overlap = is_generated && outline.expects_overlap;
        let mut warnings = Vec::from_iter(self.tally.halt.clone());
        warnings.extend(self.departure.iter().map(|it| format!("the replay {it}")));
        for (coverage, (name, is_expected)) in operations.iter().zip(&outline.operations) {
            if is_generated && *is_expected && coverage.calls() == 0 {
                warnings.push(format!("`{name}` never ran"));
            }
        }
        // Calls of one step each cannot overlap, and a search that tried every order has lost nothing.
        let tried_to_overlap = self.claim.is_some() && capabilities.atomics;
        if expects_overlap && self.tally.coverage.overlaps.is_empty() && !tried_to_overlap {
            let advice = if capabilities.atomics { "" } else { "; try `cargo threadcheck test`" };
            warnings.push(format!("no two calls overlapped{advice}"));
        }
        if let undecided @ 1.. = self.tally.undecided {
            let subject = if undecided == 1 { "history was" } else { "histories were" };
            warnings.push(format!("{undecided} {subject} too large to judge"));
        }
        if self.suspected > 0 {
            warnings.push(format!(
                "{} of those seemed wrong, but that could not be proved",
                self.suspected
            ));
        }
        let is_on_default_budget = settings.scenarios.is_none() && settings.time.is_none();
        if expects_overlap
            && is_on_default_budget
            && self.cases < FEW_SCENARIOS
            && self.claim.is_none()
        {
            warnings.push(
                "few scenarios fit the time; allow more with `time`, or use --release".into(),
            );
        }
        warnings.extend(self.doubts(test));
        if !capabilities.allocations && settings.whole_test.is_none() {
            warnings
                .push("allocations are not seen; wrap the global allocator in `Allocator`".into());
        }
        warnings
    }
}
