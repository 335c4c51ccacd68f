//! Shows how a soak is going: one live line on a terminal, and plain lines elsewhere.

use super::campaign::Campaign;
use super::summary::Summary;
use super::table::counted;
use humantime::format_duration;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use std::time::Duration;

const LIVE_INTERVAL: Duration = Duration::from_millis(200);
/// A log gets about ten lines, and never falls silent for so long that CI gives up on it.
const LOG_LINES: u32 = 10;
const LOG_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

pub(super) struct Progress {
    /// Hidden if there is no terminal.
    bar: ProgressBar,
    time: Duration,
    interval: Duration,
    next_line: Duration,
}

impl Progress {
    pub(super) fn start(campaign: &Campaign<'_>) -> Self {
        let Campaign { tests, seeds, jobs, time, .. } = *campaign;
        let (tests, jobs) = (counted(tests.len() as u64, "test"), counted(jobs as u64, "job"));
        let options =
            format!("--seed {} --shard {}/{}", seeds.first, seeds.shard.index, seeds.shard.count);
        eprintln!("soaking {tests} for {} in {jobs} ({options})", format_duration(time));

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

    pub(super) fn update(&mut self, summary: &Summary, elapsed: Duration) {
        if elapsed < self.next_line {
            return;
        }
        self.next_line = elapsed + self.interval;
        let executions = summary.coverage.executions;
        let line = format!(
            "{}, {}/s, {}, {} left",
            counted(executions, "execution"),
            HumanCount((executions as f64 / elapsed.as_secs_f64()) as u64),
            counted(summary.failures.len() as u64, "failure"),
            format_duration(Duration::from_secs(
                self.time.saturating_sub(elapsed).as_secs_f64().round() as u64
            )),
        );
        if self.bar.is_hidden() {
            eprintln!("{line}");
        } else {
            self.bar.set_message(line);
            self.bar.set_position(elapsed.as_millis() as u64);
        }
    }

    pub(super) fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
