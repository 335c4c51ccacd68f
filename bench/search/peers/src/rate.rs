//! Distinct schedules a second of three fixed scenarios, and the rate of spawning. Nothing is judged.

use crate::on;
use cpu_time::ProcessTime;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler, UrwRandomScheduler};
use std::sync::Arc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

macro_rules! workload {
    ($tool:ident, $name:expr) => {{
        use on::$tool::{subjects::rate::*, sync::spawn};
        fn run<S: Send + Sync + 'static>(scenario: usize, state: S, call: fn(&S, usize, u8)) {
            let (state, (_, threads, calls)) = (Arc::new(state), SCENARIOS[scenario]);
            let start = |thread| {
                let state = Arc::clone(&state);
                spawn(move || (0..calls).for_each(|index| call(&state, thread, index)))
            };
            let threads: Vec<_> = (0..threads).map(start).collect();
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        }
        let body: fn() = match $name {
            "fetch_add" => {
                || run(0, Counter::<COUNTS>::new(), |counter, thread, _| _ = counter.add(thread))
            }
            "mutex" => || {
                run(1, LockedList::<COUNTS>::new(), |list, thread, index| match index % 2 {
                    0 => list.push(thread, index),
                    _ => _ = list.pop(thread),
                })
            },
            "stack" => || {
                run(2, TreiberStack::<COUNTS>::new(), |stack, thread, index| match index % 2 {
                    0 => stack.push(thread, index),
                    _ => _ = stack.pop(thread),
                })
            },
            other => panic!("no workload is called {other}"),
        };
        body
    }};
}

pub fn run_shuttle(
    scheduler: impl Scheduler + 'static,
    limit: Duration,
    body: impl Fn() + Send + Sync + 'static,
) {
    let mut config = shuttle::Config::new();
    config.max_time = Some(limit);
    config.failure_persistence = shuttle::FailurePersistence::None;
    // PCT starves a thread that others spin on. That is no finding, so go on to the next schedule.
    config.max_steps = shuttle::MaxSteps::ContinueAfter(10_000);
    config.silence_warnings = true;
    shuttle::Runner::new(scheduler, config).run(body);
}

/// Gives the share of new schedules, if it counts them.
fn execute<const COUNTS: bool>(tool: &str, name: &str, seed: u64, executions: usize) -> f64 {
    match tool {
        "shuttle-random" => {
            run_shuttle(
                RandomScheduler::new_from_seed(seed, executions),
                HOUR,
                workload!(shuttle, name),
            );
        }
        "shuttle-pct" => {
            run_shuttle(
                PctScheduler::new_from_seed(seed, 3, executions),
                HOUR,
                workload!(shuttle, name),
            );
        }
        "shuttle-urw" => {
            run_shuttle(
                UrwRandomScheduler::new_from_seed(seed, executions),
                HOUR,
                workload!(shuttle, name),
            );
        }
        "loom" => {
            let mut model = loom::model::Builder::new();
            // It looks at its limit at each checkpoint, before it executes.
            (model.max_permutations, model.checkpoint_interval) =
                (Some(executions + 1), executions + 1);
            model.check(workload!(loom, name));
            return on::loom::subjects::rate::distinct_share();
        }
        "threads" => {
            (0..executions).for_each(|_| workload!(threads, name)());
            return on::threads::subjects::rate::distinct_share();
        }
        other => panic!("no tool is called {other}"),
    }
    on::shuttle::subjects::rate::distinct_share()
}

pub fn measure(tool: &str, name: &str, seed: u64, executions: u64) {
    let cpu = ProcessTime::now();
    execute::<false>(tool, name, seed, executions as usize);
    let cpu = cpu.elapsed().as_secs_f64();
    let share = execute::<true>(tool, name, seed, executions as usize);
    println!("executions={executions} cpu={cpu} distinct_share={share}");
}

pub fn spawning(program: &str, seed: u64, executions: u64) {
    let (cpu, program) = (ProcessTime::now(), on::shuttle::subjects::spawning::named(program));
    run_shuttle(RandomScheduler::new_from_seed(seed, executions as usize), HOUR, program);
    println!("executions={executions} cpu={}", cpu.elapsed().as_secs_f64());
}
