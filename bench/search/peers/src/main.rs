//! `peers rate TOOL WORKLOAD SEED EXECUTIONS`, `peers spawn PROGRAM SEED EXECUTIONS`,
//! `peers hard STRATEGY BUG SEED SECONDS` and `peers shape STRATEGY BUG SEED SECONDS`.
//! Each prints one line of `name=value` fields.

mod hard;
mod rate;
mod search;

/// Includes the subjects over one tool's types.
macro_rules! subjects_for {
    ($tool:ident) => {
        pub mod sync {
            #[allow(unused_imports)]
            pub use $tool::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
            pub use $tool::{sync::Mutex, thread::spawn, thread::yield_now, thread_local};
        }
        #[path = "../../subjects/mod.rs"]
        #[allow(clippy::duplicate_mod)]
        pub mod subjects;
    };
}

#[path = "."]
mod on {
    #[path = "."]
    pub mod shuttle {
        subjects_for!(shuttle);
    }
    #[path = "."]
    pub mod loom {
        subjects_for!(loom);
    }
    #[path = "."]
    pub mod threads {
        subjects_for!(std);
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |text: &str| text.parse().expect("a whole number");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["path"] => println!("{}", std::env::current_exe().expect("it has one").display()),
        ["rate", tool, workload, seed, executions] => {
            rate::measure(tool, workload, number(seed), number(executions))
        }
        ["spawn", program, seed, executions] => {
            rate::spawning(program, number(seed), number(executions))
        }
        ["hard", strategy, bug, seed, seconds] => {
            hard::measure(strategy, bug, number(seed), number(seconds))
        }
        ["shape", strategy, bug, seed, seconds] => {
            let program = on::shuttle::subjects::shapes::named(bug);
            search::measure(strategy, number(seed), number(seconds), program)
        }
        _ => panic!("usage: see the top of main.rs"),
    }
}
