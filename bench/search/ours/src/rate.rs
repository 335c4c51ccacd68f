//! Judged executions a second, and how many of them are distinct schedules.

use crate::subjects::rate::{Counter, LockedList, SCENARIOS, TreiberStack, distinct_share};
use crate::subjects::spawning;
use cpu_time::ProcessTime;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use threadcheck_lin::{self as lin, Report, Scenario};
use threadcheck_stm as stm;

const LENGTH: Duration = Duration::from_millis(500);

/// A small number that is the current thread's alone.
fn me<const COUNTS: bool>() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static ME: usize = THREADS.fetch_add(1, SeqCst) % 4);
    if COUNTS { ME.with(|&me| me) } else { 0 }
}

/// The one that the peers run.
fn scenario(workload: &str) -> Scenario {
    let (_, threads, calls) =
        SCENARIOS.into_iter().find(|it| it.0 == workload).expect("a workload");
    let call = |index| match index % 2 {
        _ if workload == "fetch_add" => "add()".to_owned(),
        0 => format!("push({index})"),
        _ => "pop()".to_owned(),
    };
    let calls = Vec::from_iter((0..calls).map(call));
    (0..threads).fold(Scenario::new(), |all, _| all.thread(calls.iter().map(String::as_str)))
}

/// All other settings are at their defaults.
fn search<const COUNTS: bool>(
    workload: &str,
    front: &str,
    seed: u64,
    executions: u64,
) -> Result<Report, lin::Failure> {
    macro_rules! either {
        ($lin:expr, $stm:expr) => {
            match front {
                "lin" => $lin.scenario(scenario(workload)).seed(seed).schedules(executions).run(),
                "stm" => $stm.scenario(scenario(workload)).seed(seed).schedules(executions).run(),
                "unjudged" => $lin
                    .crash_only()
                    .scenario(scenario(workload))
                    .seed(seed)
                    .schedules(executions)
                    .run(),
                other => panic!("no front is called {other}"),
            }
        };
    }
    macro_rules! stack {
        ($type:ty) => {{
            let (push, pop) = (
                |it: &$type, value| it.push(me::<COUNTS>(), value),
                |it: &$type| it.pop(me::<COUNTS>()),
            );
            either!(
                lin::Test::new(<$type>::new).op_with("push", 0..15u8, push).op("pop", pop),
                stm::Test::new(<$type>::new, Vec::new)
                    .op_with("push", 0..15u8, push, Vec::push)
                    .op("pop", pop, Vec::pop)
            )
        }};
    }
    let add = |counter: &Counter<COUNTS>| counter.add(me::<COUNTS>());
    match workload {
        "fetch_add" => either!(
            lin::Test::new(Counter::new).op("add", add),
            stm::Test::new(Counter::new, || 0)
                .op("add", add, |count| std::mem::replace(count, *count + 1))
        ),
        "mutex" => stack!(LockedList<COUNTS>),
        _ => stack!(TreiberStack<COUNTS>),
    }
}

fn print(search: impl FnOnce() -> Result<Report, lin::Failure>) {
    let cpu = ProcessTime::now();
    let report = search().unwrap_or_else(|failure| panic!("{failure}"));
    let (wall, cpu) = (report.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    let (executions, undecided) = (report.executions(), report.undecided());
    println!(
        "executions={executions} undecided={undecided} wall={wall} cpu={cpu} kilobytes={}",
        peak.unwrap_or("0")
    );
}

pub fn measure(workload: &str, front: &str, seed: u64, executions: u64) {
    print(|| search::<false>(workload, front, seed, executions));
    search::<true>(workload, front, seed, executions).expect("the structure is correct");
    println!("distinct_share={}", distinct_share());
}

pub fn spawning(program: &str, seed: u64, executions: u64) {
    print(|| lin::explore(spawning::named(program)).seed(seed).schedules(executions).run());
}

pub fn growth(threads: usize, calls: usize, seed: u64) {
    let test = lin::Test::new(|| [0, 0].map(AtomicUsize::new))
        .op_with("swap", (0..2usize, 0..4usize), |cells, (cell, value)| {
            cells[cell].swap(value, SeqCst)
        })
        .op_with("add", 0..2usize, |cells, cell| cells[cell].fetch_add(1, SeqCst))
        .op_with("get", 0..2usize, |cells, cell| cells[cell].load(SeqCst));
    print(|| {
        test.threads(threads)
            .ops_per_thread(calls)
            .prefix(0)
            .postfix(0)
            .seed(seed)
            .time(LENGTH)
            .run()
    });
}
