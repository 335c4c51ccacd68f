//! What `cargo threadcheck explore` asks of a test: one `name=value` or `name` on each line.

use crate::settings::{Settings, WholeTestSettings};
use std::path::PathBuf;
use std::time::Duration;
use threadcheck_runtime::Timeouts;

/// Holds them.
pub(crate) const VARIABLE: &str = "THREADCHECK_EXPLORE";

/// Other tests stand still meanwhile.
const SHRINK_TIME: Duration = Duration::from_secs(5);

pub(super) struct Options {
    pub(super) settings: Settings,
    /// Where the verdict goes. A soak goes by its log instead.
    pub(super) verdict_file: Option<PathBuf>,
}

impl Options {
    pub(super) fn parse(text: &str) -> Self {
        let value = |name| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        let number = |name| value(name).and_then(|it| it.parse().ok());
        let has = |name| text.lines().any(|line| line == name);
        let whole_test = WholeTestSettings {
            is_strict: has("strict"),
            lock: value("lock").map(PathBuf::from),
            replay_arguments: value("arguments").unwrap_or_default().to_owned(),
        };
        let settings = Settings {
            time: number("milliseconds").map(Duration::from_millis),
            schedules: number("schedules"),
            shrink_time: Some(SHRINK_TIME),
            timeouts: if has("anytime") { Timeouts::Anytime } else { Timeouts::WhenIdle },
            whole_test: Some(whole_test),
            ..Settings::for_ordinary_test()
        };
        Self { settings, verdict_file: value("verdict").map(PathBuf::from) }
    }
}
