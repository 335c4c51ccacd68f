//! Pairs each call in a file with its return, to make a recording.

use super::atoms::{Atom, Atoms};
use super::dialect::{Dialect, InputSyntax, OperationSyntax, OutputSyntax, Parts};
use super::input::{BadInput, Datum, EventType, FileEvent, FileText, read_events};
use super::recording::{CallOrigin, CallStart, Recording};
use std::collections::BTreeMap;
use threadcheck_history::Model;

/// What a file does not say of itself.
#[derive(Clone, Copy)]
pub(super) struct Conventions {
    /// Whether values are `[key value]`, as `jepsen.independent` writes them.
    pub(super) has_keys_in_values: bool,
    /// Whether a read that returns nil says nothing of the object, as for Knossos.
    pub(super) nil_is_unknown: bool,
}

struct OpenCall<I> {
    start: CallStart,
    /// `None` if its argument is nil, in which case its return may give the argument.
    input: Option<I>,
}

/// How the events that should hold an operation's argument or result did so.
#[derive(Clone, Copy, Default)]
struct ValueFields {
    first_missing: Option<usize>,
    is_ever_present: bool,
}

struct Pairing<'a, M: Model> {
    dialect: &'a Dialect<M>,
    recording: Recording<'a, M>,
    conventions: Conventions,
    /// Whether a call without arguments had the value `[key nil]`, which shows where keys are.
    saw_key_in_value: bool,
    threads: BTreeMap<Atom, usize>,
    /// By thread.
    open: Vec<Option<OpenCall<M::Input>>>,
    /// Calls whose outcome is unknown, and which stand for any number of the model's.
    unknown_steps: Vec<(CallStart, M::Input)>,
    /// By operation.
    value_fields: Vec<ValueFields>,
    now: u64,
}

/// Also gives warnings. `atoms` has the values that the dialect's model refers to.
pub(super) fn read<'a, M: Model<Input: Clone, Output: Clone>>(
    dialect: &'a Dialect<M>,
    atoms: &Atoms,
    text: &FileText<'_>,
    conventions: Conventions,
) -> Result<(Recording<'a, M>, Vec<BadInput>), BadInput> {
    let mut pairing = Pairing {
        dialect,
        recording: Recording::new(dialect, atoms.clone()),
        conventions,
        saw_key_in_value: false,
        threads: BTreeMap::new(),
        open: Vec::new(),
        unknown_steps: Vec::new(),
        value_fields: vec![ValueFields::default(); dialect.operations.len()],
        now: 0,
    };
    let outcome = read_events(text, &mut |event| pairing.take(&event));
    if pairing.saw_key_in_value {
        drop(pairing);
        return read(dialect, atoms, text, Conventions { has_keys_in_values: true, ..conventions });
    }
    let warning = outcome?;
    if pairing.now == 0 {
        return Err(BadInput::whole(
            "no calls found: expected Jepsen's log lines, or EDN or JSON maps with `process`, `type` and `f`",
        ));
    }
    for call in std::mem::take(&mut pairing.open).into_iter().flatten() {
        let line = call.start.origin.line as usize;
        pairing.add_unknown(call).map_err(|message| BadInput::at(line, message))?;
    }
    pairing.add_unknown_steps();
    let warnings = warning.into_iter().chain(pairing.missing_values()).collect();
    Ok((pairing.recording, warnings))
}

impl<'a, M: Model<Input: Clone, Output: Clone>> Pairing<'a, M> {
    fn take(&mut self, event: &FileEvent<'_>) -> Result<(), String> {
        let origin = self.origin(event)?;
        self.note_value_field(event, origin);
        let Recording { atoms, processes, .. } = &mut self.recording;
        let thread = *self.threads.entry(atoms.of(event.process)).or_insert_with_key(|&process| {
            processes.push(process);
            self.open.push(None);
            processes.len() - 1
        });
        match (event.kind, self.open[thread].take()) {
            (EventType::Invoke, None) => {
                self.open[thread] = Some(self.begin(event, thread, origin)?)
            }
            (EventType::Invoke, Some(call)) => {
                let (process, line) = (event.process.brief(), call.start.origin.line);
                return Err(format!(
                    "process {process} begins a call, but its call on line {line} has not returned"
                ));
            }
            (_, None) => {
                let name = event.process.brief();
                return Err(format!(
                    "a return without a call: process {name} has none in progress"
                ));
            }
            (_, Some(call)) if call.start.origin.operation != origin.operation => {
                let (name, line) = (event.operation, call.start.origin.line);
                let called = self.recording.name(call.start.origin);
                return Err(format!(
                    "`{name}` returns, but the call on line {line} was `{called}`"
                ));
            }
            (EventType::Ok, Some(call)) => self.add_returned(event, call)?,
            (EventType::Info, Some(call)) => self.add_unknown(call)?,
            (EventType::Fail, Some(_)) => self.recording.counts.failed += 1,
        }
        self.now += 1;
        Ok(())
    }

    fn origin(&self, event: &FileEvent<'_>) -> Result<CallOrigin, String> {
        let operations = &self.dialect.operations;
        for (operation, syntax) in (0..).zip(operations) {
            if let Some(name) = syntax.names.iter().position(|&name| name == event.operation) {
                let (line, name) = (event.line as u32, name as u8);
                return Ok(CallOrigin { line, end_line: 0, operation, name, is_nil_read: false });
            }
        }
        let known: Vec<_> = operations.iter().flat_map(|known| known.names).copied().collect();
        let name = Datum::Word(event.operation.into()).brief();
        Err(format!("unknown operation {name}: this model has {}", known.join(", ")))
    }

