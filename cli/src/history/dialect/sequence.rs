//! The models `queue` and `stack`.

use super::{Atom, Atoms, Dialect, Operation, Reply, Value};
use threadcheck_history::Model;
use threadcheck_history::models::{Queue, SequenceOp, Stack};

pub(crate) struct SequenceDialect<M> {
    model: M,
    operations: &'static [Operation],
}

impl SequenceDialect<Queue<Atom>> {
    pub(crate) fn queue() -> Self {
        let operations = const {
            &[Operation::with_value(&["push", "enqueue"]), Operation::bare(&["pop", "dequeue"])]
        };
        Self { model: Queue::new(), operations }
    }
}

impl SequenceDialect<Stack<Atom>> {
    pub(crate) fn stack() -> Self {
        let operations = const { &[Operation::with_value(&["push"]), Operation::bare(&["pop"])] };
        Self { model: Stack::new(), operations }
    }
}

impl<M> Dialect for SequenceDialect<M>
where
    M: Model<State = Vec<Atom>, Input = SequenceOp<Atom>, Output = Reply<Atom>> + Copy + Sync,
{
    type Scalar = Atom;
    type Model = M;

    fn model(&self, _: &mut Atoms) -> M {
        self.model
    }

    fn operations(&self) -> &'static [Operation] {
        self.operations
    }

    fn input(
        &self,
        name: &str,
        value: &Value<'_>,
        atoms: &mut Atoms,
    ) -> Result<SequenceOp<Atom>, String> {
        match (name, value) {
            ("pop", _) => Ok(SequenceOp::Pop),
            (_, Value::Nil) => Err("expected a value: nil is what an empty pop returns".into()),
            _ => Ok(SequenceOp::Push(atoms.of(value))),
        }
    }

    fn output(
        &self,
        input: &SequenceOp<Atom>,
        value: &Value<'_>,
        atoms: &mut Atoms,
    ) -> Result<Reply<Atom>, String> {
        Ok(match (input, value) {
            (SequenceOp::Pop, Value::Nil) => Reply::Empty,
            (SequenceOp::Pop, _) => Reply::Value(atoms.of(value)),
            _ => Reply::Done,
        })
    }

    fn show_arguments(input: &SequenceOp<Atom>, atoms: &Atoms) -> Vec<String> {
        match *input {
            SequenceOp::Push(value) => vec![atoms.text(value)],
            _ => vec![],
        }
    }

    fn show_scalar(value: &Atom, atoms: &Atoms) -> String {
        atoms.text(*value)
    }

    fn show_state(values: &Vec<Atom>, atoms: &Atoms) -> String {
        format!("[{}]", atoms.list(values))
    }
}
