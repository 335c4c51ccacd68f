//! The command with real searches: soaking, merging, Ctrl+C and archives. They are in `lin/tests/supervisor`.

use crate::project::{Expect, Project, assert_mentions, wait_until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;
use tempfile::TempDir;

/// These packages resolve to the same features as the instrumented run of the whole suite, which shares the build.
const TARGET: &str = "--locked --workspace --exclude cargo-threadcheck --exclude threadcheck-harness \
                      --exclude threadcheck-history --exclude threadcheck-macros \
                      --exclude threadcheck-platform --exclude threadcheck-process \
                      --exclude threadcheck-scheduler --exclude threadcheck-search \
                      --exclude threadcheck-trace --test supervisor";

struct Suite(TempDir);

impl Suite {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn threadcheck(&self, line: &str) -> Command {
        let mut command = Project::workspace().threadcheck(line);
        command.env("SOAK_FOLDER", self.0.path()).env("THREADCHECK_LOGS", self.path("logs"));
        command.env("THREADCHECK_REGRESSIONS", self.path("saved"));
        command
    }

    fn soak(&self, options: &str, filter: &str, summary: &str) -> Command {
        let mut command =
            self.threadcheck(&format!("soak {TARGET} {options} soaked::{filter} --summary"));
        command.arg(self.path(summary)).args(["--", "--ignored"]);
        command
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    fn numbers(&self, name: &str) -> Vec<u64> {
        fs::read_to_string(self.path(name))
            .unwrap()
            .lines()
            .map(|line| line.parse().unwrap())
            .collect()
    }

    /// Starts the command as a shell would, in a group of its own, and waits until its search is running.
    fn start(&self, command: &mut Command) -> Child {
        _ = fs::remove_file(self.path("ready"));
        let output = File::create(self.path("output")).unwrap();
        let mut child = command
            .process_group(0)
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        wait_until(|| self.path("ready").exists() || child.try_wait().unwrap().is_some());
        assert!(
            self.path("ready").exists(),
            "{}",
            fs::read_to_string(self.path("output")).unwrap()
        );
        child
    }

    /// Gives the output, as it was when the command ended.
    fn finish(&self, mut child: Child, code: i32) -> String {
        wait_until(|| child.try_wait().unwrap().is_some());
        let output = fs::read_to_string(self.path("output")).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code), "{output}");
        output
    }

    fn survivors(&self) -> usize {
        self.numbers("ids").iter().filter(|id| Path::new(&format!("/proc/{id}")).exists()).count()
    }
}

fn test_name(name: &str) -> String {
    format!("threadcheck-lin::supervisor soaked::{name}")
}

#[test]
fn a_sound_suite_passes_and_only_open_searches_are_repeated() {
    let suite = Suite::new();
    let output =
        suite.soak("--seeds 3 --jobs 5 --slice 100ms", "sound", "sound.json").exits_with(0);
    assert_mentions(&output, &["soaking 5 tests for 1m in 5 jobs", "0 distinct failures"]);
    let summary = suite.json("sound.json");
    let slices = |name| summary["tests"][test_name(name)]["slices"].as_u64().unwrap();
    assert!(slices("sound_counter") == 3 && summary["executions"].as_u64() > Some(0), "{summary}");
    for name in ["sound_with_a_fixed_seed", "sound_expecting_failure", "sound_without_a_search"] {
        assert_eq!(slices(name), 1, "{name}");
    }
}

#[test]
fn a_soak_goes_on_after_failures_and_groups_them() {
    let suite = Suite::new();
    let output =
        suite.soak("--time=10m --seeds=4 -j3 --seed 1", "broken", "broken.json").exits_with(1);
    assert_mentions(
        &output,
        &["3 distinct failures", "NotLinearizable with increment", "plain arithmetic"],
    );
    let summary = suite.json("broken.json");
    let [counter, room, plain] = &summary["failures"].as_array().unwrap()[..] else {
        panic!("{summary}")
    };
    assert!(counter["count"] == 4 && counter["calls"] == 2, "{counter}");
    assert!(room["kind"] == "Crash" && room["calls"] == 2 && room["token"].is_string(), "{room}");
    assert!(plain["kind"] == "TestFailed" && plain["count"] == 1, "{plain}");

    let saved = Path::new(counter["regression"].as_str().unwrap());
    assert!(saved.exists() && fs::read_dir(saved.parent().unwrap()).unwrap().count() <= 3);
    assert_mentions(
        &suite.threadcheck("show").arg(room["log"].as_str().unwrap()).exits_with(0),
        &["SIGSEGV"],
    );
}

#[test]
fn shards_take_disjoint_seeds_and_their_summaries_add_up() {
    let suite = Suite::new();
    for (index, summary) in [(1, "one.json"), (3, "three.json")] {
        suite
            .soak(&format!("--seeds 3 --slice 100ms --shard {index}/3"), "sound_counter", summary)
            .exits_with(0);
        let mut seeds = suite.numbers("seeds");
        seeds.sort();
        assert_eq!(seeds, Vec::from_iter((index - 1..).step_by(3).take(3)));
        fs::remove_file(suite.path("seeds")).unwrap();
    }
    let merge = |files: &str| {
        let mut command = suite.threadcheck(&format!("merge {files}"));
        command.current_dir(suite.0.path());
        command
    };
    assert_mentions(
        &merge("one.json three.json --summary all.json").exits_with(0),
        &["only 2 of the 3 shards"],
    );
    let executions = |name| suite.json(name)["executions"].as_u64().unwrap();
    assert_eq!(executions("all.json"), executions("one.json") + executions("three.json"));
    assert_mentions(&merge("all.json one.json").exits_with(2), &["one.json repeats shard 1/3"]);
}

