//! Prints the report of one case, or how they all fare on 20 seeds.

fn main() -> std::process::ExitCode {
    threadcheck_case::main(&[known_bugs_buggy::CASES, known_bugs_buggy::deep::CASES].concat())
}
