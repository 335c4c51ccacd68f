//! Asks the library in a test program to explore its test.

use crate::suite::SuiteTest;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// Holds the request: one `name=value` or `name` on each line.
const VARIABLE: &str = "THREADCHECK_EXPLORE";

#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'a> {
    pub(crate) time: Option<Duration>,
    pub(crate) schedules: Option<u64>,
    pub(crate) times_out_anytime: bool,
    pub(crate) is_strict: bool,
    /// Whether no other test runs at the same time.
    pub(crate) is_alone: bool,
    /// What a replay must be given besides its token and the test's name.
    pub(crate) replay_options: &'a [String],
    pub(crate) verdict_file: Option<&'a Path>,
}

impl Request<'_> {
    /// `folder` is one that the suite's tests share. It holds their lock and their temporary files.
    pub(crate) fn put_to(self, command: &mut Command, test: &SuiteTest, folder: &Path) {
        let words = self.replay_options.iter().chain(&test.path).map(|it| quoted(it));
        let arguments = Vec::from_iter(words).join(" ");
        let ignored = if test.is_marked_ignored { " --ignored" } else { "" };
        let lines = [
            self.time.map(|it| format!("milliseconds={}", it.as_millis())),
            self.schedules.map(|it| format!("schedules={it}")),
            self.times_out_anytime.then(|| "anytime".to_owned()),
            self.is_strict.then(|| "strict".to_owned()),
            self.verdict_file.map(|it| format!("verdict={}", it.display())),
            (!self.is_alone).then(|| format!("lock={}", folder.display())),
            Some(format!("arguments={arguments} -- --exact{ignored}")),
        ];
        command.env(VARIABLE, Vec::from_iter(lines.into_iter().flatten()).join("\n"));
        // A backtrace of each panic would take a thousand times as long as its execution.
        command.env("TMPDIR", folder).env("RUST_BACKTRACE", "0");
    }
}

/// One word, for a shell.
fn quoted(word: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "_-:=/.,@+".contains(it);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\n', " ").replace('\'', r"'\''")),
    }
}

#[test]
fn a_word_stays_one_word_in_a_shell() {
    for (word, expected) in
        [("pool::drains", "pool::drains"), ("a b", "'a b'"), ("$(it's)", r"'$(it'\''s)'")]
    {
        assert_eq!(quoted(word), expected);
    }
}
