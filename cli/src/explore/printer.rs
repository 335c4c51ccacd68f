//! What `explore` prints: a line for each test as it ends, then the reports and the sum.

use super::verdict::{TestVerdict, VerdictKind};
use crate::suite::SuiteTest;
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;
use threadcheck_trace::{count, harmless};

pub(super) struct SuitePrinter<'a> {
    tests: &'a [SuiteTest],
    /// Hidden if there is no terminal.
    bar: ProgressBar,
    began: Instant,
    pub(super) counts: BTreeMap<VerdictKind, usize>,
    /// By the full name of the test.
    reports: BTreeMap<String, String>,
    /// Each with the tests that it is about.
    warnings: BTreeMap<String, BTreeSet<&'a str>>,
}

fn short_name(test: &SuiteTest) -> &str {
    test.path.as_ref().unwrap_or(&test.program.name)
}

impl<'a> SuitePrinter<'a> {
    pub(super) fn start(tests: &'a [SuiteTest]) -> Self {
        let style = ProgressStyle::with_template("[{bar:12}] {pos}/{len} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(tests.len() as u64).with_style(style.progress_chars("=> "));
        let (counts, reports, warnings) = Default::default();
        Self { tests, bar, began: Instant::now(), counts, reports, warnings }
    }

    pub(super) fn show_running(&self, tests: impl Iterator<Item = &'a SuiteTest>) {
        self.bar.set_message(Vec::from_iter(tests.map(short_name).map(harmless)).join(", "));
    }

    pub(super) fn add(&mut self, test: &'a SuiteTest, verdict: TestVerdict) {
        self.bar.inc(1);
        if verdict.kind == VerdictKind::Skipped {
            return;
        }
        let name = short_name(test);
        let is_ambiguous = self.tests.iter().filter(|it| short_name(it) == name).count() > 1;
        let program =
            if is_ambiguous { format!(" in {}", test.program.name) } else { String::new() };
        self.bar
            .suspend(|| println!("{}", harmless(&format!("test {name} ... {verdict}{program}"))));
        *self.counts.entry(verdict.kind).or_default() += 1;
        self.reports.extend(verdict.report.map(|report| (test.name(), report)));
        for warning in verdict.warnings {
            self.warnings.entry(warning).or_default().insert(name);
        }
    }

    pub(super) fn finish(&self, was_interrupted: bool) {
        self.bar.finish_and_clear();
        for (name, report) in &self.reports {
            println!("\n---- {} ----\n\n{}", harmless(name), report.trim());
        }
        println!();
        for (warning, tests) in &self.warnings {
            let only = tests.first().filter(|_| tests.len() == 1);
            println!(
                "warning: {} (in {})",
                harmless(warning),
                only.map_or_else(|| count(tests.len(), "test"), |name| harmless(name))
            );
        }
        let counts = self
            .counts
            .iter()
            .map(|(kind, count)| format!("{count} {}", kind.word().to_lowercase()));
        let heading = if was_interrupted { "interrupted" } else { "explored" };
        let tests = count(self.counts.values().sum::<usize>(), "test");
        println!(
            "{heading}: {tests} in {:.1} s; {}",
            self.began.elapsed().as_secs_f64(),
            Vec::from_iter(counts).join(", ")
        );
    }
}
