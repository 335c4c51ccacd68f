//! What all the formats have in common.

use super::value::{Datum, Fields};

/// The key of the optional header that gives the format's version.
const HEADER: &str = "threadcheck-history";
const VERSION: i64 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EventType {
    /// A call begins.
    Invoke,
    /// It took effect.
    Ok,
    /// It had no effect.
    Fail,
    /// Its outcome is unknown.
    Info,
}

#[derive(Debug)]
pub(crate) struct FileEvent<'a> {
    pub(crate) line: usize,
    pub(crate) process: &'a Datum<'a>,
    pub(crate) kind: EventType,
    pub(crate) operation: &'a str,
    pub(crate) key: Option<&'a Datum<'a>>,
    pub(crate) value: &'a Datum<'a>,
    /// If not, `value` is nil.
    pub(crate) has_value: bool,
}

/// What a map in a file is.
pub(super) enum Entry<'a> {
    Event(FileEvent<'a>),
    Nemesis,
    /// The header, or some other log entry.
    Other,
}

/// Takes each event of a client, or says what is wrong with it.
pub(super) type Sink<'s> = &'s mut dyn FnMut(FileEvent<'_>) -> Result<(), String>;

impl EventType {
    pub(super) fn of(value: &Datum<'_>) -> Result<Self, String> {
        match value.name() {
            Some("invoke") => Ok(Self::Invoke),
            Some("ok") => Ok(Self::Ok),
            Some("fail") => Ok(Self::Fail),
            Some("info") => Ok(Self::Info),
            _ => Err(format!("unknown type {}: expected invoke, ok, fail or info", value.brief())),
        }
    }
}

impl<'a> FileEvent<'a> {
    /// An event without a key.
    pub(super) fn new(line: usize, fields: [&'a Datum<'a>; 4]) -> Result<Self, String> {
        let [process, kind, operation, value] = fields;
        let kind = EventType::of(kind)?;
        let unknown = || format!("unknown operation {}", operation.brief());
        let operation = operation.name().ok_or_else(unknown)?;
        Ok(Self { line, process, kind, operation, key: None, value, has_value: true })
    }

    /// The key, if the event names one, and the value. With `is_paired`, an event without a `key`
    /// field has both in its value.
    pub(crate) fn key_and_value(
        &self,
        is_paired: bool,
    ) -> Result<(Option<&Datum<'a>>, &Datum<'a>), String> {
        match self.value.pair() {
            _ if self.key.is_some() || !is_paired => Ok((self.key, self.value)),
            Some([key, value]) => Ok((Some(key), value)),
            None if self.kind != EventType::Invoke && *self.value == Datum::Nil => {
                Ok((None, self.value))
            }
            None => Err(self.value.instead_of("a `key`, or `[key value]` as the value")),
        }
    }
}

impl<'a> Entry<'a> {
    pub(super) fn of(line: usize, Fields(entries): &'a Fields<'a>) -> Result<Self, String> {
        const FIELDS: [&str; 6] = ["process", "type", "f", "key", "value", HEADER];
        let (mut fields, mut repeated) = ([None; FIELDS.len()], None);
        for (name, value) in entries {
            if let Some(field) = FIELDS.iter().position(|&field| name.name() == Some(field))
                && fields[field].replace(value).is_some()
            {
                repeated = Some(FIELDS[field]);
            }
        }
        let [process, kind, operation, key, value, version] = fields;
        if let Some(version) = version.filter(|&version| *version != Datum::Integer(VERSION)) {
            let version = version.brief();
            return Err(format!("version {version} of the format is unknown: this is {VERSION}"));
        }
        let has_known_kind = kind.is_some_and(|kind| EventType::of(kind).is_ok());
        let signs = [process.is_some(), has_known_kind, operation.is_some()];
        if process.and_then(Datum::name) == Some("nemesis") {
            return Ok(Self::Nemesis);
        } else if signs.iter().filter(|&&sign| sign).count() < 2 {
            return Ok(Self::Other);
        }
        if let Some(field) = repeated {
            return Err(format!("the event has `{field}` twice"));
        }
        let need =
            |field: Option<_>, name| field.ok_or_else(|| format!("the event has no `{name}`"));
        let (process, kind, operation) =
            (need(process, "process")?, need(kind, "type")?, need(operation, "f")?);
        if process.name().is_none() && !matches!(process, Datum::Integer(_)) {
            return Err(format!("a process is an integer or a name, not {}", process.brief()));
        }
        let has_value = value.is_some();
        if !has_value && let Some((name, _)) = entries.iter().find(|(name, _)| means_value(name)) {
            return Err(format!("the event has {}, but the field is named `value`", name.brief()));
        }
        let value = value.unwrap_or(const { &Datum::Nil });
        let event = FileEvent::new(line, [process, kind, operation, value])?;
        Ok(Self::Event(FileEvent { key, has_value, ..event }))
    }
}

fn means_value(field: &Datum<'_>) -> bool {
    let name = field.name().unwrap_or_default();
    ["val", "vals", "value", "values"].iter().any(|it| it.eq_ignore_ascii_case(name))
}
