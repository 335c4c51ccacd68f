//! The program that `cargo threadcheck doctor` builds for the target, and runs.

mod atomic_operations;

use atomic_operations::{FENCES, OPERATIONS};
use std::process::ExitCode;
use threadcheck_runtime::{PORT, diagnose, mechanisms};

fn main() -> ExitCode {
    println!("{}.\n{}\n", PORT.standing, mechanisms());
    let diagnoses = diagnose(&[&OPERATIONS.concat(), FENCES].concat());
    for diagnosis in &diagnoses {
        match (&diagnosis.obstacle, diagnosis.is_fault) {
            (None, _) => println!("seen      {}", diagnosis.subject),
            (Some(reason), false) => println!("not seen  {}: {reason}", diagnosis.subject),
            (Some(reason), true) => println!("FAILED    {}: {reason}", diagnosis.subject),
        }
    }
    match diagnoses.iter().filter(|it| it.is_fault).count() {
        0 => println!("\nAll that should work on this platform does."),
        count => {
            println!("\n{count} of the checks failed, although they should pass on this platform.");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
