//! What a report says of commands: the shell line that replays a failure, and the options behind a hint.

use crate::build_folder;
use crate::context::SearchContext;
use crate::settings::WholeTestSettings;
use std::env;
use std::path::Path;
use threadcheck_process::SHELL_SETS_VARIABLES;
use threadcheck_runtime::CROSS_TARGET;
use threadcheck_trace::{Note, NoteKind, Record};

/// Empty unless the test has a name that needs no quoting.
pub(super) fn replaying(
    record: &Record,
    search: &SearchContext<'_>,
    needs_isolation: bool,
) -> String {
    let SearchContext { settings, capabilities, .. } = search;
    let (test, token) = (&record.test, &record.replay.token);
    if let Some(WholeTestSettings { replay_arguments, .. }) = &settings.whole_test {
        return format!("cargo threadcheck explore --replay {token} {replay_arguments}");
    }
    if !is_one_word(test) {
        return String::new();
    }
    let is_in_code = settings.isolate.is_some() || settings.memory_limit.is_some();
    let isolate = (needs_isolation && !is_in_code).then(|| "THREADCHECK_ISOLATE=1".to_owned());
    let replay = format!("THREADCHECK_REPLAY={token}");
    let variables = isolate.iter().chain(&settings.memory_variable).chain([&replay]);
    let (before, after) = set_for_one_command(variables.map(String::as_str));
    let cargo = if capabilities.atomics { "cargo threadcheck" } else { "cargo" };
    let profile = profile_option().unwrap_or_default();
    let package = workspace_member().map(|name| format!(" -p {name}")).unwrap_or_default();
    let ignored = if runs_ignored_tests() { " -- --include-ignored" } else { "" };
    let target = CROSS_TARGET.map(|name| format!(" --target {name}")).unwrap_or_default();
    format!("{before}{cargo} test{profile} {test}{package}{target}{after}{ignored}")
}

/// What goes before a command of cargo's and after it, to make each `NAME=VALUE` hold for that command alone.
fn set_for_one_command<'a>(variables: impl Iterator<Item = &'a str>) -> (String, String) {
    if SHELL_SETS_VARIABLES {
        return (variables.map(|it| format!("{it} ")).collect(), String::new());
    }
    let option = |it: &str| format!(" --config \"env.{}'\"", it.replacen('=', "='", 1));
    (String::new(), variables.map(option).collect())
}

/// Rewords a hint at a builder's method for a test that has no builder.
pub(super) fn name_options(note: &mut Note) {
    if note.kind != NoteKind::Hint {
        return;
    }
    let sentences = note.text.rsplit_once(". ").map_or(&*note.text, |it| it.0);
    let advice = match note.code.as_str() {
        ".timeouts(Timeouts::WhenIdle)" => " `--timeouts idle` rules that out.",
        ".memory(Memory::Sequential)" => " `--memory sequential` rules that out.",
        ".reorder_tasks(false)" => " It counts as a failure only under `--strict`.",
        _ => "",
    };
    *note = Note { comes_first: note.comes_first, ..Note::new(format!("{sentences}.{advice}")) };
}

/// Rewords a hint at a builder's method for a test that has the attribute.
pub(super) fn name_arguments(note: &mut Note) {
    if note.kind != NoteKind::Hint {
        return;
    }
    let call = note.code.strip_prefix('.').and_then(|it| it.strip_suffix(')')?.split_once('('));
    let (setting, value) = match call {
        Some(("timeouts", "Timeouts::WhenIdle")) => ("timeouts", "\"idle\""),
        Some(("memory", "Memory::Sequential")) => ("memory", "\"sequential\""),
        Some(("allow_caught_panics", "")) => ("allow_caught_panics", "true"),
        Some(call @ ("reorder_tasks" | "ignore_races_at", _)) => call,
        _ => return name_options(note),
    };
    note.code = format!("#[threadcheck::test({setting} = {value})]");
}

fn is_one_word(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('-')
        && name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | ':' | '-'))
}

/// Our own crates may be optimised in any profile, so this goes by the program's path.
fn profile_option() -> Option<String> {
    let program = env::current_exe().ok()?;
    let folder = build_folder::of_profile(&program)?;
    match folder.file_name()?.to_str()? {
        "debug" => None,
        "release" => Some(" --release".to_owned()),
        // A program that was copied elsewhere has no lock of cargo's beside it.
        name => {
            let is_cargos =
                [".cargo-lock", ".cargo-build-lock"].iter().any(|lock| folder.join(lock).exists());
            (is_cargos && is_one_word(name)).then(|| format!(" --profile {name}"))
        }
    }
}

/// The package, if its lock file is elsewhere. At a workspace's root, cargo may pass over it.
fn workspace_member() -> Option<String> {
    let is_root = Path::new(&env::var_os("CARGO_MANIFEST_DIR")?).join("Cargo.lock").exists();
    env::var("CARGO_PKG_NAME").ok().filter(|name| !is_root && is_one_word(name))
}

fn runs_ignored_tests() -> bool {
    env::args_os().any(|word| word == "--ignored" || word == "--include-ignored")
}