    fn syntax(&self, origin: CallOrigin) -> &'a OperationSyntax<M> {
        &self.dialect.operations[usize::from(origin.operation)]
    }

    fn begin(
        &mut self,
        event: &FileEvent<'_>,
        thread: usize,
        origin: CallOrigin,
    ) -> Result<OpenCall<M::Input>, String> {
        let OperationSyntax { input: syntax, output, .. } = self.syntax(origin);
        let needs_key = matches!(self.dialect.parts, Parts::RequiredKeys);
        if !self.conventions.has_keys_in_values
            && let (None, Some([_, value])) = (event.key, event.value.pair())
            && (needs_key || matches!((syntax, value), (InputSyntax::Fixed(_), Datum::Nil)))
        {
            self.saw_key_in_value = true;
            return Err("the keys are in the values".into());
        }
        let (key, value) = event.key_and_value(needs_key || self.conventions.has_keys_in_values)?;
        let may_come_later = *value == Datum::Nil && matches!(output, OutputSyntax::Echo(_));
        let input = if may_come_later { None } else { Some(self.input(origin, value)?) };
        let key = key.map_or(Atom::NIL, |key| self.recording.atoms.of(key));
        Ok(OpenCall { start: CallStart { thread, time: self.now, origin, key }, input })
    }

    fn input(&mut self, origin: CallOrigin, value: &Datum<'_>) -> Result<M::Input, String> {
        match &self.syntax(origin).input {
            InputSyntax::Fixed(input) => Ok(input.clone()),
            InputSyntax::Parsed(parse) => {
                parse(value, &mut self.recording.atoms).map_err(|cause| {
                    format!("bad argument of `{}`: {cause}", self.recording.name(origin))
                })
            }
        }
    }

    fn add_returned(
        &mut self,
        event: &FileEvent<'_>,
        call: OpenCall<M::Input>,
    ) -> Result<(), String> {
        let OpenCall { mut start, input } = call;
        let syntax = self.syntax(start.origin);
        let (key, value) = event.key_and_value(self.conventions.has_keys_in_values)?;
        if let Some(key) = key.filter(|key| self.recording.atoms.of(key) != start.key) {
            let (key, line) = (key.brief(), start.origin.line);
            return Err(format!("key {key} is not that of the call on line {line}"));
        }
        start.origin.end_line = event.line as u32;
        start.origin.is_nil_read = *value == Datum::Nil && syntax.is_read();
        if start.origin.is_nil_read && self.conventions.nil_is_unknown {
            // It fits anywhere and changes nothing, so the search need not know of it.
            self.recording.counts.unknown += 1;
            return Ok(());
        }
        let input = input.map_or_else(|| self.input(start.origin, value), Ok)?;
        let bad_result = |cause| format!("bad result of `{}`: {cause}", event.operation);
        let recording = &mut self.recording;
        match &syntax.output {
            OutputSyntax::Echo(parse) | OutputSyntax::Gives(parse) => {
                let output = parse(value, &mut recording.atoms).map_err(bad_result)?;
                recording.add(start, input, Some((self.now, output)));
            }
            OutputSyntax::Steps(steps) => {
                let calls = (steps.calls)(value, start.time, &mut recording.atoms);
                for (input, output) in calls.map_err(bad_result)? {
                    recording.add(start, input, Some((self.now, output)));
                }
            }
        }
        recording.counts.ok += 1;
        Ok(())
    }

    fn add_unknown(&mut self, OpenCall { start, input }: OpenCall<M::Input>) -> Result<(), String> {
        let input = input.map_or_else(|| self.input(start.origin, &Datum::Nil), Ok)?;
        match self.syntax(start.origin).output {
            OutputSyntax::Steps(_) => self.unknown_steps.push((start, input)),
            _ => self.recording.add(start, input, None),
        }
        self.recording.counts.unknown += 1;
        Ok(())
    }

    /// Of a key's calls, the first can do all that the later ones could.
    fn add_unknown_steps(&mut self) {
        let mut unknown = std::mem::take(&mut self.unknown_steps);
        unknown.sort_by_key(|(start, _)| (start.key, start.time));
        unknown.dedup_by_key(|(start, _)| start.key);
        let mut repeats = Vec::new();
        for call in self.recording.history.calls() {
            let (part, input) = call.input();
            if let Ok(index) = unknown.binary_search_by_key(&part.key, |(start, _)| start.key)
                && let OutputSyntax::Steps(steps) = &self.syntax(unknown[index].0.origin).output
                && (steps.undoes)(input)
            {
                repeats.push(&unknown[index]);
            }
        }
        for (start, input) in repeats {
            self.recording.add(*start, input.clone(), None);
        }
    }

    fn note_value_field(&mut self, event: &FileEvent<'_>, origin: CallOrigin) {
        let OperationSyntax { input, output, .. } = self.syntax(origin);
        let holds_value = match (event.kind, output) {
            (EventType::Fail | EventType::Info, _) => false,
            (_, OutputSyntax::Echo(_)) => matches!(input, InputSyntax::Parsed(_)),
            (kind, _) => kind == EventType::Ok,
        };
        if holds_value {
            let fields = &mut self.value_fields[usize::from(origin.operation)];
            fields.is_ever_present |= event.has_value;
            fields.first_missing =
                fields.first_missing.or((!event.has_value).then_some(event.line));
        }
    }

    /// A missing value is nil. But if an operation never has one, it is probably under another name.
    fn missing_values(&self) -> impl Iterator<Item = BadInput> {
        self.value_fields.iter().zip(&self.dialect.operations).filter_map(|(fields, syntax)| {
            let line = fields.first_missing.filter(|_| !fields.is_ever_present)?;
            let names = syntax.names.join("` or `");
            Some(BadInput::at(
                line,
                format!("no `{names}` has a field `value`, so each counts as nil"),
            ))
        })
    }
}
