//! `explore` and `soak` on the ordinary tests in `fixtures/ordinary`.

use crate::project::{Expect, Project, assert_mentions, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};
use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cargo-threadcheck");

/// A folder for all that one test's commands write, apart from what they build.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        fs::create_dir(scratch.path("tmp")).unwrap();
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Project::fixture("ordinary").command(program, line);
        command.env("SCRATCH", self.0.path()).env("TMPDIR", self.path("tmp"));
        command.env("THREADCHECK_LOGS", self.path("logs"));
        command.env("THREADCHECK_REGRESSIONS", self.path("saved"));
        command
    }

    fn threadcheck(&self, line: &str) -> Command {
        self.command(PROGRAM, &format!("threadcheck {line}"))
    }

    fn explore(&self, schedules: u32, line: &str) -> Command {
        self.threadcheck(&format!("explore --locked --seed 1 --schedules {schedules} {line}"))
    }

    /// Runs a line in a shell, as if the command were installed.
    fn paste(&self, line: &str) -> Command {
        let mut command = self.command("sh", "-c");
        let folder = Path::new(PROGRAM).parent().unwrap().display();
        command.arg(line).env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()));
        command
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        let ids = self.read("ids");
        let is_alive = |id: &&str| {
            fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|it| !it.contains(") Z "))
        };
        assert!(!ids.is_empty());
        assert_eq!(Vec::from_iter(ids.lines().filter(is_alive)), [""; 0]);
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0);
    }
}

/// The contents of every file below a folder.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = |path: PathBuf| match path.is_dir() {
        true => files_in(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(files).collect()
}

/// The tests' lines in order, with `N` for each number.
fn verdicts(output: &str) -> Vec<String> {
    let lines = output.lines().take_while(|it| !it.is_empty());
    let without_numbers = |line: &str| {
        let pieces = line.split(|it: char| it.is_ascii_digit()).filter(|it| !it.is_empty());
        Vec::from_iter(pieces).join("N")
    };
    let mut lines = Vec::from_iter(lines.map(without_numbers));
    lines.sort();
    lines
}

#[track_caller]
fn report<'a>(output: &'a str, test: &str) -> &'a str {
    let (_, rest) = output.split_once(&format!(" {test} ----\n")).expect(output);
    rest.split("\n\n---- ").next().unwrap().split("\n\nexplored: ").next().unwrap()
}

/// What follows `start` on the one line that has it.
#[track_caller]
fn after<'a>(text: &'a str, start: &str) -> &'a str {
    assert_eq!(text.matches(start).count(), 1, "{start:?} in:\n{text}");
    text.split_once(start).unwrap().1.lines().next().unwrap()
}

#[track_caller]
fn replay_line(report: &str) -> &str {
    let line = report.lines().last().unwrap().strip_prefix("replay: ").expect(report);
    assert!(line.starts_with("cargo threadcheck explore --replay "), "{line}");
    line
}

#[test]
fn a_sound_workspace_passes_and_is_left_as_it_was() {
    let (scratch, root) = (Scratch::new(), Project::fixture("ordinary").root);
    let before = files_in(&root);
    let output = scratch.explore(30, "good").exits_with(0);
    assert_eq!(
        verdicts(&output),
        [
            "test good::environment ... sequential",
            "test good::has_an_empty_temporary_folder ... ok (N schedules, N distinct)",
            "test good::joins_a_panic ... ok (N schedules, N distinct)",
            "test good::leaks_a_thread ... ok (N schedules, N distinct)",
            "test good::left_out ... ignored",
            "test good::panics ... ok (N schedules, N distinct)",
            "test good::registry ... ok (N schedules, N distinct)",
            "test good::returns ... ok (N schedules, N distinct)",
            "test good_unit ... ok (N schedules, N distinct) in plain",
            "test good_unit ... sequential in tasks",
            "test plain::custom ... unsupported (a custom harness)",
        ]
    );
    assert_mentions(&output, &["registry ... ok (30 schedules, ", "explored: 11 tests in "]);
    assert!(!output.contains("as planned"), "{output}");
    assert_eq!(scratch.read("runs"), "once\n");
    assert!(files_in(&root) == before && files_in(&scratch.path("saved")).is_empty());
}

