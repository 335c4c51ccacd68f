//! How the operations of each model are written in a file, and in a report.

use super::atoms::{Atom, Atoms, spaced};
use super::input::{Datum, Shape};
use OutputSyntax::{Echo, Gives};
use threadcheck_history::Model;
use threadcheck_history::models::*;

/// Reads an argument or a result, or says what is wrong with it.
type Parse<T> = fn(&Datum<'_>, &mut Atoms) -> Result<T, String>;
type Show<T> = fn(&T, &Atoms) -> String;

pub(super) struct Dialect<M: Model> {
    pub(super) model: M,
    pub(super) operations: Vec<OperationSyntax<M>>,
    pub(super) parts: Parts<M::Input>,
    /// The arguments with commas between them, or nothing.
    pub(super) show_input: Show<M::Input>,
    pub(super) show_output: Show<M::Output>,
    pub(super) show_state: Show<M::State>,
}

/// How a history falls into independent parts.
pub(super) enum Parts<I> {
    OptionalKeys,
    RequiredKeys,
    /// Keys are optional, and this gives the one element of the object that a call touches.
    Elements(fn(&I) -> Option<Atom>),
}

pub(super) struct OperationSyntax<M: Model> {
    /// Its name, then others that mean the same.
    pub(super) names: &'static [&'static str],
    pub(super) input: InputSyntax<M::Input>,
    pub(super) output: OutputSyntax<M>,
}

/// What the value of an `ok` event holds.
pub(super) enum OutputSyntax<M: Model> {
    /// The argument again, an optional answer, or nothing of use.
    Echo(Parse<M::Output>),
    /// The result.
    Gives(Parse<M::Output>),
    Steps(StepsSyntax<M>),
}

/// An operation that is not atomic, and stands for several calls of the model.
pub(super) struct StepsSyntax<M: Model> {
    /// The calls, given a number that is this operation's alone.
    pub(super) calls: fn(&Datum<'_>, u64, &mut Atoms) -> Result<Steps<M>, String>,
    /// If the outcome is unknown, its input is repeated once for each call like this, since it may
    /// undo them all.
    pub(super) undoes: fn(&M::Input) -> bool,
}

type Steps<M> = Vec<(<M as Model>::Input, <M as Model>::Output)>;

impl<M: Model> OperationSyntax<M> {
    /// Whether it only looks at the object.
    pub(super) fn is_read(&self) -> bool {
        self.names.contains(&"read")
    }
}

pub(super) enum InputSyntax<I> {
    /// The operation takes no argument.
    Fixed(I),
    Parsed(Parse<I>),
}

fn bare<M: Model>(
    names: &'static [&'static str],
    input: M::Input,
    output: OutputSyntax<M>,
) -> OperationSyntax<M> {
    OperationSyntax { names, input: InputSyntax::Fixed(input), output }
}

fn with_value<M: Model>(
    names: &'static [&'static str],
    input: Parse<M::Input>,
    output: OutputSyntax<M>,
) -> OperationSyntax<M> {
    OperationSyntax { names, input: InputSyntax::Parsed(input), output }
}

pub(super) fn register(initial: Atom) -> Dialect<Register<Atom>> {
    Dialect {
        model: Register::new(initial),
        operations: vec![
            bare(
                &["read", "get"],
                RegisterOp::Read,
                Gives(|it, atoms| Ok(Reply::Value(atoms.of(it)))),
            ),
            with_value(
                &["write", "put"],
                |it, atoms| Ok(RegisterOp::Write(atoms.of(it))),
                Echo(done),
            ),
        ],
        parts: Parts::OptionalKeys,
        show_input: |input, atoms| match *input {
            RegisterOp::Write(new) => atoms.text(new),
            RegisterOp::CompareAndSet(old, new) => [atoms.text(old), atoms.text(new)].join(", "),
            _ => String::new(),
        },
        show_output: show_atom_reply,
        show_state: |&value, atoms| atoms.text(value),
    }
}

pub(super) fn cas_register(initial: Atom) -> Dialect<Register<Atom>> {
    let input: Parse<_> = |value, atoms| {
        let [old, new] = value.pair().ok_or_else(|| value.instead_of("`[old new]`"))?;
        Ok(RegisterOp::CompareAndSet(atoms.of(old), atoms.of(new)))
    };
    let mut dialect = register(initial);
    dialect.operations.push(with_value(&["cas", "compare-and-set"], input, Echo(answer_or_done)));
    dialect
}

