//! The user's own flags, wrappers and folders, and what happens when instrumentation cannot work.

use crate::project::{Expect, Project, assert_mentions};
use std::fs;

const PRINT_CFGS: &str = r#"#![allow(unexpected_cfgs)]
fn main() { println!("threadcheck={} mine={}", cfg!(threadcheck), cfg!(mine)); }
#[test] fn fails() { panic!() }"#;

#[test]
fn the_two_builds_leave_each_other_alone() {
    let project = Project::with_main(PRINT_CFGS);
    project.write(
        ".cargo/config.toml",
        "build.build-dir = 'shared'\nbuild.target = 'x86_64-unknown-linux-gnu'",
    );
    for round in 0..2 {
        let plain = project.cargo("run").exits_with(0);
        let instrumented = project.threadcheck("run").exits_with(0);
        assert_mentions(&plain, &["threadcheck=false"]);
        assert_mentions(&instrumented, &["threadcheck=true"]);
        assert_eq!(
            [plain, instrumented].map(|output| output.contains("Compiling")),
            [round == 0; 2]
        );
    }
    assert_mentions(&project.threadcheck("test").exits_with(101), &["test fails ... FAILED"]);
}

/// Cargo does not notice a wrapper, so this is also what makes a new version of the command rebuild.
#[test]
fn a_build_with_other_flags_is_never_reused() {
    let project = Project::with_main(PRINT_CFGS);
    project
        .cargo("run --target x86_64-unknown-linux-gnu --target-dir out/threadcheck")
        .exits_with(0);
    assert_mentions(
        &project.threadcheck("run --target-dir out").exits_with(0),
        &["threadcheck=true", "out/threadcheck"],
    );
}

#[test]
fn flags_and_wrappers_are_kept_however_they_are_set() {
    let project = Project::with_main(PRINT_CFGS);
    let wrapper = project.write_script("wrap", r#"exec "$@" --cfg mine"#);
    let expect_both = |command: &mut std::process::Command| {
        project.write("src/main.rs", PRINT_CFGS);
        assert_mentions(&command.exits_with(0), &["threadcheck=true mine=true"]);
    };
    expect_both(project.threadcheck("run").env("RUSTFLAGS", "--cfg mine"));
    expect_both(project.threadcheck("run").env("RUSTC_WRAPPER", &wrapper));
    expect_both(project.threadcheck("run").env("RUSTC_WORKSPACE_WRAPPER", &wrapper));
    expect_both(&mut project.threadcheck("run --config build.rustc-wrapper='./wrap'"));
    for setting in ["build.rustc-wrapper = './wrap'", "build.rustflags = ['--cfg', 'mine']"] {
        project.write(".cargo/config.toml", setting);
        expect_both(&mut project.threadcheck("run"));
    }
}

#[test]
fn a_cargo_that_a_program_runs_is_not_instrumented() {
    let project =
        Project::with_main(r#"fn main() { std::process::Command::new("env").status().unwrap(); }"#);
    let environment = project.threadcheck("run -q").exits_with(0);
    assert_mentions(&environment, &["THREADCHECK_PROTOCOL=2"]);
    assert!(
        !environment.contains("threadcheck-rustc") && !environment.contains("CARGO_TARGET_DIR"),
        "{environment}"
    );
}

#[test]
fn a_compiler_whose_hooks_do_not_fire_is_refused() {
    let project = Project::with_main(PRINT_CFGS);
    let drop_passes =
        r#"for word; do shift; case $word in -Cpasses=*) ;; *) set -- "$@" "$word" ;; esac; done"#;
    let rustc = project.write_script("deaf-rustc", &format!("{drop_passes}\nexec rustc \"$@\""));
    for _ in 0..2 {
        let output = project.threadcheck("test").env("RUSTC", &rustc).exits_with(2);
        assert_mentions(
            &output,
            &["instrumentation does not work with rustc 1.", "` gets no hook"],
        );
    }
    assert_eq!(fs::read_dir(project.root.join("target/threadcheck/tools")).unwrap().count(), 0);
}

#[test]
fn mistakes_are_named() {
    let project = Project::with_main(PRINT_CFGS);
    for (line, complaint) in [
        ("test --target wasm32-wasip1", "not on wasm32-wasip1"),
        ("test --target x86_64-unknown-linux-musl", "not on x86_64-unknown-linux-musl"),
        ("test --target host-tuple --target aarch64-apple-darwin", "one target at a time"),
        ("explore --target x86_64-pc-windows-msvc", "can be explored only on Linux"),
        ("test --manifest-path missing/Cargo.toml", "missing/Cargo.toml"),
        ("test --config nonsense", "bad --config nonsense"),
        ("test --target-dir", "`--target-dir` needs a value"),
    ] {
        assert_mentions(&project.threadcheck(line).exits_with(2), &[complaint]);
    }
    assert_mentions(&project.threadcheck("test --help").exits_with(0), &["--no-fail-fast"]);
}
