//! The text of the test file.

use super::api::last_segment;
use super::code::{self, HELPERS, IMPORTS};
use super::subject::{Constructor, Flow, PlannedOperation, Strictness, TestSubject};
use heck::{ToSnakeCase, ToUpperCamelCase};
use std::collections::{BTreeMap, BTreeSet};
use threadcheck_trace::harmless;

/// The most characters of a line of comment, so that it fits in 100 columns when it is indented.
const COMMENT_WIDTH: usize = 88;

/// With more than these, scenarios would seldom race the operations that matter most, unless those get weights.
const MAX_MINOR_OPERATIONS: usize = 5;

/// The file, not yet formatted. `run` is the command that runs it.
pub(super) fn write(package: &str, run: &str, subjects: &[TestSubject]) -> String {
    let mut taken = BTreeSet::new();
    let mut unique = |name: String| {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        [name.clone()]
            .into_iter()
            .chain(numbered)
            .find(|it| taken.insert(it.clone()))
            .unwrap_or_default()
    };
    let mut items = String::from_iter(subjects.iter().map(|it| tests(it, &unique(base_name(it)))));
    for sample in BTreeSet::from_iter(subjects.iter().flat_map(|it| &it.samples)) {
        items = format!(
            "\n/// Stands in for a type of yours.\n{}\n{items}",
            sample.replacen("; impl", ";\n\nimpl", 1)
        );
    }
    for (_, helper) in HELPERS.iter().rev().filter(|it| uses(&items, it.0)).collect::<Vec<_>>() {
        items = format!("\n{helper}{items}");
    }
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for (module, name) in IMPORTS.into_iter().filter(|it| uses(&items, it.1)) {
        modules.entry(module).or_default().push(name);
    }
    let imports = String::from_iter(modules.iter().map(|(module, names)| match &names[..] {
        [only] => format!("use {module}::{only};\n"),
        _ => format!("use {module}::{{{}}};\n", names.join(", ")),
    }));
    let header = [
        &format!(
            "Concurrency tests of {package}, from `cargo threadcheck generate`. They are yours to edit."
        ),
        "A test that ends in `is_safe` ignores results, and fails only for a panic, a deadlock, a crash, \
         a use after free, a leak or a double drop. One that ends in `is_linearizable` also checks that \
         some order of the calls, made one at a time, gives the same results.",
        &format!("Run them with `{run}`."),
    ];
    let header = header.map(|it| comment("//!", it)).join("//!\n");
    format!("{header}{}\n{imports}{items}", allowed_lints(subjects))
}

fn allowed_lints(subjects: &[TestSubject]) -> String {
    let mut lints = BTreeSet::new();
    for subject in subjects {
        lints.extend(
            subject.constructors.iter().filter(|it| it.is_deprecated).map(|_| "deprecated"),
        );
        for operation in &subject.operations {
            // A method that is called by its path could be passed as it is, but only now and then.
            let call = operation
                .body
                .strip_suffix(&format!("({})", subject.parts[operation.method.part].variable));
            let is_by_path = call.is_some_and(|it| it.contains("::") && !it.contains(['.', ' ']));
            lints.extend(is_by_path.then_some("clippy::redundant_closure"));
            lints.extend(operation.is_deprecated.then_some("deprecated"));
        }
    }
    lints.iter().map(|lint| format!("#![allow({lint})]\n")).collect()
}

/// Whether the code has this name, other than in a comment or a text, or after a path or a dot.
fn uses(code: &str, name: &str) -> bool {
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    code.lines().filter(|line| !line.trim_start().starts_with("//")).any(|line| {
        line.match_indices(name).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + name.len()..]);
            let is_function = name.starts_with(char::is_lowercase);
            !before.ends_with(|it| is_in_word(it) || ".:\"".contains(it))
                && !after.starts_with(is_in_word)
                && (!is_function || after.starts_with(['(', ':']))
        })
    })
}

/// Lines of comment. Whatever the text holds, it cannot end them or reorder them.
fn comment(marker: &str, text: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace().map(harmless) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < COMMENT_WIDTH => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word),
        }
    }
    lines.iter().map(|line| format!("{marker} {line}\n")).collect()
}

fn base_name(subject: &TestSubject) -> String {
    let first = subject.parts[0].path.split_once("::").map_or("", |it| it.1);
    let second = subject.parts.get(1).map(|it| format!(" and {}", last_segment(&it.path)));
    (first.to_owned() + &second.unwrap_or_default()).replace("r#", "").to_snake_case()
}

