//! `#[threadcheck::test]` in each of its forms. The tests that must fail are ignored, and run by others.
#![cfg(any(target_env = "gnu", windows, target_os = "macos"))]

use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};
use tempfile::TempDir;

/// Two threads each add one, and may lose an update.
fn racy_sum() -> u32 {
    let sum = Mutex::new(0);
    let add = || {
        let next = *sum.lock().unwrap() + 1;
        threadcheck::yield_point();
        *sum.lock().unwrap() = next;
    };
    thread::scope(|scope| {
        scope.spawn(add);
        add();
    });
    sum.into_inner().unwrap()
}

#[threadcheck::test(seed = 1, schedules = 20)]
fn statics_are_untouched() {
    static EXECUTIONS: AtomicU32 = AtomicU32::new(0);
    assert!(racy_sum() > 0);
    assert_eq!(EXECUTIONS.fetch_add(1, SeqCst), 0);
}

#[threadcheck::test(seed = 1, schedules = 20)]
fn timeouts_are_safety_nets_and_panics_may_be_caught() -> Result<(), Box<dyn std::error::Error>> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let worker = thread::spawn(move || panic!("{:?}", sender.send(())));
    receiver.recv_timeout(Duration::from_secs(5))?;
    assert!(worker.join().is_err());
    Ok(())
}

#[threadcheck::test(seed = 1, schedules = 20)]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_hour_on_tokio_takes_no_time() -> Result<(), tokio::task::JoinError> {
    tokio::spawn(tokio::time::sleep(Duration::from_secs(3600))).await
}

#[threadcheck::test(seed = 1, schedules = 5)]
#[tokio::test]
#[should_panic(expected = "an hour")]
async fn a_panic_on_tokio_is_expected() {
    tokio::time::sleep(Duration::from_secs(3600)).await;
    panic!("after an hour");
}

#[should_panic]
#[threadcheck::test(seed = 1, schedules = 5)]
#[test]
fn any_panic_is_expected() {
    panic!("{}", racy_sum());
}

#[threadcheck::test(time = "1m", timeout = "30s", shrink_time = "0s", seed = 1, schedules = 5)]
#[cfg(any())]
fn is_compiled_out() {
    does_not_exist();
}

mod failing {
    use super::*;

    #[threadcheck::test(schedules = 200)]
    #[ignore = "it fails"]
    fn loses_an_update() {
        assert_eq!(racy_sum(), 2);
    }

    #[threadcheck::test(schedules = 200, time = "1m", timeout = "30s", shrink_time = "1m")]
    #[ignore = "it fails"]
    fn returns_an_error() -> Result<(), String> {
        if racy_sum() == 2 { Ok(()) } else { Err("one went missing".to_owned()) }
    }

    #[threadcheck::test(schedules = 5, memory = "sequential", ignore_races_at = "src")]
    #[ignore = "it fails"]
    fn returns_a_code() -> ExitCode {
        ExitCode::from(3)
    }

    #[threadcheck::test(schedules = 200)]
    #[ignore = "it fails"]
    #[should_panic]
    fn mostly_panics() {
        assert_eq!(racy_sum(), 1);
    }

    #[threadcheck::test(schedules = 200)]
    #[ignore = "it fails"]
    #[should_panic(expected = "sum 2")]
    fn mostly_panics_so() {
        panic!("sum {}", racy_sum());
    }

    #[threadcheck::test(schedules = 5, allow_caught_panics = false)]
    #[ignore = "it fails"]
    fn catches_a_panic() {
        assert!(thread::spawn(|| panic!("a bad job")).join().is_err());
    }

    #[threadcheck::test(schedules = 200, timeouts = "anytime", reorder_tasks = false)]
    #[ignore = "it fails"]
    fn times_out() {
        let (sender, receiver) = std::sync::mpsc::channel();
        thread::spawn(move || sender.send(()));
        receiver.recv_timeout(Duration::from_secs(5)).unwrap();
    }

