//! Prints the tables of `docs/performance.md`: all of them, or the ones named as arguments.

mod bugs;
mod builds;
mod fresh;
mod programs;
mod rates;
mod samples;
mod whole_programs;

use programs::Profile;
use std::process::ExitCode;

const TABLES: [(&str, fn()); 11] = [
    ("rates", rates::beside_peers),
    ("programs", whole_programs::rates),
    ("fresh", fresh::rates),
    ("growth", rates::growth),
    ("known", || bugs::by_default("known", Profile::Debug)),
    ("known-release", || bugs::by_default("known", Profile::Release)),
    ("negative", || bugs::by_default("negative", Profile::Debug)),
    ("shapes", || bugs::beside_shuttle("shape")),
    ("hard", || bugs::beside_shuttle("hard")),
    ("twins", bugs::twins),
    ("builds", builds::cost),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names = TABLES.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("no table is called `{unknown}`; there are: {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, print) in TABLES {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n<!-- {name} -->\n");
            print();
        }
    }
    ExitCode::SUCCESS
}
