//! `ours rate WORKLOAD FRONT SEED EXECUTIONS`, `ours growth THREADS CALLS SEED`, `ours list`,
//! `ours spawn PROGRAM SEED EXECUTIONS` and `ours find BUG SETTING SEED SECONDS`.
//! Each prints lines of `name=value` fields.

mod find;
mod hard;
mod rate;

mod sync {
    pub use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
    pub use std::{sync::Mutex, thread::spawn, thread::yield_now, thread_local};
}
#[path = "../../subjects/mod.rs"]
mod subjects;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |text: &str| text.parse::<u64>().expect("a whole number");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["rate", workload, front, seed, executions] => {
            rate::measure(workload, front, number(seed), number(executions))
        }
        ["growth", threads, calls, seed] => {
            rate::growth(number(threads) as usize, number(calls) as usize, number(seed))
        }
        ["spawn", program, seed, executions] => {
            rate::spawning(program, number(seed), number(executions))
        }
        ["path"] => println!("{}", std::env::current_exe().expect("it has one").display()),
        ["list"] => find::list(),
        ["find", bug, setting, seed, seconds] => {
            find::measure(bug, setting, number(seed), number(seconds))
        }
        _ => panic!("usage: see the top of main.rs"),
    }
}
