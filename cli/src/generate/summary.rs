//! What the command says at its end.

use super::api::last_segment;
use super::subject::{MethodName, TestSubject, Untested};
use std::collections::BTreeSet;

pub(super) fn describe(subjects: &[TestSubject], untested: &[Untested]) -> String {
    let mut text = String::new();
    for subject in subjects {
        for (index, part) in subject.parts.iter().enumerate() {
            let is_counted = |it: &&MethodName| it.part == index && it.is_counted;
            let covered = subject.operations.iter().map(|it| &it.method).filter(is_counted).count();
            let all =
                covered + subject.omissions.iter().map(|it| &it.method).filter(is_counted).count();
            text += &format!("{}: {covered} of {all} safe methods on `&self`\n", part.code);
            for (reason, names) in subject.omissions_of(index) {
                text += &format!("  left out, since {reason}: {names}\n");
            }
        }
        let name = last_segment(&subject.parts[0].path);
        text.extend(
            subject.faults.iter().map(|it| format!("  expect a failure of `{name}`: {it}\n")),
        );
    }
    let mut mentioned =
        BTreeSet::from_iter(subjects.iter().flat_map(|it| &it.parts).map(|it| &it.path));
    for Untested { path, reason } in untested.iter().filter(|it| mentioned.insert(&it.path)) {
        text += &format!("{path}: not tested, since {reason}\n");
    }
    text
}