#[test]
fn each_kind_of_race_is_reported_and_replays() {
    let scratch = Scratch::new();
    let output = scratch.explore(500, "-p plain --test cases racy::").exits_with(1);
    let expected = [
        ("racy::crashes", "SIGABRT"),
        ("racy::deadlocks", "deadlock"),
        ("racy::exits", "exit code 0"),
        ("racy::first_use", "it was set up twice"),
        ("racy::misses_its_panic", "did not panic"),
        ("racy::panics_wrongly", "did not contain expected string"),
        ("racy::returns", "an update was lost"),
    ];
    assert_eq!(verdicts(&output), expected.map(|(test, _)| format!("test {test} ... FAILED")));
    for (test, evidence) in expected {
        assert_mentions(report(&output, test), &[evidence]);
        let again = scratch.paste(replay_line(report(&output, test))).exits_with(1);
        assert_eq!(verdicts(&again), [format!("test {test} ... FAILED")]);
        assert_mentions(report(&again, test), &[evidence, "after 1 execution"]);
        assert!(!again.contains("departed"), "{again}");
    }
}

#[test]
fn a_replay_is_exact_or_says_where_it_departs() {
    let scratch = Scratch::new();
    let output = scratch.explore(500, "--test cases prints_what_varies").exits_with(1);
    let (seen, line) =
        (after(&output, "seen: "), replay_line(report(&output, "prints_what_varies")));
    assert!(seen.starts_with("count 1"), "{output}");
    for padding in [0, 5000] {
        let again = scratch.paste(line).env("PADDING", "x".repeat(padding)).exits_with(1);
        assert_eq!(after(&again, "seen: "), seen);
    }
    fs::write(scratch.path("mended"), "").unwrap();
    let mended = scratch.paste(&line.replace("--replay", "--schedules 20 --replay")).exits_with(0);
    assert_mentions(&mended, &["departed from its recording soon after step ", ".rs:"]);
}

#[test]
fn what_cannot_be_run_is_an_error() {
    let scratch = Scratch::new();
    let output = scratch.explore(500, "--test cases first_use").exits_with(1);
    let token = after(&output, "--replay ").split(' ').next().unwrap();
    for (line, complaint) in [
        (format!("--replay {token} good::registry"), "none of these tests"),
        (format!("--replay {} first_use", &token[..token.len() - 3]), "--replay"),
        ("--replay nonsense first_use".to_owned(), "--replay"),
        ("no_such_test".to_owned(), "no test matches"),
        ("-- --exact no_such_test".to_owned(), "no test matches"),
        ("--features no_such_feature".to_owned(), "could not be built"),
        ("--doc".to_owned(), "doctests"),
    ] {
        assert_mentions(&scratch.explore(5, &line).exits_with(2), &[complaint]);
    }
    for variable in ["THREADCHECK_MEMORY", "THREADCHECK_TIME"] {
        let mut command = scratch.explore(5, "good::registry");
        assert_mentions(&command.env(variable, "vague").exits_with(2), &[variable, "vague"]);
    }
    let mut soak = scratch.threadcheck("soak --locked no_such_test");
    assert_mentions(&soak.exits_with(2), &["nothing to soak"]);
}

#[test]
fn a_failure_is_logged_and_saved_and_then_tried_first() {
    let scratch = Scratch::new();
    let explore = |schedules| scratch.explore(schedules, "--test cases first_use");
    // The one schedule is the plainest.
    explore(1).exits_with(0);
    explore(500).exits_with(1);
    let saved = files_in(&scratch.path("saved"));
    assert_eq!(saved.len(), 1);
    let file = saved.keys().next().unwrap().file_name().unwrap().to_str().unwrap();
    assert_mentions(&explore(1).exits_with(1), &["it was set up twice", file]);
    assert_eq!(files_in(&scratch.path("saved")), saved);

    let (log, _) = files_in(&scratch.path("logs")).pop_first().unwrap();
    let shown = scratch.threadcheck("show").arg(log).exits_with(0);
    assert_mentions(&shown, &["it was set up twice", "cases.rs"]);
}

#[test]
fn a_replay_line_keeps_the_arguments_that_select_its_test() {
    let scratch = Scratch::new();
    for (arguments, test) in [
        ("-p plain --lib --features extra featured", "featured"),
        ("--test cases left_out -- --ignored", "good::left_out"),
    ] {
        let output = scratch.explore(500, arguments).exits_with(1);
        let again = scratch.paste(replay_line(report(&output, test))).exits_with(1);
        assert_eq!(verdicts(&again), [format!("test {test} ... FAILED")]);
    }
}

#[test]
fn a_test_that_fails_anyway_is_no_race() {
    let scratch = Scratch::new();
    let output = scratch.explore(30, "--test cases always_fails").exits_with(1);
    assert_eq!(verdicts(&output), ["test always_fails ... FAILED (under every schedule)"]);
    assert!(files_in(&scratch.path("saved")).is_empty());
    let again = scratch.paste(replay_line(report(&output, "always_fails"))).exits_with(1);
    assert_mentions(&again, &["right: 3"]);
}

