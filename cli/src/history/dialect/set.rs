//! The model `set`.

use super::{Atom, Atoms, Dialect, Operation, Reply, Value, answer_or_done, expected};
use std::collections::BTreeSet;
use threadcheck_history::models::{Set, SetOp};

pub(crate) struct SetDialect;

impl Dialect for SetDialect {
    type Scalar = Atom;
    type Model = Set<Atom>;

    fn model(&self, _: &mut Atoms) -> Set<Atom> {
        Set::new()
    }

    fn operations(&self) -> &'static [Operation] {
        const {
            &[
                Operation::with_value(&["add", "insert"]),
                Operation::with_value(&["remove", "delete"]),
                Operation::with_value(&["contains", "contains?"]),
                Operation::bare(&["read"]),
            ]
        }
    }

    fn input(
        &self,
        name: &str,
        value: &Value<'_>,
        atoms: &mut Atoms,
    ) -> Result<SetOp<Atom>, String> {
        Ok(match (name, value) {
            ("read", _) => SetOp::Read,
            // A repeated argument could not be told from an answer.
            (_, Value::Bool(_) | Value::Nil) => {
                return Err(expected("an element other than nil, true and false", value));
            }
            ("add", _) => SetOp::Insert(atoms.of(value)),
            ("remove", _) => SetOp::Remove(atoms.of(value)),
            _ => SetOp::Contains(atoms.of(value)),
        })
    }

    fn output(
        &self,
        input: &SetOp<Atom>,
        value: &Value<'_>,
        atoms: &mut Atoms,
    ) -> Result<Reply<Atom>, String> {
        match (input, value) {
            (SetOp::Read, Value::Set(items) | Value::List(items)) => {
                let mut items: Vec<_> = items.iter().map(|item| atoms.of(item)).collect();
                items.sort_unstable();
                Ok(Reply::Values(items))
            }
            (SetOp::Read, Value::Nil) => Ok(Reply::Values(Vec::new())),
            (SetOp::Read, _) => Err(expected("a set or a vector", value)),
            (SetOp::Contains(_), &Value::Bool(answer)) => Ok(Reply::Bool(answer)),
            (SetOp::Contains(_), _) => Err(expected("true or false", value)),
            _ => Ok(answer_or_done(value)),
        }
    }

    fn element(input: &SetOp<Atom>) -> Option<Atom> {
        match *input {
            SetOp::Insert(element) | SetOp::Remove(element) | SetOp::Contains(element) => {
                Some(element)
            }
            _ => None,
        }
    }

    fn show_arguments(input: &SetOp<Atom>, atoms: &Atoms) -> Vec<String> {
        Self::element(input).map(|element| atoms.text(element)).into_iter().collect()
    }

    fn show_scalar(element: &Atom, atoms: &Atoms) -> String {
        atoms.text(*element)
    }

    fn show_state(set: &BTreeSet<Atom>, atoms: &Atoms) -> String {
        format!("#{{{}}}", atoms.list(set))
    }
}
