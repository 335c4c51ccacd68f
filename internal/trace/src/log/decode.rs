//! From events to a record, in bounded memory.

use super::codes::{self, Operands};
use super::events::{EventField, LogEvent, TYPES};
use super::framing::{Declaration, Log, RawEvent, SIZE_LIMIT, corrupt, number, too_large};
use crate::record::*;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

/// What any one event is taken to cost in memory, beside its texts: about the size of a step. It must
/// never grow, or a stored log that once opened would be refused.
const EVENT_COST: usize = 160;
/// Steps share their paths, but a rendering reads one for each. So what is longer counts for each use.
const ORDINARY_PATH: usize = 1024;

/// The record in a log. A log that is cut off after its header reads up to the cut.
pub fn read(bytes: &[u8]) -> Result<Record, String> {
    Log::parse(bytes)?.record()
}

impl Log<'_> {
    /// The record, without what this version does not know.
    pub fn record(&self) -> Result<Record, String> {
        let types: Vec<_> = self.types.iter().map(KnownType::new).collect();
        if self.events().nth(SIZE_LIMIT / EVENT_COST).is_some() {
            return Err(too_large());
        }
        let mut reader = LogReader::default();
        let title = "an unknown failure".to_owned();
        reader.record.problem = Problem::Other { title, message: String::new() };
        for raw in self.events() {
            let Some(known) = &types[raw.kind] else { continue };
            let event = reader.load(known, &raw)?;
            reader.add(event, &raw)?;
        }
        Ok(reader.record)
    }
}

/// Where this log keeps the fields of a type that we know. A missing field has no bytes.
struct KnownType {
    blank: fn() -> LogEvent,
    fields: Vec<Range<usize>>,
}

impl KnownType {
    fn new(declaration: &Declaration<'_>) -> Option<Self> {
        let &(_, blank) = TYPES.iter().find(|(name, _)| *name == declaration.name)?;
        let find = |name| declaration.fields.iter().find(|(declared, _)| *declared == name);
        let bytes = |name| find(name).map_or(0..0, |(_, bytes)| bytes.clone());
        Some(Self {
            blank,
            fields: blank().fields().iter().map(|(name, _)| bytes(*name)).collect(),
        })
    }
}

#[derive(Default)]
struct LogReader {
    record: Record,
    // Later events refer to these by number.
    texts: Vec<String>,
    lines: Vec<Arc<SourceLine>>,
    /// A text is copied for each use, so a small log could ask for any amount of memory.
    memory: usize,
    // These wait for the event that they belong to.
    operands: Operands,
    missed: Option<MissedStore>,
    spots: Vec<(u8, RecordedAccess)>,
}

impl LogReader {
    fn count_memory(&mut self, bytes: usize) -> Result<(), String> {
        self.memory += bytes;
        if self.memory > SIZE_LIMIT { Err(too_large()) } else { Ok(()) }
    }

    fn load(&mut self, known: &KnownType, raw: &RawEvent<'_>) -> Result<LogEvent, String> {
        let out_of_range = || corrupt(raw.offset, "a number is out of range");
        let undefined = |what| corrupt(raw.offset, &format!("{what} is not defined"));
        self.count_memory(EVENT_COST + raw.tail.len())?;
        let mut event = (known.blank)();
        for ((_, field), bytes) in event.fields().into_iter().zip(&known.fields) {
            let number = number(&raw.fields[bytes.clone()]).ok_or_else(out_of_range)?;
            match field {
                EventField::Number(value) | EventField::Optional(value) => {
                    value.set(number).ok_or_else(out_of_range)?;
                }
                _ if number == 0 => {}
                EventField::Text(text) => {
                    *text = nth(&self.texts, number).ok_or_else(|| undefined("a text"))?;
                    self.count_memory(text.len())?;
                }
                EventField::Line(line) => {
                    let found =
                        nth(&self.lines, number).ok_or_else(|| undefined("a source line"))?;
                    self.count_memory(found.file.len().saturating_sub(ORDINARY_PATH))?;
                    *line = Some(found);
                }
            }
        }
        Ok(event)
    }

    fn add(&mut self, event: LogEvent, raw: &RawEvent<'_>) -> Result<(), String> {
        let record = &mut self.record;
        let explanation = &mut record.explanation;
        match event {
            LogEvent::Text(_) => {
                let not_text = |_| corrupt(raw.offset, "a text is not UTF-8");
                self.texts.push(str::from_utf8(raw.tail).map_err(not_text)?.to_owned());
            }
            LogEvent::Source(line) => self.lines.push(Arc::new(line)),
            LogEvent::Test(name, root) => (record.test, record.root) = (name, root),
            LogEvent::Operands(operands) => self.operands = operands,
            LogEvent::Spot(role, mut access, action, ordering) => {
                let action = codes::join_action(action, ordering, take(&mut self.operands));
                access.action = action.unwrap_or_default();
                self.spots.push((role, access));
            }
            LogEvent::Problem(flat) => {
                record.problem = codes::join_problem(flat, &take(&mut self.spots));
            }
            LogEvent::Replay(replay) => record.replay = replay,
            LogEvent::Counts(counts) => record.counts = counts,
            LogEvent::Thread(thread) => record.threads.push(thread),
            LogEvent::Task(task) => record.waiting_tasks.push(task),
            LogEvent::Call(call, outcome, result) => {
                let outcome = codes::join_outcome(outcome, &result);
                record.calls.push(RecordedCall { outcome, ..call });
            }
            LogEvent::Explanation(begun) => *explanation = Some(begun),
            LogEvent::Ordered(call) => explanation.get_or_insert_default().order.push(call),
            LogEvent::Possible(result) => explanation.get_or_insert_default().possible.push(result),
            LogEvent::Core(call) => explanation.get_or_insert_default().core.push(call),
            LogEvent::Note(note) => record.notes.push(note),
            LogEvent::Excerpt(excerpt) => record.excerpts.push(excerpt),
            LogEvent::Frame(source, caller) => {
                check_frame(record, caller, raw)?;
                record.frames.push(StackFrame { source: source.unwrap_or_default(), caller });
            }
            LogEvent::Missed(missed) => self.missed = Some(missed),
            LogEvent::Step(step, action, ordering) => {
                check_frame(record, step.frame, raw)?;
                let missed = self.missed.take();
                let action = codes::join_action(action, ordering, take(&mut self.operands));
                record.steps.extend(action.map(|action| Step { action, missed, ..step }));
            }
            LogEvent::End() => {}
        }
        Ok(())
    }
}

/// A frame comes before its first use, so no stack can go round in a circle.
fn check_frame(
    record: &Record,
    frame: Option<FrameNumber>,
    raw: &RawEvent<'_>,
) -> Result<(), String> {
    match frame.is_none_or(|it| (it.0 as usize) < record.frames.len()) {
        true => Ok(()),
        false => Err(corrupt(raw.offset, "a frame is not defined")),
    }
}

/// The entry with this number, counting from 1.
fn nth<T: Clone>(table: &[T], number: u128) -> Option<T> {
    table.get(usize::try_from(number - 1).ok()?).cloned()
}
