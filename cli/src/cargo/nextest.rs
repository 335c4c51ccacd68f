//! Finds nextest's subcommand, which comes first, or after options that all subcommands share.

use std::ffi::OsString;

const COMMANDS_THAT_BUILD: [&str; 6] = ["run", "r", "list", "archive", "bench", "b"];
const COMMANDS_THAT_DO_NOT: [&str; 7] =
    ["help", "self", "show-config", "store", "replay", "--version", "-V"];
const SHARED_FLAGS: [&str; 4] = ["--no-pager", "--verbose", "-v", "--override-version-check"];
const SHARED_OPTIONS: [&str; 7] = [
    "--color",
    "--manifest-path",
    "--config-file",
    "--user-config-file",
    "--tool-config-file",
    "--profile",
    "-P",
];

/// The subcommand, which is `run` by default, and all the other words. `None` if it builds nothing.
pub(super) fn building_command(words: &[OsString]) -> Option<(&'static str, Vec<OsString>)> {
    let mut index = 0;
    while let Some(word) = words.get(index).and_then(|word| word.to_str()) {
        let option = word.split('=').next().unwrap_or(word);
        if let Some(name) = COMMANDS_THAT_BUILD.into_iter().find(|&name| name == word) {
            return Some((name, [&words[..index], &words[index + 1..]].concat()));
        } else if COMMANDS_THAT_DO_NOT.contains(&word) {
            return None;
        } else if SHARED_OPTIONS.contains(&word) {
            index += 2;
        } else if SHARED_FLAGS.contains(&word)
            || SHARED_OPTIONS.contains(&option)
            || word.starts_with("-P")
        {
            index += 1;
        } else {
            break;
        }
    }
    Some(("run", words.to_vec()))
}

#[test]
fn a_filter_or_a_value_is_no_subcommand() {
    let words = |line: &str| Vec::from_iter(line.split_whitespace().map(OsString::from));
    for (line, expected) in [
        ("", Some(("run", ""))),
        ("list -p a", Some(("list", "-p a"))),
        ("run list", Some(("run", "list"))),
        ("-p list", Some(("run", "-p list"))),
        ("--workspace list", Some(("run", "--workspace list"))),
        ("push archive", Some(("run", "push archive"))),
        ("-- list", Some(("run", "-- list"))),
        ("--profile bench", Some(("run", "--profile bench"))),
        (
            "-P list --color=never -v archive -p b",
            Some(("archive", "-P list --color=never -v -p b")),
        ),
        ("--manifest-path a/Cargo.toml list", Some(("list", "--manifest-path a/Cargo.toml"))),
        ("--color never show-config version", None),
        ("--version", None),
    ] {
        let expected = expected.map(|(name, rest)| (name, words(rest)));
        assert_eq!(building_command(&words(line)), expected, "{line}");
    }
}