pub(super) fn key_value() -> Dialect<Text> {
    Dialect {
        model: Text::new(),
        operations: vec![
            bare(&["get", "read"], TextOp::Get, Gives(|it, _| Ok(Reply::Value(string(it))))),
            with_value(&["put", "write"], |it, _| Ok(TextOp::Put(string(it))), Echo(done)),
            with_value(&["append"], |it, _| Ok(TextOp::Append(string(it))), Echo(done)),
            bare(&["delete"], TextOp::Put(String::new()), Echo(done)),
        ],
        parts: Parts::RequiredKeys,
        show_input: |input, _| match input {
            TextOp::Put(text) | TextOp::Append(text) => format!("{text:?}"),
            _ => String::new(),
        },
        show_output: |reply, _| show_reply(reply, |text| format!("{text:?}")),
        show_state: |text, _| format!("{text:?}"),
    }
}

/// A missing key reads as nil in some stores, and as the empty string in others.
fn string(value: &Datum<'_>) -> String {
    match value {
        Datum::Nil => String::new(),
        Datum::String(text) => String::from(&**text),
        other => other.to_string(),
    }
}

pub(super) fn set() -> Dialect<Set<Atom>> {
    let is_there: Parse<_> = |value, _| match *value {
        Datum::Bool(answer) => Ok(Reply::Bool(answer)),
        _ => Err(value.instead_of("true or false")),
    };
    let insert: Parse<_> = |value, atoms| element(value, atoms).map(SetOp::Insert);
    let remove: Parse<_> = |value, atoms| element(value, atoms).map(SetOp::Remove);
    let contains: Parse<_> = |value, atoms| element(value, atoms).map(SetOp::Contains);
    Dialect {
        model: Set::new(),
        operations: vec![
            with_value(&["add", "insert"], insert, Echo(answer_or_done)),
            with_value(&["remove", "delete"], remove, Echo(answer_or_done)),
            with_value(&["contains", "contains?"], contains, Gives(is_there)),
            bare(&["read"], SetOp::Read, Gives(elements)),
        ],
        parts: Parts::Elements(element_of),
        show_input: |input, atoms| atoms.list(&element_of(input)),
        show_output: show_atom_reply,
        show_state: |set, atoms| format!("#{{{}}}", atoms.list(set)),
    }
}

fn element(value: &Datum<'_>, atoms: &mut Atoms) -> Result<Atom, String> {
    // A repeated argument could not be told from an answer.
    if matches!(value, Datum::Bool(_) | Datum::Nil) {
        return Err(value.instead_of("an element other than nil, true and false"));
    }
    Ok(atoms.of(value))
}

fn elements(value: &Datum<'_>, atoms: &mut Atoms) -> Result<Reply<Atom>, String> {
    let items = value.items(&[Shape::Set, Shape::List]);
    let mut items = atoms.of_items(&items.ok_or_else(|| value.instead_of("a set or a vector"))?);
    items.sort_unstable();
    Ok(Reply::Values(items))
}

fn element_of(input: &SetOp<Atom>) -> Option<Atom> {
    match *input {
        SetOp::Insert(element) | SetOp::Remove(element) | SetOp::Contains(element) => Some(element),
        _ => None,
    }
}

pub(super) fn queue() -> Dialect<DrainedQueue<Atom>> {
    let enqueued: Parse<_> = |value, atoms| pushed(value, atoms).map(QueueOp::Enqueue);
    let undoes = |input: &_| matches!(input, QueueOp::Enqueue(_));
    let drain = OutputSyntax::Steps(StepsSyntax { calls: drained, undoes });
    Dialect {
        model: DrainedQueue::new(),
        operations: vec![
            with_value(&["push", "enqueue"], enqueued, Echo(done)),
            bare(&["pop", "dequeue"], QueueOp::Dequeue, Gives(popped)),
            bare(&["drain"], QueueOp::Dequeue, drain),
        ],
        parts: Parts::OptionalKeys,
        show_input: |input, atoms| match *input {
            QueueOp::Enqueue(value) => atoms.text(value),
            _ => String::new(),
        },
        show_output: show_atom_reply,
        show_state: |state, atoms| format!("[{}]", atoms.list(state.values())),
    }
}