    #[threadcheck::test(schedules = 20, fresh_process = false)]
    #[ignore = "it fails"]
    fn meets_an_old_static() {
        static EXECUTIONS: AtomicU32 = AtomicU32::new(0);
        racy_sum();
        assert_eq!(EXECUTIONS.fetch_add(1, SeqCst), 0, "it has been used");
    }

    #[threadcheck::test(replay = "nonsense")]
    #[ignore = "it fails"]
    fn has_a_bad_token() {}

    #[threadcheck::test(schedules = 200)]
    #[tokio::test]
    #[ignore = "it fails"]
    async fn counts_on_one_yield() {
        let task = tokio::spawn(async {});
        tokio::task::yield_now().await;
        assert!(task.is_finished());
    }
}

/// The output of a test in `failing`. Its regression files go to the folder.
fn report_of(test: &str, folder: &TempDir, variables: &[(&str, &str)]) -> String {
    let output = threadcheck_process::this_program()
        .args([&format!("failing::{test}"), "--exact", "--ignored"])
        .envs([("THREADCHECK_SEED", "1"), ("THREADCHECK_LOGS", "off"), ("RUST_BACKTRACE", "0")])
        .env("THREADCHECK_REGRESSIONS", folder.path())
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("0 passed; 1 failed"), "{report}");
    report
}

#[test]
fn a_failure_says_what_went_wrong() {
    for (test, text) in [
        ("returns_an_error", "Error: \"one went missing\""),
        ("returns_a_code", "the test returned an error"),
        ("mostly_panics", "the test did not panic"),
        ("mostly_panics_so", "should panic with \"sum 2\", not with \"sum 1\""),
        ("catches_a_panic", "#[threadcheck::test(allow_caught_panics = true)]"),
        ("times_out", "#[threadcheck::test(timeouts = \"idle\")]"),
        ("meets_an_old_static", "it has been used"),
        ("has_a_bad_token", "cannot replay"),
    ] {
        let report = report_of(test, &TempDir::new().unwrap(), &[]);
        assert!(report.contains(text) && !report.contains("expansion.rs"), "{report}");
    }
}

#[test]
#[cfg_attr(not(threadcheck), ignore = "needs cargo threadcheck")]
fn tasks_are_reordered() {
    let report = report_of("counts_on_one_yield", &TempDir::new().unwrap(), &[]);
    assert!(report.contains("#[threadcheck::test(reorder_tasks = false)]"), "{report}");
}

#[test]
fn a_failure_comes_back_from_its_replay_line_and_its_file() {
    let folder = TempDir::new().unwrap();
    let report = report_of("loses_an_update", &folder, &[]);
    assert!(report.contains("assert_eq!(racy_sum(), 2);"), "{report}");
    let line = report.split_once("replay: ").unwrap().1.lines().next().unwrap();
    let token = line[line.find("tc2.").unwrap()..].split([' ', '\'']).next().unwrap();
    let command = line.replace(&format!(" --config \"env.THREADCHECK_REPLAY='{token}'\""), "");
    let command = command.trim_start_matches(&format!("THREADCHECK_REPLAY={token} "));
    let (start, rest) = command.split_once(" failing::loses_an_update -p threadcheck ").unwrap();
    assert!(start.starts_with("cargo ") && rest.ends_with("-- --include-ignored"), "{line}");
    assert!(!command.contains(token) && line.starts_with("cargo ") == cfg!(windows), "{line}");

    let saved = fs::read_dir(folder.path().join("attribute/failing.loses_an_update")).unwrap();
    let texts = Vec::from_iter(saved.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()));
    assert!(matches!(&texts[..], [text] if text.contains(token)), "{texts:?}");

    let replay = [("THREADCHECK_REPLAY", token), ("THREADCHECK_REGRESSIONS", "off")];
    for variables in [&replay[..], &[]] {
        let again = report_of("loses_an_update", &folder, variables);
        assert!(again.contains(token) && !again.contains("\nseed:"), "{again}");
    }
    let other = report_of("mostly_panics", &folder, &replay);
    assert!(other.contains("\nseed:"), "the token is not this test's: {other}");
}