#[test]
fn a_failure_that_does_not_come_again_is_uncontrolled() {
    let output = Scratch::new().explore(30, "--test cases fails_once").exits_with(0);
    let remark = "it failed, but not again under the same schedule";
    assert_eq!(verdicts(&output), [format!("test fails_once ... uncontrolled ({remark})")]);
}

#[test]
fn a_heavy_test_is_too_slow() {
    let output = Scratch::new().explore(30, "--time 100ms --test cases heavy").exits_with(0);
    assert_eq!(verdicts(&output), ["test heavy ... too slow"]);
}

#[test]
fn long_work_does_not_trip_a_safety_net() {
    Scratch::new().explore(2, "--time 100ms --test cases safety_net").exits_with(0);
}

#[test]
fn the_order_of_tasks_counts_only_if_strict() {
    for (option, code) in [("", 0), ("--strict", 1)] {
        let scratch = Scratch::new();
        let output = scratch.explore(200, &format!("{option} -p tasks in_order")).exits_with(code);
        let again =
            scratch.paste(replay_line(report(&output, "tasks_run_in_order"))).exits_with(code);
        for output in [output, again] {
            assert_eq!(verdicts(&output), ["test tasks_run_in_order ... order-dependent"]);
            assert_mentions(&output, &["left: [2, 1]"]);
        }
        assert_eq!(files_in(&scratch.path("saved")).len(), code as usize);
    }
}

#[test]
fn a_test_with_a_search_of_its_own_just_runs() {
    let wrapper = Project::workspace().root.join("scripts/unoptimised-rustc");
    let scratch = Scratch::new();
    let output = scratch.explore(500, "-p searching").env("RUSTC_WRAPPER", wrapper).exits_with(1);
    assert_eq!(
        verdicts(&output),
        [
            "test ordinary ... FAILED",
            "test own_failing ... FAILED",
            "test own_passing ... ok (a search of its own)"
        ]
    );
    assert_mentions(report(&output, "own_failing"), &["its own search", "THREADCHECK_REPLAY="]);
}

#[test]
fn tests_that_share_a_path_do_not_fail_each_other() {
    let output = Scratch::new().explore(200, "--jobs 2 --test cases sharing::").exits_with(0);
    let lines = verdicts(&output);
    assert!(lines.len() == 2 && lines.iter().all(|it| it.contains("... ok (")), "{output}");
}

#[test]
fn a_stripped_program_is_explored() {
    let output = Scratch::new().explore(30, "--release -p plain --lib").exits_with(0);
    assert_eq!(verdicts(&output), ["test good_unit ... ok (N schedules, N distinct)"]);
}

#[test]
fn the_gnu_linker_will_do() {
    // A flag for all crates would rebuild the others' dependencies, so the build script gives it.
    let output =
        Scratch::new().explore(500, "-p plain --lib --features gnu-ld featured").exits_with(1);
    assert_eq!(verdicts(&output), ["test featured ... FAILED"]);
}

#[test]
fn nothing_is_left_at_the_end() {
    let scratch = Scratch::new();
    scratch.explore(10, "--test cases litters").exits_with(0);
    scratch.assert_nothing_is_left();
}

#[test]
fn nothing_is_left_after_an_interrupt() {
    let scratch = Scratch::new();
    let mut command = scratch.explore(u32::MAX, "--test cases litters");
    let mut child = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| scratch.read("ids").lines().count() > 9 || child.try_wait().unwrap().is_some());
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130), "{output:?}");
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["interrupted: "]);
    scratch.assert_nothing_is_left();
}

#[test]
fn ordinary_tests_are_soaked_in_shards() {
    let scratch = Scratch::new();
    for index in [1, 2] {
        let line = format!(
            "soak --locked --time 10m --slice 1m --seeds 2 --shard {index}/2 --test cases --summary"
        );
        let mut soak = scratch.threadcheck(&line);
        soak.arg(scratch.path(&index.to_string())).args(["--", "first_use", "good::environment"]);
        assert_mentions(&soak.exits_with(1), &["1 distinct failure"]);
    }
    assert_eq!(scratch.read("runs"), "once\nonce\n");
    let merged = scratch.threadcheck("merge 1 2").current_dir(scratch.0.path()).exits_with(1);
    assert_mentions(&merged, &["1 distinct failure", "(4 times)", "racy::first_use"]);
    let token = after(&merged, "  token   ");
    let line = format!("cargo threadcheck explore --replay {token} --test cases first_use");
    assert_mentions(&scratch.paste(&line).exits_with(1), &["it was set up twice"]);
}
