//! The models `register` and `cas-register`.

use super::{Atom, Atoms, Dialect, Operation, Reply, Value, answer_or_done, expected};
use threadcheck_history::models::{Register, RegisterOp};

const OPERATIONS: &[Operation] = &[
    Operation::bare(&["read", "get"]),
    Operation::with_value(&["write", "put"]),
    Operation::with_value(&["cas", "compare-and-set"]),
];

pub(crate) struct RegisterDialect<'a> {
    initial: Value<'a>,
    operations: &'static [Operation],
}

impl<'a> RegisterDialect<'a> {
    pub(crate) fn plain(initial: Value<'a>) -> Self {
        Self { initial, operations: &OPERATIONS[..2] }
    }

    pub(crate) fn with_cas(initial: Value<'a>) -> Self {
        Self { initial, operations: OPERATIONS }
    }
}

impl Dialect for RegisterDialect<'_> {
    type Scalar = Atom;
    type Model = Register<Atom>;

    fn model(&self, atoms: &mut Atoms) -> Register<Atom> {
        Register::new(atoms.of(&self.initial))
    }

    fn operations(&self) -> &'static [Operation] {
        self.operations
    }

    fn input(
        &self,
        name: &str,
        value: &Value<'_>,
        atoms: &mut Atoms,
    ) -> Result<RegisterOp<Atom>, String> {
        Ok(match name {
            "read" => RegisterOp::Read,
            "write" => RegisterOp::Write(atoms.of(value)),
            _ => {
                let [old, new] = value.pair().ok_or_else(|| expected("`[old new]`", value))?;
                RegisterOp::CompareAndSet(atoms.of(old), atoms.of(new))
            }
        })
    }

    fn output(
        &self,
        input: &RegisterOp<Atom>,
        value: &Value<'_>,
        atoms: &mut Atoms,
    ) -> Result<Reply<Atom>, String> {
        Ok(match input {
            RegisterOp::Read => Reply::Value(atoms.of(value)),
            RegisterOp::CompareAndSet(..) => answer_or_done(value),
            _ => Reply::Done,
        })
    }

    fn show_arguments(input: &RegisterOp<Atom>, atoms: &Atoms) -> Vec<String> {
        match *input {
            RegisterOp::Write(new) => vec![atoms.text(new)],
            RegisterOp::CompareAndSet(old, new) => vec![atoms.text(old), atoms.text(new)],
            _ => vec![],
        }
    }

    fn show_scalar(value: &Atom, atoms: &Atoms) -> String {
        atoms.text(*value)
    }

    fn show_state(value: &Atom, atoms: &Atoms) -> String {
        atoms.text(*value)
    }
}
