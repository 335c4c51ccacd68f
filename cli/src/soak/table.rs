//! A summary, for a person.

use super::summary::{FailureGroup, SoakSummary, TestTotals};
use indicatif::HumanCount;
use std::fmt;
use threadcheck_trace::{count, harmless};

impl fmt::Display for SoakSummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "\n{:>15} {:>13} {:>7}  test", "executions", "scenarios", "seeds")?;
        for (name, TestTotals { slices, totals, .. }) in
            self.tests.iter().filter(|(_, test)| test.totals.executions > 0)
        {
            let [executions, scenarios, slices] = [totals.executions, totals.scenarios, *slices]
                .map(|number| HumanCount(number).to_string());
            writeln!(out, "{executions:>15} {scenarios:>13} {slices:>7}  {}", harmless(name))?;
        }
        self.failures.iter().try_for_each(|failure| write!(out, "\n{failure}"))?;

        for (name, test) in self.tests.iter().filter(|(_, test)| test.stopped > 0) {
            let (name, times) = (harmless(name), count(test.stopped, "time"));
            writeln!(
                out,
                "\nwarning: {name} was stopped before it finished ({times}): it hangs, or needs more time"
            )?;
        }
        let missed = self.runs.iter().map(|run| run.tests_not_reached).min().unwrap_or(0);
        if missed > 0 {
            let tests = count(missed, "test");
            writeln!(out, "\nwarning: the time ran out before {tests} had a turn")?;
        }
        let seconds = self.runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
        writeln!(
            out,
            "\n{}{}; {} in {seconds:.1} s ({}/s)",
            if self.runs.iter().any(|run| run.interrupted) { "interrupted: " } else { "" },
            count(self.failures.len(), "distinct failure"),
            count(self.totals.executions, "execution"),
            HumanCount((self.totals.executions as f64 / seconds.max(0.001)) as u64),
        )
    }
}

impl fmt::Display for FailureGroup {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "FAILED {} ({})", harmless(&self.headline()), count(self.count, "time"))?;
        writeln!(out, "  seed    {}", self.seed)?;
        for (label, value) in
            [("token", &self.token), ("log", &self.log), ("saved", &self.regression)]
        {
            value.iter().try_for_each(|value| writeln!(out, "  {label:<7} {}", harmless(value)))?;
        }
        let output = self.output.as_deref().unwrap_or_default();
        output.lines().try_for_each(|line| writeln!(out, "  | {}", harmless(line)))
    }
}