/// A function that lists the operations, and two tests for each constructor.
fn tests(subject: &TestSubject, name: &str) -> String {
    let mut text = String::from("\n");
    for (index, part) in subject.parts.iter().enumerate() {
        for (reason, names) in subject.omissions_of(index) {
            text += &comment(
                "//",
                &format!("Left out of `{}`, since {reason}: {names}.", last_segment(&part.path)),
            );
        }
    }
    text.extend(subject.faults.iter().map(|it| comment("//", &format!("Expect a failure: {it}."))));
    let (mut unturned, mut whole) = (code::test_type(subject), code::test_type(subject));
    if let [first, second] = &subject.parts[..] {
        let alias = name.to_upper_camel_case();
        text = format!("\ntype {alias} = Pair<{}, {}>;\n{text}", first.code, second.code);
        (unturned, whole) =
            (format!("Test<{alias}, NoEnd>"), format!("Test<{alias}, End<{}>>", second.code));
    }
    let (parameter, start) = match &subject.constructors[..] {
        [only] => (String::new(), code::new_test(subject, only)),
        _ => (format!("test: {unturned}"), "test".to_owned()),
    };
    let variables = BTreeSet::from_iter(subject.operations.iter().filter_map(code::flow_variable));
    text += &format!("fn {name}_operations({parameter}) -> {whole} {{\n");
    text.extend(variables.iter().map(|it| format!("    {it}\n")));
    text += &format!("    {start}\n");
    for part in 0..subject.parts.len() {
        text += &indented(&code::introduce(subject, part));
        text += &indented(&declarations(subject, part, false));
    }
    if subject.allows_leaks {
        text += &indented(
            "// The crate seems to free values later on purpose. If it does not, remove this.\n.allow_leaks()",
        );
    }
    text += &indented(".isolate(cfg!(target_os = \"linux\"))\n.keep_going()");
    text += "}\n";
    text.extend(subject.constructors.iter().map(|it| two_tests(subject, name, it)));
    text
}

fn two_tests(subject: &TestSubject, name: &str, constructor: &Constructor) -> String {
    let (test, start) = match subject.constructors.len() {
        1 => (name.to_owned(), format!("{name}_operations()")),
        _ => (
            format!("{name}_{}", constructor.name.to_snake_case()),
            format!("{name}_operations({})", code::new_test(subject, constructor)),
        ),
    };
    let mut more = String::new();
    for part in 0..subject.parts.len() {
        let declarations = declarations(subject, part, true);
        if !declarations.is_empty() {
            more += &format!("{}\n{declarations}", code::turn_to(subject, part));
        }
    }
    if !more.is_empty() {
        let why = "These seldom take effect in one step. To check that one does, move it to the list above.";
        more = comment("//", why) + &more;
    }
    let safe = indented(&format!("{more}.crash_only()\n.check();"));
    let mut text = format!("\n#[test]\nfn {test}_is_safe() {{\n    {start}\n{safe}}}\n");
    if subject.operations.iter().any(|it| it.strictness != Strictness::NotAtomic) {
        text += &format!("\n#[test]\nfn {test}_is_linearizable() {{\n    {start}.check();\n}}\n");
    }
    text
}

fn indented(lines: &str) -> String {
    lines.lines().filter(|it| !it.is_empty()).map(|line| format!("        {line}\n")).collect()
}

/// The operations of a part that only the first test has, or those that both have.
fn declarations(subject: &TestSubject, part: usize, are_not_atomic: bool) -> String {
    let is_listed = |it: &&PlannedOperation| {
        it.method.part == part && are_not_atomic == (it.strictness == Strictness::NotAtomic)
    };
    let is_diluted =
        subject.operations.iter().filter(|it| !it.is_central).count() > MAX_MINOR_OPERATIONS;
    let declare = |it: &PlannedOperation| {
        let (why, marks) = weakness(&it.strictness);
        let declaration = match it.flow {
            Flow::DropsEnd => ".op_drop()".to_owned(),
            _ => code::declaration(&subject.parts[part], it, &it.method.name, &it.body),
        };
        let blocking = if it.blocks { ".blocking()" } else { "" };
        let panicking = if it.may_panic { ".may_panic()" } else { "" };
        let weight = if is_diluted && it.is_central { ".weight(4)" } else { "" };
        format!("{}{declaration}{weight}{blocking}{panicking}{marks}\n", comment("//", why))
    };
    subject.operations.iter().filter(is_listed).map(declare).collect()
}

/// A comment on how to tighten it, and the modifiers.
fn weakness(strictness: &Strictness) -> (&'static str, String) {
    match strictness {
        Strictness::Exact | Strictness::NotAtomic => ("", String::new()),
        Strictness::Spurious(results) => (
            "It may give up beside another call. If it must not, remove `spurious`.",
            results.iter().map(|it| format!(".spurious({it:?})")).collect(),
        ),
        Strictness::EvenAlone(result) => (
            "It may give up at any time. If it must not when it is alone, remove `even_alone`.",
            format!(".spurious({result:?}).even_alone()"),
        ),
        Strictness::AtRest => (
            "It is checked only where no other call runs. To check it always, remove `spurious`.",
            ".spurious(\"_\")".into(),
        ),
        Strictness::Approximate => {
            ("Often weak on purpose. If it is exact, remove `unchecked`.", ".unchecked()".into())
        }
        Strictness::Length => (
            "Often approximate, but never below zero. If it is exact, remove `satisfies`.",
            ".satisfies(|&len: &usize| len < usize::MAX / 2)".into(),
        ),
        Strictness::Varying => (
            "It varies from run to run. To check it, return a part that does not, and remove `unchecked`.",
            ".unchecked()".into(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_comment() {
        let text = comment("//", "a\nfn main() {}\r\u{202e}b\u{1b}");
        assert_eq!(text, "// a fn main() {} \\u{202e}b\\u{1b}\n");
    }

    #[test]
    fn only_a_bare_name_needs_an_import() {
        let code =
            "// Arc\n.op(\"hold\", |select| select.hold(a::Arc::new(), Arcs, Tracked::new(0)))";
        assert_eq!(
            ["Arc", "hold", "select", "Tracked"].map(|it| uses(code, it)),
            [false, false, false, true]
        );
    }
}