/// A dequeue for each value, and one that finds the queue empty.
fn drained(
    value: &Datum<'_>,
    drain: u64,
    atoms: &mut Atoms,
) -> Result<Steps<DrainedQueue<Atom>>, String> {
    let items = value.items(&[Shape::List]).ok_or_else(|| value.instead_of("a vector"))?;
    let replies = atoms.of_items(&items).into_iter().map(Reply::Value).chain([Reply::Empty]);
    Ok((0..).map(|turn| QueueOp::Drain { drain, turn }).zip(replies).collect())
}

pub(super) fn stack() -> Dialect<Stack<Atom>> {
    Dialect {
        model: Stack::new(),
        operations: vec![
            with_value(&["push"], |it, atoms| pushed(it, atoms).map(SequenceOp::Push), Echo(done)),
            bare(&["pop"], SequenceOp::Pop, Gives(popped)),
        ],
        parts: Parts::OptionalKeys,
        show_input: |input, atoms| match *input {
            SequenceOp::Push(value) => atoms.text(value),
            _ => String::new(),
        },
        show_output: show_atom_reply,
        show_state: |values, atoms| format!("[{}]", atoms.list(values)),
    }
}

fn pushed(value: &Datum<'_>, atoms: &mut Atoms) -> Result<Atom, String> {
    match value {
        Datum::Nil => Err("expected a value: nil is what an empty pop returns".into()),
        _ => Ok(atoms.of(value)),
    }
}

fn popped(value: &Datum<'_>, atoms: &mut Atoms) -> Result<Reply<Atom>, String> {
    Ok(if *value == Datum::Nil { Reply::Empty } else { Reply::Value(atoms.of(value)) })
}

pub(super) fn counter(initial: i64) -> Dialect<Counter> {
    let count: Parse<_> = |value, _| value.integer().map(Reply::Value);
    Dialect {
        model: Counter::new(initial),
        operations: vec![
            with_value(&["add"], |it, _| it.integer().map(CounterOp::Add), Echo(done)),
            with_value(&["fetch-add"], |it, _| it.integer().map(CounterOp::FetchAdd), Gives(count)),
            bare(&["read", "get"], CounterOp::Read, Gives(count)),
        ],
        parts: Parts::OptionalKeys,
        show_input: |input, _| match input {
            CounterOp::Add(amount) | CounterOp::FetchAdd(amount) => amount.to_string(),
            _ => String::new(),
        },
        show_output: |reply, _| show_reply(reply, i64::to_string),
        show_state: |count, _| count.to_string(),
    }
}

pub(super) fn mutex() -> Dialect<Mutex> {
    Dialect {
        model: Mutex::new(),
        operations: vec![
            bare(&["acquire", "lock"], MutexOp::Acquire, Echo(answer_or_done)),
            bare(&["release", "unlock"], MutexOp::Release, Echo(done)),
        ],
        parts: Parts::OptionalKeys,
        show_input: |_, _| String::new(),
        show_output: |reply, _| show_reply(reply, |()| String::new()),
        show_state: |&held, _| if held { "held" } else { "free" }.into(),
    }
}

fn done<V>(_: &Datum<'_>, _: &mut Atoms) -> Result<Reply<V>, String> {
    Ok(Reply::Done)
}

/// Jepsen repeats the argument when a call returns; `true` or `false` instead is an answer.
fn answer_or_done<V>(value: &Datum<'_>, _: &mut Atoms) -> Result<Reply<V>, String> {
    Ok(if let Datum::Bool(answer) = *value { Reply::Bool(answer) } else { Reply::Done })
}

fn show_reply<V>(reply: &Reply<V>, show: impl Fn(&V) -> String) -> String {
    match reply {
        Reply::Bool(answer) => answer.to_string(),
        Reply::Value(value) => show(value),
        Reply::Values(all) => format!("#{{{}}}", spaced(all.iter().map(show))),
        Reply::Empty => "nil".into(),
        _ => "ok".into(),
    }
}

fn show_atom_reply(reply: &Reply<Atom>, atoms: &Atoms) -> String {
    show_reply(reply, |&atom| atoms.text(atom))
}
