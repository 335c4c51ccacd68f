//! Executions a second of `cargo threadcheck explore`, beside a shell loop that starts the same test, built as usual.

use crate::programs::{Build, bench_folder, cargo, children_cpu_seconds};
use crate::samples::{figure, header, middle, row};
use std::process::Command;

const ROUNDS: usize = 5;
const EXECUTIONS: u32 = 2_000;

/// What it printed on standard error, and the processor time of its whole tree.
fn run(command: &mut Command) -> (String, f64) {
    let before = children_cpu_seconds();
    let output = command.current_dir(bench_folder()).output().expect("it starts");
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{errors}");
    (errors, children_cpu_seconds() - before)
}

fn explore(schedules: u32) -> (String, f64) {
    let line = format!("explore -p ordinary --lib --schedules {schedules}");
    run(cargo(Build::Instrumented).args(line.split(' ')))
}

pub fn rates() {
    explore(1);
    let (said, _) = run(cargo(Build::Plain).args(["test", "-p", "ordinary", "--lib", "--no-run"]));
    let line = said.lines().find(|line| line.contains("Executable")).expect("cargo names it");
    let program = line.split(['(', ')']).nth(1).expect("it is in brackets");
    let script = format!("for _ in $(seq {EXECUTIONS}); do \"$0\" >/dev/null || exit; done");
    let round = |_| {
        // What cargo and the command do once is left out.
        let ours = explore(EXECUTIONS + 1).1 - explore(1).1;
        let of_shell = run(Command::new("sh").args(["-c", &script, program])).1;
        [f64::from(EXECUTIONS) / ours, f64::from(EXECUTIONS) / of_shell, of_shell / ours]
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    let [ours, of_shell, ratio] = [0, 1, 2].map(|it| middle(rounds.iter().map(|round| round[it])));
    header(&["`cargo threadcheck explore`", "a shell loop", "ratio"]);
    row([figure(ours), figure(of_shell), format!("**{ratio:.2}x**")]);
}
