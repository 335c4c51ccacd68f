//! Shows how a soak is going: one live line on a terminal, and plain lines elsewhere.

use super::options::SoakOptions;
use super::shard::{Seeds, Shard};
use super::summary::SoakSummary;
use humantime::format_duration;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use std::time::Duration;
use threadcheck_trace::{count, harmless};

const LIVE_INTERVAL: Duration = Duration::from_millis(200);
/// A log gets about ten lines, and never falls silent for so long that CI gives up on it.
const LOG_LINES: u32 = 10;
const LOG_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

pub(super) struct ProgressLine {
    /// Hidden if there is no terminal.
    bar: ProgressBar,
    time: Duration,
    interval: Duration,
    next_line: Duration,
}

impl ProgressLine {
    pub(super) fn start(options: &SoakOptions, tests: usize, seeds: Seeds) -> Self {
        let (tests, jobs) = (count(tests, "test"), count(options.jobs.get(), "job"));
        let (time, Seeds { first, shard: Shard { index, count } }) = (options.time, seeds);
        let seeds = format!("--seed {first} --shard {index}/{count}");
        eprintln!("soaking {tests} for {} in {jobs} ({seeds})", format_duration(time));

        let style =
            ProgressStyle::with_template("[{bar:12}] {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new(time.as_millis() as u64).with_style(style.progress_chars("=> "));
        let interval = if bar.is_hidden() {
            (time / LOG_LINES).clamp(LOG_INTERVALS.0, LOG_INTERVALS.1)
        } else {
            LIVE_INTERVAL
        };
        Self { bar, time, interval, next_line: interval.min(LOG_INTERVALS.0) }
    }

    pub(super) fn update(&mut self, summary: &SoakSummary, elapsed: Duration) {
        if elapsed < self.next_line {
            return;
        }
        self.next_line = elapsed + self.interval;
        let executions = summary.totals.executions;
        let seconds_left = self.time.saturating_sub(elapsed).as_secs_f64().round();
        let line = format!(
            "{}, {}/s, {}, {} left",
            count(executions, "execution"),
            HumanCount((executions as f64 / elapsed.as_secs_f64()) as u64),
            count(summary.failures.len(), "failure"),
            format_duration(Duration::from_secs(seconds_left as u64)),
        );
        if self.bar.is_hidden() {
            eprintln!("{line}");
        } else {
            self.bar.set_message(line);
            self.bar.set_position(elapsed.as_millis() as u64);
        }
    }

    pub(super) fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{}", harmless(line)));
    }
}
