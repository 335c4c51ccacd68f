//! A soak summary of version 1.

use crate::{SAMPLES, assert_mentions_in_order, threadcheck};
use serde_json::Value;
use std::fs;
use std::path::Path;

#[test]
fn merge_reports_it_and_keeps_every_field() {
    let folder = tempfile::tempdir().unwrap();
    let merged = folder.path().join("merged.json");
    let output = threadcheck(&["merge", "summary.json", "--summary", merged.to_str().unwrap()]);
    assert_mentions_in_order(&output.stderr, &["only 1 of the 2 shards of seed 0"]);
    assert_eq!(output.status.code(), Some(1));
    assert_mentions_in_order(
        &output.stdout,
        &[
            "444 40 2 demo mended",
            "demo explore: Panic (2 times)",
            "demo lost_update: NotLinearizable with add, get (2 times)",
            "demo plain_assertion: TestFailed (1 time)",
            "3 distinct failures; 459 executions",
        ],
    );

    let read = |file: &Path| serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap();
    let mut sample = read(&Path::new(SAMPLES).join("summary.json"));
    assert_eq!(sample.as_object_mut().unwrap().remove("version").unwrap(), 1);
    assert_contains(&read(&merged), &sample, "");
}

/// A later version may add fields.
fn assert_contains(merged: &Value, sample: &Value, path: &str) {
    match sample {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_contains(&merged[name], field, &format!("{path}/{name}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_contains(&merged[index], item, &format!("{path}/{index}"));
            }
        }
        _ => assert_eq!(merged, sample, "at {path}"),
    }
}

#[test]
fn it_can_be_a_running_total_and_its_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let [total, new] =
        ["total.json", "new.json"].map(|it| folder.path().join(it).display().to_string());
    let sample = fs::read_to_string(Path::new(SAMPLES).join("summary.json")).unwrap();
    let other = sample
        .replace("\"index\": 1", "\"index\": 2")
        .replace("\"slices\"", "\"stopped\": 1, \"slices\"");
    let other = format!("\u{feff}{}", other.replace("demo mended", "demo \\u001b[2J\u{202e}"));
    fs::write(&total, sample).unwrap();
    fs::write(&new, Vec::from_iter(other.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    assert_eq!(threadcheck(&["merge", &total, &new, "--summary", &total]).status.code(), Some(1));
    let output = threadcheck(&["merge", &total]).stdout;
    let warning = r"warning: demo \u{1b}[2J\u{202e} was stopped before it finished (1 time)";
    assert_mentions_in_order(
        &output,
        &["Panic (4 times)", warning, "3 distinct failures; 918 executions"],
    );
    assert!(!str::from_utf8(&output).unwrap().contains(['\u{1b}', '\u{202e}']));
}
