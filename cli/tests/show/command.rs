//! Text, Perfetto's JSON, and bad input.

use crate::{lost_update, saved, show};
use serde_json::Value;
use threadcheck_trace::{Colour, log};

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[test]
fn the_report_is_printed_again() {
    let folder = saved(&lost_update());
    let output = show(folder.path(), &["a.tclog"]);
    assert!(output.status.success());
    assert_eq!(text(&output.stdout), lost_update().report(Colour::Never) + "\n");
    assert_eq!(text(&output.stderr), "");
    assert!(!text(&output.stdout).contains("fence"));
    assert!(text(&show(folder.path(), &["a.tclog", "--full"]).stdout).contains("fence (SeqCst)"));
}

#[test]
fn a_path_from_the_workspaces_root_works_in_a_package() {
    let folder = saved(&lost_update());
    std::fs::write(folder.path().join("Cargo.lock"), "").unwrap();
    std::fs::create_dir(folder.path().join("package")).unwrap();
    assert!(show(&folder.path().join("package"), &["a.tclog"]).status.success());
}

#[test]
fn a_cut_log_is_shown_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let bytes = log::write(&lost_update());
    std::fs::write(folder.path().join("a.tclog"), &bytes[..bytes.len() - 5]).unwrap();
    let output = show(folder.path(), &["a.tclog"]);
    assert!(output.status.success() && text(&output.stdout).contains("get() returned 1"));
    assert!(text(&output.stderr).starts_with("warning: a.tclog: the log is cut off"));
}

#[test]
fn bad_input_is_named_and_costs_nothing() {
    let folder = saved(&lost_update());
    std::fs::write(folder.path().join("notes.txt"), "hello").unwrap();
    for (arguments, message) in [
        (&["missing.tclog"][..], "error: missing.tclog: "),
        (&["notes.txt"], "error: notes.txt: not a threadcheck event log"),
        (&["a.tclog", "--html", "no/such/page.html"], "error: no/such/page.html: "),
        (&["a.tclog", "--html", "a.tclog"], "error: a.tclog: this is an event log"),
        (&["a.tclog", "--html", "x", "--perfetto", "x"], "error: --html and --perfetto need"),
        (&["a.tclog", "--html", "notes.txt", "--perfetto", "./notes.txt"], "error: --html and"),
        (
            &["a.tclog", "--html", "notes.txt", "--perfetto", "./a.tclog"],
            "error: ./a.tclog: this is",
        ),
        (&["\u{1b}\u{202e}"], r"error: \u{1b}\u{202e}: "),
    ] {
        let output = show(folder.path(), arguments);
        assert_eq!(output.status.code(), Some(2));
        assert!(text(&output.stderr).starts_with(message), "{}", text(&output.stderr));
    }
    assert!(show(folder.path(), &["a.tclog"]).status.success());
    assert_eq!(std::fs::read(folder.path().join("notes.txt")).unwrap(), b"hello");

    let output = show(folder.path(), &["a.tclog", "--html", "new", "--perfetto", "./new"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(std::fs::read(folder.path().join("new")).unwrap().starts_with(b"<!DOCTYPE"));
}

#[test]
fn no_rendering_steers_the_terminal_or_repeats_a_long_line_in_full() {
    let mut record = lost_update();
    record.test = "a\u{202e}\u{9b}".into();
    record.calls[0].text = record.test.clone();
    record.excerpts[0].text = vec!["x".repeat(50_000); 3].join("\n");
    let folder = saved(&record);
    for (option, most) in
        [(&["--full"][..], 5_000), (&["--perfetto", "-"], 10_000), (&["--html", "-"], 200_000)]
    {
        let output = show(folder.path(), &[&["a.tclog"], option].concat()).stdout;
        assert!(text(&output).contains("202e") && !text(&output).contains(['\u{202e}', '\u{9b}']));
        assert!(output.len() < most, "{option:?}: {}", output.len());
    }
}

#[test]
fn perfettos_slices_nest_on_named_tracks() {
    let output = show(saved(&lost_update()).path(), &["a.tclog", "--perfetto", "-"]);
    let trace: Value = serde_json::from_slice(&output.stdout).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let slices: Vec<&Value> = events.iter().filter(|event| event["ph"] == "X").collect();
    let span = |slice: &Value| {
        let start = slice["ts"].as_u64().unwrap();
        (start, start + slice["dur"].as_u64().unwrap())
    };
    for (index, outer) in slices.iter().enumerate() {
        let named = |event: &Value| event["name"] == "thread_name" && event["tid"] == outer["tid"];
        assert!(events.iter().any(named));
        for inner in slices[index + 1..].iter().filter(|inner| inner["tid"] == outer["tid"]) {
            let (outer, inner) = (span(outer), span(inner));
            assert!(outer.1 <= inner.0 || outer.0 <= inner.0 && inner.1 <= outer.1);
        }
    }
    let named = |name: &str| *slices.iter().find(|slice| slice["name"] == name).unwrap();
    assert_eq!(named("✗ get() → 1")["args"]["phase"], "postfix");
    assert_eq!(named("store A = 1 (SeqCst)")["args"]["place"], "src/lib.rs:3");
}
