//! Tries what was proposed: first on the compiler, then on one thread.

mod compile;
mod program;
mod sequential;

use super::api::Reclamation;
use super::scratch::ScratchPackage;
use super::subject::{TestSubject, Untested};
use anyhow::Result;

/// The subjects that work, with their operations declared as they behave. The others join `untested`.
pub(super) fn run(
    scratch: &ScratchPackage<'_>,
    proposed: &[TestSubject],
    reclamation: Reclamation,
    untested: &mut Vec<Untested>,
) -> Result<Vec<TestSubject>> {
    let (compiled, executable) = compile::keep_what_compiles(scratch, proposed, untested)?;
    let mut tested = Vec::new();
    for (index, subject) in compiled.into_iter().enumerate() {
        let path = subject.title();
        eprintln!("Running {path} on one thread");
        match sequential::observe(&executable, index, subject, reclamation)? {
            Ok(subject) => tested.push(subject),
            Err(reason) => untested.push(Untested { path, reason }),
        }
    }
    Ok(tested)
}
