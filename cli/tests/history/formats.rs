use crate::{SAMPLES, check, one_at_a_time, run};
use serde_json::{Value, json};

const NAMES: [&str; 4] =
    ["stale-read.log", "stale-read.edn", "stale-read-vector.edn", "stale-read-v1.jsonl"];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{SAMPLES}/{name}")).unwrap()
}

fn assert_stale_read(input: impl AsRef<[u8]>, what: &str) {
    let ran = run(&["-m", "cas-register", "--json", "-"], input);
    assert_eq!(ran.code, 1, "{what}: {ran:?}");
    let found: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(found["calls"], json!({"ok": 4, "unknown": 1, "failed": 1}), "{what}");
    assert_eq!(
        (&found["stuck"]["start"]["event"], &found["stuck"]["result"]),
        (&json!(10), &json!("1"))
    );
}

#[test]
fn every_format_reads_alike_however_it_is_saved() {
    let noise = "\n[main] WARN slow {node=3}\n[2020-01-01 10:00] 3 retries\n(a remark)\n\
                 {truncated\n\tat Main.run(Main.java:3)\nINFO  jepsen.util - 5 nodes are up\n";
    for name in NAMES {
        let text = sample(name);
        assert_stale_read(&text, name);
        assert_stale_read(format!("\u{feff}{}", text.replace('\n', "\r\n")), name);
        assert_stale_read(text.replace('\n', "\r"), name);
        assert_stale_read(text.replace('\n', " \n\n\t"), name);
        assert_stale_read(text.replace('\t', "   "), name);
        assert_stale_read(text.replace(", ", ",\t"), name);
        assert_stale_read(text.trim_end(), name);
        assert_stale_read([b"caf\xe9\n", text.as_bytes()].concat(), name);
        let utf16 =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        assert_stale_read(utf16, name);
        if !name.contains("vector") {
            assert_stale_read(format!("{noise}{}", text.replace('\n', noise)), name);
        }
    }
}

#[test]
fn other_dresses_of_the_same_formats() {
    let log = sample("stale-read.log");
    for prefix in [
        "",
        "INFO [2021-03-04 10:00:00,1] jepsen worker 0 - jepsen.util ",
        "10:00 INFO [w] jepsen.print: ",
    ] {
        assert_stale_read(log.replace("INFO  jepsen.util - ", prefix), prefix);
    }
    let lines = sample("stale-read-v1.jsonl");
    assert_stale_read(format!("[{}]", lines.trim_end().replace('\n', ",")), "a JSON array");
    assert_stale_read(lines.replace("\"process\": 1", "\"process\": \"b\""), "a named process");
    let extra = sample("stale-read.edn").replace("{:process", "{\"node\" 1, :process");
    assert_stale_read(extra, "a string as the first key");
    assert_stale_read(format!("({})", sample("stale-read.edn").replace('\n', " ")), "one list");
}

#[track_caller]
fn assert_refused(model: &str, input: impl AsRef<[u8]>, expected: &str) {
    let ran = check(model, input);
    assert_eq!((ran.code, &*ran.out), (2, ""), "{ran:?}");
    assert!(ran.err.starts_with(&format!("error: -{expected}")), "{}", ran.err);
}

#[test]
fn a_wrong_event_names_its_line() {
    let edn = "{:process 0, :type :invoke, :f :write, :value 1}\n\n";
    for (line, expected) in [
        ("{:process 1, :type :ok, :f :write}", "a return without a call"),
        ("{:process 1, :type :invoke, :f :cas}", "unknown operation `cas`: this model has read"),
        (
            "{:process 0, :type :invoke, :f :read}",
            "process `0` begins a call, but its call on line 1",
        ),
        ("{:process 0, :type :ok, :f :read}", "`read` returns, but the call on line 1 was `write`"),
        ("{:process 0, :type :done, :f :write}", "unknown type `:done`"),
        ("{:process 0, :type :ok, :f :write, :key 3}", "key `3` is not that of the call"),
        ("{:process 0, :type :ok}", "the event has no `f`"),
        ("{:process 0, :type :ok, :type :fail, :f :write}", "the event has `type` twice"),
        ("{:process 0, :type :ok, :f :wri", "the entry is cut off"),
        ("{:process 0, :type :ok, :f :write\n{:process 1}", "the entry is cut off"),
        ("0, :type :ok, :f :write}", "the entry is malformed or cut off"),
        ("{\"process\": 0, \"type\": \"o\n{\"process\": 1}", "the entry is malformed or cut off"),
        ("{\"threadcheck-history\": 2}", "version `2` of the format is unknown"),
        ("INFO  jepsen.util - 0 :ok :write 1", "a Jepsen log line among"),
    ] {
        assert_refused("register", format!("{edn}{line}\n"), &format!(":3: {expected}"));
    }
    assert_refused("register", format!("[{edn}"), ":1: the file is cut off");
    assert_refused("register", b"0 :invoke :write \"\xff\"", ":1: the event is not valid UTF-8");
    assert_refused("cas-register", one_at_a_time(&["cas 1"]), ":1: bad argument of `cas`");
    assert_refused("counter", one_at_a_time(&["read -> 1.5"]), ":2: bad result of `read`");
    assert_refused("kv", one_at_a_time(&["put 1"]), ":1: expected a `key`");
}

#[test]
fn a_log_line_cut_anywhere_is_refused() {
    let first = "INFO  jepsen.util - 0\t:invoke\t:cas\t[1 2]\n";
    let second = "INFO  jepsen.util - 0\t:ok\t:cas\t[1 2]";
    for length in 1..second.len() {
        assert_refused(
            "cas-register",
            format!("{first}{}", &second[..length]),
            ":2: the line is cut off",
        );
    }
}

