use crate::{check, one_at_a_time, run};

/// The calls pass with the first ending and fail with the second, however they are partitioned.
fn assert_twins(model: &str, calls: &[&str], [good, bad]: [&str; 2]) {
    for (last, code) in [(good, 0), (bad, 1)] {
        let history = one_at_a_time(&[calls, &[last]].concat());
        for ran in [check(model, &history), run(&["-m", model, "--no-partition", "-"], &history)] {
            assert_eq!(ran.code, code, "{model}, {last}: {ran:?}");
        }
    }
}

#[test]
fn each_model_passes_a_history_and_fails_its_twin() {
    assert_twins("register", &["read", "write \"a\""], ["read -> \"a\"", "read -> :a"]);
    assert_twins("register", &["write {:a 1, :b #{1 2}}"], ["read -> {:b #{2 1} :a 1}", "read"]);
    assert_twins("cas-register", &["write -1", "cas [-1 2]"], ["cas [1 3] -> false", "cas [1 3]"]);
    assert_twins(
        "kv",
        &["put [1 \"a\"]", "put [2 \"x\"]", "append [1 \"b\"]", "delete [2 nil]", "get [2 nil]"],
        ["get [1 nil] -> [1 \"ab\"]", "get [1 nil] -> [1 \"ba\"]"],
    );
    assert_twins(
        "set",
        &["add 1", "add 2 -> true", "remove 1"],
        ["contains 2 -> true", "contains 1 -> true"],
    );
    assert_twins("set", &["add 1", "add 2"], ["read -> #{2 1}", "read -> [1]"]);
    assert_twins("queue", &["dequeue", "enqueue 1", "enqueue 2"], ["dequeue -> 1", "dequeue -> 2"]);
    assert_twins("stack", &["push 1", "push 1", "push 2"], ["pop -> 2", "pop -> 1"]);
    assert_twins("counter", &["add 5", "fetch-add -2 -> 5"], ["read -> 3", "read -> 5"]);
    assert_twins("mutex", &["acquire", "release", "acquire"], ["acquire -> false", "acquire"]);
}

#[test]
fn independent_keys_are_detected() {
    let calls = ["write [:a 1]", "write [:b 2]", "cas [:a [1 3]]"];
    assert_twins("cas-register", &calls, ["read [:b nil] -> [:b 2]", "read [:a nil] -> [:a 2]"]);
    let without_reads = one_at_a_time(&calls);
    assert_eq!(run(&["-m", "cas-register", "--independent", "-"], without_reads).code, 0);
}

#[test]
fn an_unknown_call_may_take_effect_late_and_a_failed_one_never() {
    let reads = one_at_a_time(&["read", "read -> 1"]);
    for (ending, code) in [("1 :info :write :timed-out\n", 0), ("", 0), ("1 :fail :write 1\n", 1)] {
        assert_eq!(check("register", format!("1 :invoke :write 1\n{ending}{reads}")).code, code);
    }
}

#[test]
fn the_initial_value_can_be_set() {
    let history = one_at_a_time(&["read -> -7"]);
    for model in ["register", "counter"] {
        assert_eq!(check(model, &history).code, 1);
        assert_eq!(run(&["-m", model, "--initial", "-7", "-"], &history).code, 0);
    }
    assert_eq!(run(&["-m", "set", "--initial", "-7", "-"], &history).code, 2);
}

#[test]
fn a_nil_read_can_mean_unknown_and_the_option_is_named_if_it_would_help() {
    let lenient = |history: &str| run(&["-m", "register", "--nil-is-unknown", "-"], history).code;
    let history = one_at_a_time(&["write 3", "read", "read -> 3"]);
    let ran = check("register", &history);
    assert!(ran.code == 1 && ran.out.contains("With --nil-is-unknown, this history is"), "{ran:?}");
    assert_eq!(lenient(&history), 0);

    let history = one_at_a_time(&["write 3", "read", "read -> 4"]);
    assert!(!check("register", &history).out.contains("--nil"));
    assert_eq!(lenient(&history), 1);

    let history = "1 :invoke :write 1\n2 :invoke :read nil\n2 :ok :read 1\n3 :invoke :read nil\n3 :ok :read nil\n";
    assert!(
        run(&["-m", "register", "--json", "-"], history)
            .out
            .contains(r#""passes_with":"--nil-is-unknown""#)
    );
    assert_eq!(run(&["-m", "queue", "--nil-is-unknown", "-"], "").code, 2);
}

#[test]
fn a_return_gives_the_argument_that_its_call_lacks() {
    assert_twins("cas-register", &["write nil -> 1", "cas nil -> [1 2]"], ["read -> 2", "read"]);
    assert_twins("register", &["write 1 -> 2"], ["read -> 1", "read -> 2"]);
    assert_twins("queue", &["enqueue nil -> 1"], ["dequeue -> 1", "dequeue"]);
    // This value is a result, and these calls have no argument at all.
    assert_eq!(check("counter", one_at_a_time(&["fetch-add nil -> 0"])).code, 2);
    for ending in ["", "0 :info :cas nil", "0 :ok :cas nil"] {
        assert_eq!(check("cas-register", format!("0 :invoke :cas nil\n{ending}")).code, 2);
    }
}

/// Work that grew with the square of its length would take minutes.
#[test]
fn a_long_drain_is_decided_without_a_search() {
    let mut values = Vec::from_iter((0..50_000).map(|value| value.to_string()));
    let enqueues = Vec::from_iter(values.iter().map(|value| format!("enqueue {value}")));
    let filled = one_at_a_time(&Vec::from_iter(enqueues.iter().map(String::as_str)));
    for code in [0, 1] {
        let history =
            filled.clone() + &one_at_a_time(&[&format!("drain -> [{}]", values.join(" "))]);
        assert_eq!(run(&["-m", "queue", "--steps", "1", "-"], history).code, code);
        values.swap(40_000, 40_001);
    }
}

#[test]
fn a_drain_dequeues_in_order_until_the_queue_is_empty() {
    let calls = ["drain -> []", "enqueue 1", "enqueue 2", "enqueue 3"];
    for bad in ["drain -> [1 3 2]", "drain -> [1 2]", "drain"] {
        assert_twins("queue", &calls, ["drain -> [1 2 3]", bad]);
    }
    let filled = one_at_a_time(&calls);
    let side_by_side =
        "1 :invoke :drain nil\n2 :invoke :drain nil\n1 :ok :drain [1 3]\n2 :ok :drain [2]\n";
    assert_eq!(check("queue", format!("{filled}{side_by_side}")).code, 0);
    for (ending, code) in [("info", 0), ("fail", 1)] {
        let after = one_at_a_time(&["dequeue -> 3"]);
        let history = format!("{filled}1 :invoke :drain nil\n1 :{ending} :drain nil\n{after}");
        assert_eq!(check("queue", history).code, code);
    }
}