#[test]
fn a_version_1_summary_merges_however_it_was_saved() {
    let (suite, sample) = (Suite::new(), include_str!("../fixtures/summary-version-1.json"));
    let second = sample.replace("\"index\": 1", "\"index\": 2").replace('\n', "\r\n");
    let merge = |text: &str| {
        fs::write(suite.path("first.json"), sample).unwrap();
        fs::write(suite.path("second.json"), text).unwrap();
        let mut command = suite.threadcheck("merge first.json second.json");
        command.current_dir(suite.0.path());
        command
    };
    assert_mentions(
        &merge(&format!("\u{feff}{second}")).exits_with(1),
        &["(6 times)", "1 distinct failure; 2,000 executions"],
    );
    assert_mentions(
        &merge(&second.replace("\"version\": 1", "\"version\": 2")).exits_with(2),
        &["second.json", "version 2"],
    );
    assert_mentions(&merge(&second[..100]).exits_with(2), &["second.json", "line"]);
}

#[test]
fn a_soak_that_searches_nothing_is_an_error() {
    let suite = Suite::new();
    assert_mentions(
        &suite.soak("", "sound_without", "s.json").exits_with(2),
        &["nothing was searched"],
    );
    assert_mentions(
        &suite.soak("--shard 3/2", "", "s.json").exits_with(2),
        &["from 1 to the second"],
    );
    assert_mentions(&suite.soak("--time 0s", "", "s.json").exits_with(2), &["more than 0"]);
}

#[test]
fn a_hung_search_fails_and_a_busy_one_is_stopped_with_a_warning() {
    let suite = Suite::new();
    let expected = [
        &*format!("FAILED {}: Hung", test_name("overdue_and_stuck")),
        &*format!("warning: {} was stopped before it finished", test_name("overdue_and_busy")),
    ];
    assert_mentions(&suite.soak("--time 2s -j2", "overdue", "s.json").exits_with(1), &expected);
    assert_mentions(&suite.threadcheck("merge").arg(suite.path("s.json")).exits_with(1), &expected);
}

#[test]
fn an_interrupted_soak_sums_up_and_a_killed_one_leaves_nothing() {
    let suite = Suite::new();
    let soak = suite.start(&mut suite.soak("--time 10m -j1", "endless", "s.json"));
    wait_until(|| {
        fs::read_to_string(suite.path("output")).unwrap().contains("/s, 0 failures, 9m ")
    });
    kill_process_group(Pid::from_child(&soak), Signal::INT).unwrap();
    assert_mentions(&suite.finish(soak, 130), &["interrupted: 0 distinct failures"]);
    assert!(suite.json("s.json")["executions"].as_u64() > Some(0));
    assert_eq!(suite.survivors(), 0);

    let mut soak = suite.start(&mut suite.soak("--time 10m -j1", "endless", "s.json"));
    assert_eq!(suite.survivors(), 2);
    soak.kill().unwrap();
    soak.wait().unwrap();
    wait_until(|| suite.survivors() == 0);
}

#[test]
fn an_interrupted_test_has_its_say_before_the_command_ends() {
    let suite = Suite::new();
    for send in [kill_process_group, kill_process] {
        let test = suite
            .start(&mut suite.threadcheck(&format!("test {TARGET} soaked::endless -- --ignored")));
        send(Pid::from_child(&test), Signal::INT).unwrap();
        assert_mentions(
            &suite.finish(test, 130),
            &["interrupted soaked::endless_with_a_child: no failure in"],
        );
    }
}

#[test]
fn a_second_interrupt_ends_everything() {
    let suite = Suite::new();
    let test = suite.threadcheck(&format!("test {TARGET} soaked::deaf -- --ignored"));
    for mut command in [test, suite.soak("--time 10m -j1", "deaf", "s.json")] {
        let mut child = suite.start(&mut command);
        // Two signals that come close together may arrive as one.
        wait_until(|| {
            kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
            thread::sleep(Duration::from_millis(200));
            child.try_wait().unwrap().is_some()
        });
        suite.finish(child, 130);
        assert_eq!(suite.survivors(), 0);
    }
}

#[test]
fn the_partitions_of_an_archive_run_isolated_and_instrumented_searches() {
    if !Project::workspace().cargo("nextest --version").output().unwrap().status.success() {
        return eprintln!("skipped: cargo-nextest is not installed");
    }
    let suite = Suite::new();
    let archive = suite.path("tests.tar.zst");
    suite
        .threadcheck(&format!("nextest archive {TARGET} --zstd-level 1 --archive-file"))
        .arg(&archive)
        .exits_with(0);
    let outputs = [1, 2].map(|index| {
        let tests = "a_closure_is_isolated a_worker_does_not_repeat";
        let line =
            format!("nextest run --partition count:{index}/2 --no-capture {tests} --archive-file");
        suite.threadcheck(&line).arg(&archive).exits_with(0)
    });
    outputs.iter().for_each(|output| assert_mentions(output, &["1 test run: 1 passed"]));
    assert_mentions(&outputs.concat(), &["atomics"]);
}