#[test]
fn a_file_without_calls_is_an_error() {
    for input in ["", "\n\n", "[]", "hello\n", "{:process :nemesis, :type :info, :f :start}"] {
        assert_refused("register", input, ": no calls found");
    }
}

#[test]
fn limits_are_stated_and_exact() {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    for event in [
        "{:process 0 :type :invoke :f :write :value V}",
        r#"{"process":0,"type":"invoke","f":"write","value":V}"#,
    ] {
        assert_eq!(check("register", event.replace('V', &nested(99))).code, 0);
        for depth in [100, 100_000] {
            assert_refused(
                "register",
                event.replace('V', &nested(depth)),
                ":1: values are nested deeper than the limit of 100",
            );
        }
    }
    assert_refused("register", nested(100_000), ":1: values are nested deeper");
    assert_refused(
        "register",
        vec![b' '; 65 << 20],
        ":1: the line is longer than the limit of 64 MiB",
    );
}

#[test]
fn an_entry_has_a_limit_on_its_fields() {
    for (event, field) in [
        ("{:process 0 :type :invoke :f :read", " :a 1"),
        (r#"{"process":0,"type":"invoke","f":"read""#, r#","a":1"#),
    ] {
        assert_eq!(check("register", format!("{event}{}}}", field.repeat(9_997))).code, 0);
        let message = ":1: the entry has more than the limit of 10000 fields";
        assert_refused("register", format!("{event}{}}}", field.repeat(9_998)), message);
    }
}

#[test]
fn what_looks_like_an_event_is_never_skipped() {
    let json = r#"{"process": 1, "type": "ok", "f": "read", "value": 7}"#;
    let disguises = [
        format!("[client-1] {json}"),
        format!("12:00:01 INFO {json}"),
        format!("// {json}"),
        format!("[c] {}", &json[..20]),
        format!(r#"{{"level": "info", "event": {json}}}"#),
        format!(r#"{{"log": {json:?}}}"#),
        format!("[[{json}]]"),
        json.replace('"', "'"),
        json.to_uppercase(),
        r#"{"pid": 1, "type": "ok", "op": "read", "value": 7}"#.into(),
        r#"[1, "invoke", "read", null]"#.into(),
        r#"[c]   "type": "invoke","#.into(),
        "n1: {:process 1, :type :ok, :f :read, :value 7}".into(),
        "process=1 type=ok f=read value=7".into(),
        "[client-1] 1 :ok :read 7".into(),
        "INFO  my.client - 1\t:ok\t:read\t7".into(),
        "alice :invoke :read nil".into(),
        "1 :OK :read 7".into(),
    ];
    for first in [
        "1 :invoke :read nil",
        "INFO  jepsen.util - 1 :invoke :read nil",
        "{:process 1, :type :invoke, :f :read}",
        r#"{"process": 1, "type": "invoke", "f": "read"}"#,
    ] {
        for line in &disguises {
            assert_refused("register", format!("{first}\n{line}\n"), ":2: ");
        }
        assert_eq!(check("register", format!("{first}\n; {json}\n")).code, 0);
    }
    assert_refused(
        "register",
        format!("1 :invoke :read nil\n{json}\n"),
        ":2: an event that is a map",
    );
    for joined in ["1 :invoke :read nil 1 :ok :read 7", "1 :invoke :read nil\r1 :ok :read 7\n\nend"]
    {
        assert_refused("register", joined, ":1: the line has more than one event");
    }
    let quoted = run(&["-m", "cas-register", "stale-read.log"], "");
    assert!(
        quoted.err.starts_with("warning: stale-read.log:16: maps in Jepsen's own"),
        "{quoted:?}"
    );
}

#[test]
fn a_value_under_another_name_is_noticed() {
    let history = |write: &str, read: &str| {
        let events = [
            ("invoke", "write", write),
            ("ok", "write", write),
            ("invoke", "read", "at"),
            ("ok", "read", read),
        ];
        String::from_iter(events.map(|(kind, f, field)| {
            format!("{{\"process\": 0, \"type\": \"{kind}\", \"f\": \"{f}\", \"{field}\": 1}}\n")
        }))
    };
    assert_refused("register", history("val", "val"), ":1: the event has `\"val\"`, but");
    assert_refused("register", history("value", "Value"), ":4: the event has `\"Value\"`, but");
    let ran = check("register", history("input", "output"));
    assert!(ran.err.contains("warning: -:1: no `write` or `put` has a field `value`"), "{ran:?}");
    assert!(
        check("register", history("value", "output")).err.starts_with("warning: -:4: no `read`")
    );
    assert_eq!(check("register", history("value", "value")).err, "");
    let locks = history("at", "at").replace("write", "lock").replace("read", "unlock");
    assert_eq!(check("mutex", locks).err, "");
}

#[test]
fn collections_compare_alike_at_any_size_and_depth() {
    let deep = "[[[1 2] [3 #{5 4}]] [{:b 1 :a [2 3 4]} ()]]";
    let alike = "([(1, 2) [3 #{4 5}]] [{:a (2 3 4), :b 1} []])";
    for (read, code) in [(alike.to_owned(), 0), (alike.replace("1, 2", "2, 1"), 1)] {
        let calls = [format!("cas [:k [nil {deep}]]"), format!("read [:k nil] -> [:k {read}]")];
        assert_eq!(check("cas-register", one_at_a_time(&[&calls[0], &calls[1]])).code, code);
    }
    let elements = ["add -1", "add 4294967295", "add \"7\"", "add 7", "add [1 2]"];
    let read = ["read -> [[1 2] 7 \"7\" 4294967295 -1]"];
    assert_eq!(check("set", one_at_a_time(&[&elements[..], &read].concat())).code, 0);
}
