//! The overlay of a path dependency, on a made-up async-task whose program defines the hooks.

use crate::project::{Expect, Project, assert_mentions};

const MAIN: &str = r#"
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

fn main() {
    async_task::block_on(async { println!("polled") });
}

#[unsafe(no_mangle)]
extern "C" fn threadcheck_begin_poll(_: *const u8, name: *const u8, length: usize, kind: u32) -> bool {
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    println!("begin {} {kind}", text(name, length));
    IS_FIRST.swap(false, SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn threadcheck_end_poll(_: *const u8, is_over: bool) {
    println!("end {is_over}");
}

#[unsafe(no_mangle)]
extern "C" fn threadcheck_note_unhooked(name: *const u8, length: usize) {
    println!("unhooked {}", text(name, length));
}

fn text(start: *const u8, length: usize) -> &'static str {
    str::from_utf8(unsafe { std::slice::from_raw_parts(start, length) }).unwrap()
}
"#;

const ROOT: &str = r#"#![doc = include_str!("../README.md")]
#![deny(warnings, unused, unreachable_pub, rust_2018_idioms)]
#![forbid(unsafe_op_in_unsafe_fn)]
mod raw;
pub use raw::block_on;
"#;

const RAW: &str = r#"use std::{pin::Pin, task::Context, task::Waker};
struct Raw<F> { future: *mut F }
pub fn block_on<F: Future>(mut future: F) {
    let (raw, cx) = (Raw { future: &mut future }, &mut Context::from_waker(Waker::noop()));
    let ptr = raw.future;
    while unsafe { <F as Future>::poll(Pin::new_unchecked(&mut *raw.future), cx) }.is_pending() {}
    println!("at {}:{} {}", file!(), line!(), ptr.is_null());
}
"#;

#[test]
fn a_path_dependency_is_overlaid_and_rebuilt_only_when_it_changes() {
    let project = Project::with_main(MAIN);
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '4.99.0'\nedition = '2024'\n");
    let dependency = "[dependencies]\nasync-task.path = 'a fork'\n[workspace]\n";
    project.write("Cargo.toml", &(package("tiny") + dependency));
    project.write("a fork/Cargo.toml", &package("async-task"));
    project.write("a fork/README.md", "An executor.");
    project.write("a fork/src/lib.rs", ROOT);
    let raw = project.write("a fork/src/raw.rs", RAW);
    let run = || project.threadcheck("run").exits_with(0);

    let begin = "begin tiny::main::{{closure}} 0\n";
    let output = run();
    let events = format!("{begin}{begin}polled\nend true\nat a fork/src/raw.rs:7 ");
    assert!(output.starts_with(&events) && !output.contains("warning"), "{output}");
    assert_eq!(std::fs::read_to_string(raw).unwrap(), RAW);
    let again = run();
    assert!(!again.contains("Compiling"), "{again}");

    // Without hooks of its own, a program gets the weak ones.
    project
        .write("src/main.rs", "fn main() { async_task::block_on(async { println!(\"polled\") }) }");
    assert_mentions(&run(), &["polled\nat a fork"]);

    project.write("src/main.rs", MAIN);
    project.write("a fork/src/raw.rs", &RAW.replace("<F as Future>::poll", "F::poll"));
    assert_mentions(&run(), &["unhooked async-task 4.99.0\npolled\n"]);
}
