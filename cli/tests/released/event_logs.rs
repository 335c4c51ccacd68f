//! Event logs of version 1.

use crate::{assert_mentions_in_order, threadcheck};

/// Every form of output takes the log with no warning, and the report has these parts.
#[track_caller]
fn assert_shows(log: &str, parts: &[&str]) {
    let show = |options: &[&str]| {
        let output = threadcheck(&[&["show", log], options].concat());
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "{log} {options:?}: {errors}");
        output.stdout
    };
    assert_mentions_in_order(&show(&[]), parts);
    // More steps give the addresses other letters, so only the first and last parts stay the same.
    assert_mentions_in_order(&show(&["--full"]), &[parts[0], parts[parts.len() - 1]]);
    let test = log.trim_end_matches(".tclog");
    assert_mentions_in_order(&show(&["--html", "-"]), &["<html", test]);
    assert_mentions_in_order(&show(&["--perfetto", "-"]), &["traceEvents"]);
}

#[test]
fn lost_update() {
    assert_shows(
        "lost_update.tclog",
        &[
            "not linearizable in lost_update",
            "get() returned 37",
            "could have returned 38",
            "postfix",
            "add(1) on thread 1, add(37) on thread 2",
            "Counter(38)",
            "1 preemption",
            "load count → 0",
            "counters.rs:16",
            "let old = count.load(SeqCst);",
            "yield",
            "preempted before",
            "counters.rs:18",
            "fetch_add count: 0 → 1",
            "store count = 37",
            "load count → 37",
            "118 executions of 11 scenarios",
            "scheduled engine, 977 µs",
            "shrunk from 6 calls",
            "seed: 1",
            "logs/demo/lost_update.tclog",
            "tc1.sQ-_KIQ6AAIAAAMBAAjllNp3BwADAAn2l5tGBQoEARAAAAAF.152bdcab4f.Aj8AAQIEAQsDAgBw",
            "cargo threadcheck test lost_update",
        ],
    );
}

#[test]
fn explore() {
    assert_shows(
        "explore.tclog",
        &[
            "panic in explore",
            "thread 1 panicked",
            "an update was lost left: 60 right: 100",
            "closures.rs:17",
            "spawn thread 2",
            "closures.rs:14",
            "preempted before",
            "counters.rs:17",
            "store count = 40",
            "store count = 60",
            "after 3 executions",
            "tc1.iQ_OStADAAEAAQAACAAAACE.ab2f8a2f1f.AQAICQIw_Q",
        ],
    );
}

#[test]
fn deadlock() {
    assert_shows(
        "deadlock.tclog",
        &[
            "deadlock in deadlock",
            "thread 1 waits on accounts[1 - first]#1 in transfer(0)",
            "waiting.rs:13",
            "thread 2 waits on accounts[1 - first]#2 in transfer(1)",
            "still blocked",
            "CAS accounts[first]#2: 0 → 1",
            "preempted before",
            "CAS accounts[1 - first]#2 fails on 1",
            "wait on accounts[1 - first]#2",
            "wait on accounts[1 - first]#1",
            "tc1.vBbHBP4DAAIAAAIBAAi3j98pAAIACcbl1CYAABc.22d433fea5.Aj8AAQIBAAkFAgOt",
        ],
    );
}

#[test]
fn data_race() {
    assert_shows(
        "data_race.tclog",
        &[
            "data race in data_race",
            "thread 1 writes 4 bytes in publish(1)",
            "memory.rs:84",
            "thread 2 reads 4 bytes in read()",
            "memory.rs:89",
            "atomic store (Relaxed) in publish(1)",
            "memory.rs:60",
            "read() → Some(1)",
            "write cell.value.0 = 1",
            "store self.0 = 1 (Relaxed)",
            "load self.0 → 1 (Acquire)",
            "read cell.value.0 → 1",
            "tc1.iDnMW6x6AAIAAAIAAAi77uxAAAIBCQAAANM.f3ecee3ecb.AT8AAQIBrQ",
        ],
    );
}

#[test]
fn stale_read() {
    assert_shows(
        "stale_read.tclog",
        &[
            "not linearizable under weak memory in stale_read",
            "read() on thread 2 returned Some(0)",
            "None or Some(1)",
            "load cell.value → 0 (Relaxed)",
            "stale: thread 1 stored 1",
            "memory.rs:96",
            "This needs weak memory",
            "tc1.2ynjQKx6AAIAAAIAAAi77uxAAAIBCQAAAFU.f3ecee3ecb.Aj8AAQIBAQoCAwWd",
        ],
    );
}

#[test]
fn use_after_free() {
    assert_shows(
        "use_after_free.tclog",
        &[
            "use after free in use_after_free",
            "thread 1 allocates 24 bytes in set(1)",
            "memory.rs:19",
            "thread 1 frees the block in set(1)",
            "memory.rs:22",
            "thread 2 reads 8 bytes in get()",
            "memory.rs:29",
            "prefix",
            "free A",
            "A allocated by set(1)",
            "tc1.iD_fRot5AAIAAAMAAACa3eFzAQADAAiHqNs1AQAEAQkAAACq.cdfc74d20c.Aj8AAQIEAQwCAQCT",
        ],
    );
}

#[test]
fn crash() {
    assert_shows(
        "crash.tclog",
        &[
            "crash in crash",
            "SIGABRT",
            "outcome unknown",
            "It died in `visit(1)`, on thread 2.",
            "tc1.gEqDYc9ZAAIAAAIBAAjllNp3AgADAAn2l5tGAQAA3A.105827e779d",
        ],
    );
}
