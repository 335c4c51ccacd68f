//! What executions print, while the test harness captures it.

use super::{fails, passes, program};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{env, thread};
use threadcheck_lin::FailureKind::Panic;
use threadcheck_lin::yield_point;

fn count(expected: &[u32]) {
    let count = AtomicU32::new(0);
    let add = || {
        let old = count.load(SeqCst);
        yield_point();
        count.store(old + 1, SeqCst);
        println!("saw {old}");
    };
    thread::scope(|scope| _ = (scope.spawn(add), add()));
    assert!(expected.contains(&count.into_inner()));
}

#[test]
fn only_the_output_of_the_reported_execution_is_kept() {
    if env::var_os("RUNS_ALONE").is_some() {
        println!("before");
        passes(program(|| count(&[1, 2])), 100);
        return println!("{}", fails(program(|| count(&[2])), Panic, "printed: saw 0 saw 0"));
    }
    let mut command = threadcheck_process::this_program();
    command.args([thread::current().name().unwrap(), "--exact", "--show-output"]);
    let output = command.env("RUNS_ALONE", "1").env_remove("RUST_TEST_NOCAPTURE").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && text.contains("before\n"), "{text}");
    assert_eq!(text.matches("saw ").count(), 2, "{text}");
}
