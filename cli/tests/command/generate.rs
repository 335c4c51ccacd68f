//! `cargo threadcheck generate`, on the crate in `fixtures/structures.rs`.

use crate::project::{Expect, Project, assert_mentions};
use std::fs;
use std::path::Path;
use std::process::Command;

const STRUCTURES: &str = include_str!("../fixtures/structures.rs");

/// A package with this library, whose tests can use threadcheck.
fn package(library: &str) -> Project {
    let (project, workspace) = (Project::with_main("fn main() {}"), Project::workspace().root);
    let manifest = format!(
        "[package]\nname = 'tiny'\nedition = '2021'\n[workspace]\n[features]\nmore = []\n\
         [profile.dev]\ndebug = false\n[dev-dependencies]\nthreadcheck.path = {:?}\n",
        workspace.join("threadcheck")
    );
    project.write("Cargo.toml", &manifest);
    project.write("Cargo.lock", &fs::read_to_string(workspace.join("Cargo.lock")).unwrap());
    project.write("src/lib.rs", library);
    project
}

/// So that threadcheck is built once, and kept from one run of the suite to the next.
fn in_shared_target(mut command: Command) -> Command {
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("generate"));
    command
}

#[test]
fn generated_tests_fail_for_the_bugs_and_for_nothing_else() {
    let project = package(STRUCTURES);
    let summary = in_shared_target(project.threadcheck("generate -o tests/all.rs")).exits_with(0);
    assert_mentions(
        &summary,
        &[
            "runs the crate's code",
            "tiny::Stack<Tracked>: 10 of 14 safe methods",
            "since it does not compile (type annotations needed): `convert`",
            "since it is unsafe: `peek`",
            "since it takes a path, an address or a command: `store`, `announce`",
            "ended the process or ran on without waiting or returning: `give_up`",
            "Arc<tiny::Slot<Tracked>>: 1 of 1",
            "tiny::Journal<SampleApply, u8>: 1 of 1",
        ],
    );
    assert!(!summary.contains("Settings"), "{summary}");
    project.command("rustfmt", "--check --edition 2021 tests/all.rs").exits_with(0);

    let file = fs::read_to_string(project.root.join("tests/all.rs")).unwrap();
    assert!(!file.contains("exit"), "{file}");
    let code = String::from_iter(file.split_whitespace());
    assert_mentions(
        &code,
        &[
            "stack.push(Tracked::new(item),&stack.pass())",
            "stack.wait().map(|it|it.get())).blocking()",
            "stack.expect().get()).may_panic()",
            "stack.serial()).unchecked()",
            "stack.len()).satisfies(",
            ".op_async(\"pop_soon\"",
            ".first(\"writer\").cloned(1..=2)",
            ".second(\"reader\").op(\"read\"",
        ],
    );

    let budget = ".seed(1).scenarios(150).engine(threadcheck::Engine::Scheduled).check()";
    project.write("tests/all.rs", &file.replace(".check()", budget));
    let output = in_shared_target(project.cargo("test --test all")).exits_with(101);
    assert!(!output.contains("generated 1 warning") && !output.contains(" warnings"), "{output}");
    assert_mentions(
        &output,
        &[
            "interner_is_linearizable ... FAILED",
            "threadcheck: not linearizable in interner_is_linearizable",
            "slot_is_safe ... FAILED",
            "threadcheck: leak or double drop in slot_is_safe",
            "tally_is_linearizable ... FAILED",
            "Hasty) →",
            "8 passed; 4 failed",
        ],
    );
}

#[test]
fn a_file_is_overwritten_only_on_request_and_only_by_tests() {
    let project = package(&format!("#![cfg(feature = \"more\")]\n{STRUCTURES}"));
    let path = project.write("tests/mine.rs", "mine");
    let generate = |options: &str| {
        in_shared_target(project.threadcheck(&format!("generate -o tests/mine.rs {options}")))
    };
    for (options, cause) in [
        ("", "tests/mine.rs exists"),
        ("--force", "no type of tiny 0.0.0 can be tested"),
        ("--force --features more --type Heap", "no public type `Heap`"),
        ("--force --features less", "less"),
        ("--force -p serde_json", "`serde_json` is neither a dependency"),
    ] {
        assert_mentions(&generate(options).exits_with(2), &[cause]);
        assert_eq!(fs::read_to_string(&path).unwrap(), "mine");
    }
    let summary = generate("--force --features more --type pipe::Reader").exits_with(0);
    assert_mentions(&summary, &["tiny::pipe::Writer<Tracked>", "--test mine --features=more`"]);
    assert_eq!(fs::read_to_string(&path).unwrap().matches("#[test]").count(), 2);
}

#[test]
fn a_dependency_is_tested_under_its_name_and_with_its_features() {
    let project = package("");
    project.write(
        "far/Cargo.toml",
        "[package]\nname = 'far-away'\nedition = '2021'\n[features]\nall = []\n",
    );
    project.write("far/src/lib.rs", &format!("#![cfg(feature = \"all\")]\n{STRUCTURES}"));
    let manifest = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    project.write("Cargo.toml", &(manifest + "near = { package = 'far-away', path = 'far' }\n"));
    let line = "generate -p far-away --features all --type Interner -o tests/far.rs";
    let summary = in_shared_target(project.threadcheck(line)).exits_with(0);
    assert_mentions(&summary, &["near::Interner: 2 of 2", "--features=near/all"]);
}

#[test]
fn a_missing_dev_dependency_is_named() {
    let project = Project::with_main("fn main() {}");
    project.write("src/lib.rs", STRUCTURES);
    let error = project.threadcheck("generate -o tests/all.rs").exits_with(2);
    assert_mentions(&error, &["lacks the dev-dependency `threadcheck`", "cargo add --dev"]);
}
