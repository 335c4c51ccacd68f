//! Saved failures, and event logs.

use crate::faulty::{self, counter, room};
use crate::subject::{Subject, assert_mentions, files_in};
use std::path::PathBuf;
use std::{env, fs};

/// The counter, changed as variables say.
fn adjustable_counter() {
    let is_set = |name| env::var_os(name).is_some();
    let mut test = counter(is_set("MENDED")).scenarios(50);
    if is_set("GROWN") {
        test = test.op("nothing", |_| ());
    }
    if is_set("ALONE") {
        test = test.threads(1);
    }
    test.check();
}

fn saved(subject: &Subject) -> Vec<PathBuf> {
    files_in(&subject.path("threadcheck-regressions"))
}

/// Finds the failure, and gives its file and the file's text.
fn find(subject: &Subject) -> (PathBuf, String) {
    let (status, output) = subject.run("");
    assert_eq!(status.code(), Some(101), "{output}");
    let [file] = &saved(subject)[..] else { panic!("expected one file after {output}") };
    (file.clone(), fs::read_to_string(file).unwrap())
}

/// Gives the output of a run that failed on a saved failure, which has no seed.
#[track_caller]
fn fails_from_file(subject: &Subject) -> String {
    let (status, output) = subject.run("THREADCHECK_SEED=2");
    assert!(
        !status.success() && output.contains("saved: ") && !output.contains("seed: "),
        "{output}"
    );
    output
}

#[test]
fn a_failure_is_saved_runs_first_and_passes_once_mended() {
    let Some(subject) = Subject::new(adjustable_counter) else { return };
    let (file, text) = find(&subject);
    assert!(
        file.starts_with(subject.path("threadcheck-regressions/supervisor")) && text.len() < 400
    );
    assert_mentions(
        &text,
        &["NotLinearizable", "thread 2: increment()", "version 1\n", "token tc2."],
    );
    assert_mentions(&fails_from_file(&subject), &["after 1 execution"]);

    let (status, output) = subject.run("MENDED=1");
    assert!(status.success() && !output.contains("threadcheck-regressions"), "{output}");
    assert_mentions(&subject.run("THREADCHECK_REGRESSIONS=off").1, &["seed: "]);
    assert_eq!(saved(&subject), [file]);
}

#[test]
fn a_crash_is_saved_too() {
    let Some(subject) = Subject::new(|| room(faulty::abort).isolate(true).check()) else { return };
    find(&subject);
    assert_mentions(&fails_from_file(&subject), &[faulty::ABORT, "after 1 execution"]);
}

#[test]
fn a_fixed_seed_and_an_expected_failure_leave_only_logs() {
    let Some(subject) = Subject::new(|| {
        counter(false).seed(1).run().unwrap_err();
        counter(false).expect_failure();
    }) else {
        return;
    };
    assert!(subject.run("").0.success());
    assert_eq!((saved(&subject).len(), files_in(&subject.path("logs")).len()), (0, 2));
}

#[test]
fn each_search_of_a_test_has_its_own_failures() {
    let Some(subject) = Subject::new(|| {
        room(|| ()).scenarios(3).check();
        adjustable_counter();
    }) else {
        return;
    };
    find(&subject);
    assert!(!fails_from_file(&subject).contains("skipped"));
}

#[test]
fn damage_is_named_by_line_and_loses_no_entry() {
    let Some(subject) = Subject::new(adjustable_counter) else { return };
    let (file, text) = find(&subject);
    let conflict = format!("<<<<<<< ours\ntoken tc1.cut\n=======\n{text}>>>>>>> theirs\n");
    for (damaged, warnings) in [
        (
            conflict.into_bytes(),
            &[
                ":1: this is a merge conflict",
                ":2: skipped, since the token is damaged",
                ":3: this",
            ][..],
        ),
        (text.replace('\n', "\r\n").into_bytes(), &[":1: lines end in CRLF"]),
        ([b"\xff\xfe\0\n", text.as_bytes()].concat(), &[":1: this line is not"]),
    ] {
        fs::write(&file, &damaged).unwrap();
        let output = fails_from_file(&subject);
        warnings.iter().for_each(|warning| {
            assert_mentions(&output, &[&format!("{}{warning}", file.display())])
        });
        assert_eq!(fs::read(&file).unwrap(), damaged);
    }
    fs::create_dir(file.with_file_name("0.txt")).unwrap();
    assert_mentions(&fails_from_file(&subject), &["0.txt: cannot read it"]);
}

#[test]
fn a_flood_of_bad_tokens_gives_a_few_harmless_warnings() {
    let Some(subject) = Subject::new(adjustable_counter) else { return };
    let (file, text) = find(&subject);
    let flood = String::from_iter((0..200_000).map(|it| format!("token \u{202e}\u{1b}{it}\n")));
    fs::write(&file, flood + &text).unwrap();
    let output = fails_from_file(&subject);
    assert_eq!(output.matches("skipped, since").count(), 20);
    assert_mentions(&output, &["199,980 more problems in this folder"]);
    assert!(!output.contains('\u{202e}'));
}

#[test]
fn an_entry_that_the_test_has_outgrown_gives_no_verdict() {
    let Some(subject) = Subject::new(adjustable_counter) else { return };
    let (file, text) = find(&subject);
    let place = format!("{}:{}: skipped, since", file.display(), text.lines().count());
    for (change, reason) in
        [("GROWN=1 MENDED=1", "no longer fits"), ("ALONE=1", "larger than `threads` now allows")]
    {
        let (status, output) = subject.run(change);
        assert!(status.success(), "{output}");
        assert_mentions(&output, &[&place, reason]);
    }
    assert_eq!(fs::read_to_string(file).unwrap(), text);
}

/// Permissions do not stop root, so a file stands where the folder should be.
#[test]
fn a_folder_that_cannot_be_written_does_not_hide_the_failure() {
    let Some(subject) = Subject::new(adjustable_counter) else { return };
    fs::write(subject.path("file"), "").unwrap();
    let (status, output) = subject.run("THREADCHECK_REGRESSIONS=file THREADCHECK_LOGS=file");
    assert_eq!(status.code(), Some(101));
    assert_mentions(
        &output,
        &[
            ".txt: cannot save the failure",
            "\ntoken tc2.",
            "cannot write the event log",
            "not linearizable",
        ],
    );
    assert!(!output.contains("saved: ") && !output.contains("threadcheck show"), "{output}");
}

#[test]
fn processes_that_fail_at_once_leave_whole_files() {
    let Some(subject) = Subject::new(adjustable_counter) else {
        return;
    };
    let running = [1, 1, 2, 2, 3, 4].map(|seed| subject.start(&format!("THREADCHECK_SEED={seed}")));
    for (_, output) in running.map(|running| running.finish()) {
        assert!(output.contains("saved: ") && !output.contains("warning"), "{output}");
    }
    for file in saved(&subject) {
        assert!(
            file.extension().unwrap() == "txt"
                && fs::read_to_string(file).unwrap().contains("\ntoken tc2.")
        );
    }
}
