//! The pieces of Rust that the trial and the file have in common, so that what is written is what was tried.

use super::subject::{Constructor, Flow, PlannedOperation, SubjectPart, TestSubject};

/// Each name that generated code may use, and the module that it comes from.
pub(super) const IMPORTS: [(&str, &str); 18] = [
    ("std::hash", "RandomState"),
    ("std::ops", "DerefMut"),
    ("std::sync", "Arc"),
    ("std::sync::atomic", "Ordering"),
    ("std::task", "Context"),
    ("std::task", "Waker"),
    ("std::time", "Duration"),
    ("std::time", "Instant"),
    ("threadcheck::lin", "Guards"),
    ("threadcheck::lin", "Ids"),
    ("threadcheck::lin", "Test"),
    ("threadcheck::lin", "Tracked"),
    ("threadcheck::lin", "hold"),
    ("threadcheck::lin", "proptest"),
    ("threadcheck::lin::access", "End"),
    ("threadcheck::lin::access", "NoEnd"),
    ("threadcheck::lin::access", "Pair"),
    ("threadcheck::lin::proptest::sample", "select"),
];

/// Each item that generated code may use, after its name.
pub(super) const HELPERS: [(&str, &str); 2] = [
    ("BRIEFLY", "const BRIEFLY: Duration = Duration::from_millis(1);\n"),
    (
        "exchange",
        "/// Reads and then writes through a guard, so that two guards at once would lose an update.
fn exchange<T: Clone>(mut guard: impl DerefMut<Target = T>, new: T) -> T {
    let old = T::clone(&guard);
    threadcheck::yield_point();
    *guard = new;
    old
}
",
    ),
];

/// The type of a test, which in a pair has turned to the second end.
pub(super) fn test_type(subject: &TestSubject) -> String {
    match &subject.parts[..] {
        [first, second] => format!("Test<Pair<{}, {1}>, End<{1}>>", first.code, second.code),
        parts => format!("Test<{}>", parts[0].code),
    }
}

pub(super) fn new_test(subject: &TestSubject, constructor: &Constructor) -> String {
    format!("Test::{}({})", if subject.is_pair() { "pair" } else { "new" }, constructor.code)
}

/// Turns to one end of a pair. A shared structure needs nothing.
pub(super) fn turn_to(subject: &TestSubject, part: usize) -> String {
    match subject.is_pair() {
        true => format!(".{}({:?})", ["first", "second"][part], subject.parts[part].variable),
        false => String::new(),
    }
}

/// Turns to an end for the first time.
pub(super) fn introduce(subject: &TestSubject, part: usize) -> String {
    let is_cloned = subject.is_pair() && subject.parts[part].is_cloned;
    turn_to(subject, part) + if is_cloned { ".cloned(1..=2)" } else { "" }
}

/// The variable that an operation needs for the values that flow.
pub(super) fn flow_variable(operation: &PlannedOperation) -> Option<String> {
    match &operation.flow {
        Flow::GivesId(ty) | Flow::UsesId(ty) => {
            Some(format!("let ids = Ids::<{ty}>::new(\"id\");"))
        }
        Flow::HoldsGuard | Flow::ReleasesGuard => {
            Some("let guards = Guards::<()>::new(\"g\");".into())
        }
        _ => None,
    }
}

/// Declares an operation under this name and with this body, without what the trial may change.
pub(super) fn declaration(
    part: &SubjectPart,
    operation: &PlannedOperation,
    name: &str,
    body: &str,
) -> String {
    let variable = part.variable.clone();
    let (flow, mut parameters) = match operation.flow {
        Flow::Nothing | Flow::AwaitsEnd => ("", variable),
        Flow::GivesId(_) => (".giving(&ids)", variable),
        Flow::UsesId(_) => (".using(&ids)", format!("({variable}, id)")),
        Flow::HoldsGuard => (".holding(&guards)", variable),
        Flow::ReleasesGuard => return ".op_release(&guards)".into(),
        Flow::ConsumesEnd | Flow::DropsEnd => (".consuming()", variable),
    };
    let (mut method, keyword) =
        if operation.is_async { ("op_async".to_owned(), "async ") } else { ("op".into(), "") };
    let (variables, strategies): (Vec<_>, Vec<_>) =
        operation.arguments.iter().map(|it| (&*it.variable, &*it.strategy)).unzip();
    let tuple = |all: &[&str]| {
        if let [only] = all { (*only).to_owned() } else { format!("({})", all.join(", ")) }
    };
    let mut leading = format!("{name:?}");
    if !variables.is_empty() {
        method += "_with";
        leading += &format!(", {}", tuple(&strategies));
        parameters += &format!(", {}", tuple(&variables));
    }
    let limits = if operation.flow == Flow::AwaitsEnd { ".once().cancellable()" } else { "" };
    format!("{flow}.{method}({leading}, {keyword}|{parameters}| {body}){limits}")
}
