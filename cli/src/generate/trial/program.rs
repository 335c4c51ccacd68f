//! The program of the trial. Each constructor and operation is a function on a line of its own, so the
//! line of an error says which one is at fault, and the compiler reports them all at once.

use crate::generate::code::{self, HELPERS, IMPORTS};
use crate::generate::subject::{Constructor, PlannedOperation, TestSubject};
use std::collections::{BTreeSet, HashMap};

const DRIVER: &str = include_str!("../../../embedded/sequential_search.rs");

/// Stands for a constructor, an operation or a sample from one program to the next.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Piece(String);

impl Piece {
    pub(super) fn of_constructor(subject: &TestSubject, constructor: &Constructor) -> Self {
        let ends =
            String::from_iter((0..subject.parts.len()).map(|it| code::introduce(subject, it)));
        Self(format!(
            "() -> {} {{ {}{ends} }}",
            code::test_type(subject),
            code::new_test(subject, constructor)
        ))
    }

    pub(super) fn of_sample(definition: &str) -> Self {
        Self(definition.to_owned())
    }

    pub(super) fn of_operation(subject: &TestSubject, operation: &PlannedOperation) -> Self {
        Self(declaring(subject, operation, 0))
    }
}

/// The signature and body of a function that adds an operation to a test.
fn declaring(subject: &TestSubject, operation: &PlannedOperation, number: usize) -> String {
    let (ty, part) = (code::test_type(subject), operation.method.part);
    let body = format!("{{ let _call = driver::Call::begin({number}); {} }}", operation.body);
    let declaration =
        code::declaration(&subject.parts[part], operation, &format!("op{number}"), &body);
    let [turn, back] = [part, subject.parts.len() - 1].map(|it| code::turn_to(subject, it));
    let variable = code::flow_variable(operation).unwrap_or_default();
    format!("(test: {ty}) -> {ty} {{ {variable} test{turn}{declaration}{back} }}")
}

pub(super) struct TrialProgram {
    pub(super) source: String,
    /// By their lines, which are counted from 1.
    pub(super) pieces: HashMap<usize, Piece>,
}

impl TrialProgram {
    /// Unless it `runs`, nothing is called, which spares the compiler from generating code.
    pub(super) fn new(subjects: &[TestSubject], runs: bool) -> Self {
        let mut source = String::from("#![allow(dead_code, deprecated, unused_imports)]\n");
        source.extend(IMPORTS.map(|(module, name)| format!("use {module}::{name};\n")));
        source.extend(HELPERS.map(|it| it.1));
        source += &format!("mod driver {{\n{DRIVER}}}\n");
        let (mut pieces, mut searches) = (HashMap::new(), String::new());
        let first_line = source.lines().count() + 1;
        for sample in BTreeSet::from_iter(subjects.iter().flat_map(|it| &it.samples)) {
            pieces.insert(first_line + pieces.len(), Piece::of_sample(sample));
            source += &format!("{sample}\n");
        }
        let mut add = |piece: Piece, code: &str| {
            let line = first_line + pieces.len();
            source += &format!("fn piece{line}{code}\n");
            pieces.insert(line, piece);
            format!("piece{line},")
        };
        for subject in subjects {
            let constructors =
                subject.constructors.iter().map(|it| Piece::of_constructor(subject, it));
            let constructors = String::from_iter(constructors.map(|it| add(it.clone(), &it.0)));
            let operations =
                String::from_iter(subject.operations.iter().enumerate().map(|(number, it)| {
                    add(Piece::of_operation(subject, it), &declaring(subject, it, number))
                }));
            if runs {
                searches += &format!("|| driver::search(&[{constructors}], &[{operations}]),");
            }
        }
        source += &format!("fn main() {{ driver::main(&[{searches}]) }}\n");
        Self { source, pieces }
    }
}
