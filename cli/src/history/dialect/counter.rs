//! The model `counter`.

use super::{Atoms, Dialect, Operation, Reply, Value, expected};
use threadcheck_history::models::{Counter, CounterOp};

pub(crate) struct CounterDialect(Counter);

impl CounterDialect {
    pub(crate) fn new(initial: Option<&Value<'_>>) -> Result<Self, String> {
        Ok(Self(Counter::new(initial.map_or(Ok(0), integer)?)))
    }
}

fn integer(value: &Value<'_>) -> Result<i64, String> {
    match *value {
        Value::Integer(number) => Ok(number),
        _ => Err(expected("a 64-bit integer", value)),
    }
}

impl Dialect for CounterDialect {
    type Scalar = i64;
    type Model = Counter;

    fn model(&self, _: &mut Atoms) -> Counter {
        self.0
    }

    fn operations(&self) -> &'static [Operation] {
        const {
            &[
                Operation::with_value(&["add"]),
                Operation::with_value(&["fetch-add"]),
                Operation::bare(&["read", "get"]),
            ]
        }
    }

    fn input(&self, name: &str, value: &Value<'_>, _: &mut Atoms) -> Result<CounterOp, String> {
        match name {
            "add" => integer(value).map(CounterOp::Add),
            "fetch-add" => integer(value).map(CounterOp::FetchAdd),
            _ => Ok(CounterOp::Read),
        }
    }

    fn output(
        &self,
        input: &CounterOp,
        value: &Value<'_>,
        _: &mut Atoms,
    ) -> Result<Reply<i64>, String> {
        match input {
            CounterOp::Add(_) => Ok(Reply::Done),
            _ => integer(value).map(Reply::Value),
        }
    }

    fn show_arguments(input: &CounterOp, _: &Atoms) -> Vec<String> {
        match input {
            CounterOp::Add(amount) | CounterOp::FetchAdd(amount) => vec![amount.to_string()],
            _ => vec![],
        }
    }

    fn show_scalar(count: &i64, _: &Atoms) -> String {
        count.to_string()
    }

    fn show_state(count: &i64, _: &Atoms) -> String {
        count.to_string()
    }
}
