use crate::{check, one_at_a_time, run};
use serde_json::{Value, json};

const BAD: &str = "stale-read-v1.jsonl";

/// Forty overlapping additions and an impossible read: too many subsets to rule out.
fn hard_history() -> String {
    let events = |kind| (1..=40).map(move |n| format!("{n} :{kind} :add {n}\n"));
    events("invoke").chain(events("ok")).chain([one_at_a_time(&["read -> -1"])]).collect()
}

#[test]
fn verdicts_come_in_order_and_details_after() {
    let ran = run(&["-m", "cas-register", "-j", "2", BAD, "-"], one_at_a_time(&["read"]));
    assert_eq!((ran.code, &*ran.err), (1, ""));
    assert_eq!(ran.out, include_str!("samples/stale-read.txt"));
}

#[test]
fn bad_input_outranks_a_failure_and_costs_no_other_verdict() {
    let ran = run(&["-m", "cas-register", "missing.log", BAD], "");
    assert_eq!(ran.code, 2);
    assert!(ran.err.starts_with("error: missing.log: cannot open it"), "{ran:?}");
    assert!(ran.out.starts_with("stale-read-v1.jsonl: not linearizable\n"), "{ran:?}");
}

#[test]
fn each_budget_ends_in_undecided() {
    for [option, amount] in [["--steps", "1000"], ["--time", "20ms"], ["--memory", "200KB"]] {
        let ran = run(&["-m", "counter", option, amount, "-"], hard_history());
        assert_eq!(ran.code, 3);
        assert!(ran.out.starts_with("-: undecided\n") && ran.out.contains(option), "{ran:?}");
    }
}

#[test]
fn json_has_a_line_for_each_file() {
    let ran = run(&["-m", "cas-register", "--json", BAD, "-"], "0 :ok :read 1");
    let lines: Vec<Value> =
        ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let first: Value =
        serde_json::from_str(include_str!("samples/stale-read-verdict-v1.json")).unwrap();
    assert_eq!((lines.len(), &lines[0]), (2, &first));
    assert_eq!(
        (&lines[1]["verdict"], &lines[1]["error"]["line"]),
        (&json!("bad input"), &json!(1))
    );
}

#[test]
fn long_values_are_shown_where_they_differ_and_stay_text() {
    let long = "x".repeat(500);
    let history =
        one_at_a_time(&[&format!("write \"{long}A\""), &format!("read -> \"{long}B\u{1b}\"")]);
    let out = check("register", history).out;
    assert!(out.contains("xA\"\n") && out.contains("xB\\u{1b}\"\n"), "{out}");
    assert!(
        out.lines().all(|line| line.chars().count() <= 100 && !line.contains('\u{1b}')),
        "{out}"
    );
}

#[test]
fn pages_go_to_a_file_or_a_folder_and_never_over_a_history() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let page = |name| std::fs::read_to_string(path(name)).unwrap();
    let markup = one_at_a_time(&["write \"</script><b>\""]);
    assert_eq!(run(&["-m", "register", "--html", &path("one.html"), "-"], &markup).code, 0);
    assert!(page("one.html").contains("write(") && !page("one.html").contains("<b>"));

    assert_eq!(run(&["-m", "cas-register", "--html", &path("all"), BAD, BAD], "").code, 1);
    for name in ["all/stale-read-v1.jsonl.html", "all/stale-read-v1.jsonl-2.html"] {
        assert!(page(name).contains("process 2") && page(name).contains("read()"));
    }

    std::fs::write(path("history.log"), &markup).unwrap();
    assert_eq!(run(&["-m", "cas-register", "--html", &path("history.log"), BAD], "").code, 2);
    assert_eq!(page("history.log"), markup);

    let ran = run(&["-m", "register", "--html", &path("no/such.html"), "-"], &markup);
    assert_eq!((ran.code, &*ran.out), (2, "-: linearizable\n"));
}

#[cfg(unix)]
#[test]
fn a_page_never_replaces_a_history_under_any_of_its_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let history = one_at_a_time(&["write 1"]);
    for name in ["x", "x.html"] {
        std::fs::write(path(name), &history).unwrap();
    }
    std::fs::hard_link(path("x.html"), path("hard.html")).unwrap();
    std::os::unix::fs::symlink(path("x.html"), path("soft.html")).unwrap();
    for page in ["x.html", "./x.html", "hard.html", "soft.html"] {
        let ran = run(&["-m", "register", &path("x.html"), "--html", &path(page)], "");
        assert!(ran.code == 2 && ran.err.contains("would overwrite the history"), "{ran:?}");
    }
    assert_eq!(
        run(&["-m", "register", &path("x"), &path("x.html"), "--html", &path("")], "").code,
        2
    );
    let mut redirected = std::process::Command::new(env!("CARGO_BIN_EXE_cargo-threadcheck"));
    redirected.args(["history", "-m", "register", "-", "--html", &path("x.html")]);
    redirected.stdin(std::fs::File::open(path("x.html")).unwrap());
    assert_eq!(redirected.output().unwrap().status.code(), Some(2));
    assert_eq!(std::fs::read_to_string(path("x.html")).unwrap(), history);
}

#[test]
fn nothing_from_a_file_or_its_name_steers_the_terminal() {
    for c in ['\u{202e}', '\u{2066}', '\u{1b}', '\u{9b}', '\u{7f}'] {
        let history = one_at_a_time(&[&format!("write :a{c}"), &format!("read -> [b{c} \"{c}\"]")]);
        let unknown = format!("0 :invoke :f{c} nil");
        for ran in [
            check("register", &history),
            check("register", unknown),
            run(&["-m", "register", "--json", "-", &format!("no{c}file")], &history),
            run(&["-m", "register", "--html", &format!("{c}.html"), "-", BAD], ""),
        ] {
            let text = ran.out + &ran.err;
            assert!(!text.contains(c) && text.contains(&format!("{:x}}}", c as u32)), "{text:?}");
        }
    }
}
