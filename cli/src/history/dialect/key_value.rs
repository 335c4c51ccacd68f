//! The model `kv`.

use super::{Atoms, Dialect, Operation, Reply, Value};
use threadcheck_history::models::{Text, TextOp};

pub(crate) struct KeyValueDialect;

/// A missing key reads as nil in some stores, and as the empty string in others.
fn string(value: &Value<'_>) -> String {
    match value {
        Value::Nil => String::new(),
        Value::String(text) => String::from(&**text),
        other => other.to_string(),
    }
}

impl Dialect for KeyValueDialect {
    type Scalar = String;
    type Model = Text;

    const NEEDS_KEY: bool = true;

    fn model(&self, _: &mut Atoms) -> Text {
        Text::new()
    }

    fn operations(&self) -> &'static [Operation] {
        const {
            &[
                Operation::bare(&["get", "read"]),
                Operation::with_value(&["put", "write"]),
                Operation::with_value(&["append"]),
                Operation::bare(&["delete"]),
            ]
        }
    }

    fn input(&self, name: &str, value: &Value<'_>, _: &mut Atoms) -> Result<TextOp, String> {
        Ok(match name {
            "get" => TextOp::Get,
            "put" => TextOp::Put(string(value)),
            "append" => TextOp::Append(string(value)),
            _ => TextOp::Put(String::new()),
        })
    }

    fn output(
        &self,
        input: &TextOp,
        value: &Value<'_>,
        _: &mut Atoms,
    ) -> Result<Reply<String>, String> {
        Ok(if *input == TextOp::Get { Reply::Value(string(value)) } else { Reply::Done })
    }

    fn show_arguments(input: &TextOp, _: &Atoms) -> Vec<String> {
        match input {
            TextOp::Put(text) | TextOp::Append(text) => vec![format!("{text:?}")],
            _ => vec![],
        }
    }

    fn show_scalar(text: &String, _: &Atoms) -> String {
        format!("{text:?}")
    }

    fn show_state(text: &String, _: &Atoms) -> String {
        format!("{text:?}")
    }
}
