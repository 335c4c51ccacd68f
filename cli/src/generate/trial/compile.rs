//! Lets the compiler choose among the alternatives.

use super::program::{Piece, TrialProgram};
use crate::generate::scratch::ScratchPackage;
use crate::generate::subject::{TestSubject, Untested};
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::PathBuf;

/// The most characters of an error that a comment quotes.
const MAX_QUOTE: usize = 160;
/// `Tracked` values are given up if they leave less than this share of the operations, in percent.
const LEAST_SHARE: usize = 90;

/// What the compiler first said of each piece that it did not like.
type Rejections = HashMap<Piece, String>;

/// One subject for each type, and the program that runs them. That mostly takes two builds.
pub(super) fn keep_what_compiles(
    scratch: &ScratchPackage<'_>,
    proposed: &[TestSubject],
    untested: &mut Vec<Untested>,
) -> Result<(Vec<TestSubject>, PathBuf)> {
    let mut rejections = Rejections::new();
    if let Err(errors) = build(scratch, &TrialProgram::new(proposed, false), &mut rejections)? {
        bail!("the crate or another dependency does not build\n{errors}");
    }
    loop {
        let (chosen, hopeless) = choose(proposed, &rejections);
        match build(scratch, &TrialProgram::new(&chosen, true), &mut rejections)? {
            Ok(Some(executable)) => {
                untested.extend(hopeless);
                return Ok((chosen, executable));
            }
            Ok(None) => {}
            Err(errors) if !blame_subjects(scratch, &chosen, &mut rejections)? => {
                bail!("the operations do not build together\n{errors}")
            }
            Err(_) => {}
        }
    }
}

/// Gives the program, or nothing if pieces were rejected, or else the errors, which name no piece.
fn build(
    scratch: &ScratchPackage<'_>,
    program: &TrialProgram,
    rejections: &mut Rejections,
) -> Result<Result<Option<PathBuf>, String>> {
    let (outcome, known) = (scratch.build(&program.source)?, rejections.len());
    for complaint in outcome.complaints {
        if let Some(piece) = program.pieces.get(&complaint.line) {
            rejections.entry(piece.clone()).or_insert_with(|| quote(&complaint.message));
        }
    }
    Ok(if rejections.len() > known {
        Ok(None)
    } else {
        outcome.executable.map(Some).ok_or(outcome.errors)
    })
}

/// An assertion on a constant fails only as code is generated, and at a line of the crate. So each subject is
/// built alone. Says whether any was at fault.
fn blame_subjects(
    scratch: &ScratchPackage<'_>,
    subjects: &[TestSubject],
    rejections: &mut Rejections,
) -> Result<bool> {
    let known = rejections.len();
    for subject in subjects {
        if let Err(errors) =
            build(scratch, &TrialProgram::new(std::slice::from_ref(subject), true), rejections)?
        {
            let constructors =
                subject.constructors.iter().map(|it| Piece::of_constructor(subject, it));
            rejections.extend(constructors.map(|it| (it, quote(&errors))));
        }
    }
    Ok(rejections.len() > known)
}

fn quote(message: &str) -> String {
    // The rest of this one spells out the whole type.
    let message = message.find("its trait bounds were not").map_or(message, |at| &message[at..]);
    message.lines().next().unwrap_or_default().chars().take(MAX_QUOTE).collect()
}

fn choose(proposed: &[TestSubject], rejections: &Rejections) -> (Vec<TestSubject>, Vec<Untested>) {
    let (mut chosen, mut hopeless) = (Vec::<TestSubject>::new(), Vec::new());
    for subject in proposed {
        match (
            without_rejected(subject, rejections),
            chosen.iter_mut().find(|it| it.title() == subject.title()),
        ) {
            (Err(reason), _) => hopeless.push(Untested { path: subject.title(), reason }),
            (Ok(subject), None) => chosen.push(subject),
            (Ok(subject), Some(rival)) => {
                if rival.operations.len() * 100 < subject.operations.len() * LEAST_SHARE {
                    *rival = subject;
                }
            }
        }
    }
    hopeless.retain(|it| chosen.iter().all(|subject| subject.title() != it.path));
    (chosen, hopeless)
}

fn without_rejected(
    proposed: &TestSubject,
    rejections: &Rejections,
) -> Result<TestSubject, String> {
    if let Some(error) =
        proposed.samples.iter().find_map(|it| rejections.get(&Piece::of_sample(it)))
    {
        return Err(format!(
            "no type could be written for a parameter of `{}` ({error})",
            proposed.parts[0].code
        ));
    }
    let mut subject = proposed.clone();
    let rejection = |it: &_| rejections.get(&Piece::of_constructor(proposed, it));
    subject.constructors.retain(|it| rejection(it).is_none());
    if subject.constructors.is_empty() {
        let error = proposed.constructors.iter().find_map(rejection).map_or("", |it| it);
        return Err(format!("it does not compile as `{}` ({error})", proposed.parts[0].code));
    }
    subject.omit(|it| {
        Some(format!(
            "it does not compile ({})",
            rejections.get(&Piece::of_operation(proposed, it))?
        ))
    });
    subject.operations.dedup_by(|next, first| next.method == first.method);
    subject.omit(|_| None);
    subject.or_reason()
}
