//! The model `mutex`.

use super::{Atoms, Dialect, Operation, Reply, Value, answer_or_done};
use threadcheck_history::models::{Mutex, MutexOp};

pub(crate) struct MutexDialect;

impl Dialect for MutexDialect {
    type Scalar = ();
    type Model = Mutex;

    fn model(&self, _: &mut Atoms) -> Mutex {
        Mutex::new()
    }

    fn operations(&self) -> &'static [Operation] {
        const { &[Operation::bare(&["acquire", "lock"]), Operation::bare(&["release", "unlock"])] }
    }

    fn input(&self, name: &str, _: &Value<'_>, _: &mut Atoms) -> Result<MutexOp, String> {
        Ok(if name == "acquire" { MutexOp::Acquire } else { MutexOp::Release })
    }

    fn output(
        &self,
        input: &MutexOp,
        value: &Value<'_>,
        _: &mut Atoms,
    ) -> Result<Reply<()>, String> {
        Ok(if *input == MutexOp::Acquire { answer_or_done(value) } else { Reply::Done })
    }

    fn show_arguments(_: &MutexOp, _: &Atoms) -> Vec<String> {
        vec![]
    }

    fn show_scalar((): &(), _: &Atoms) -> String {
        String::new()
    }

    fn show_state(&held: &bool, _: &Atoms) -> String {
        if held { "held" } else { "free" }.into()
    }
}
