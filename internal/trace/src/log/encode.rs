//! From a record to bytes. What matters most comes first, in case the log is cut off.

use super::codes::{self, Operands};
use super::events::{EventField, LogEvent, TYPES};
use super::framing::{MAGIC, VERSION};
use crate::{Record, SourceLine, StepKind};
use std::collections::HashMap;
use std::sync::Arc;

/// The log of a record.
pub fn write(record: &Record) -> Vec<u8> {
    let mut log = LogWriter::new();
    log.emit(LogEvent::Test(record.test.clone(), record.root.clone()));
    let (problem, spots) = codes::split_problem(&record.problem);
    for (role, access) in spots {
        let (action, ordering) = log.emit_operands(&access.action);
        log.emit(LogEvent::Spot(role, access, action, ordering));
    }
    log.emit(LogEvent::Problem(problem));
    log.emit(LogEvent::Replay(record.replay.clone()));
    log.emit(LogEvent::Counts(record.counts.clone()));
    log.emit_all(&record.threads, LogEvent::Thread);
    log.emit_all(&record.waiting_tasks, LogEvent::Task);
    for call in &record.calls {
        let (outcome, result) = codes::split_outcome(&call.outcome);
        log.emit(LogEvent::Call(call.clone(), outcome, result.to_owned()));
    }
    if let Some(explanation) = &record.explanation {
        log.emit(LogEvent::Explanation(explanation.clone()));
        log.emit_all(&explanation.possible, LogEvent::Possible);
        log.emit_all(&explanation.order, LogEvent::Ordered);
        log.emit_all(&explanation.core, LogEvent::Core);
    }
    log.emit_all(&record.notes, LogEvent::Note);
    log.emit_all(&record.excerpts, LogEvent::Excerpt);
    for frame in &record.frames {
        log.emit(LogEvent::Frame(Some(Arc::clone(&frame.source)), frame.caller));
    }
    for step in &record.steps {
        log.emit_all(step.missed.as_slice(), LogEvent::Missed);
        let (action, ordering) = log.emit_operands(&step.action);
        log.emit(LogEvent::Step(step.clone(), action, ordering));
    }
    log.emit(LogEvent::End());
    log.finish()
}

struct LogWriter {
    /// The type, the numbers and the tail of each event, kept until the widths are known.
    events: Vec<(usize, Vec<u128>, Vec<u8>)>,
    /// By type and field, the bytes that the largest number so far needs.
    widths: Vec<Vec<u8>>,
    texts: HashMap<String, u128>,
    lines: HashMap<SourceLine, u128>,
    /// The same by address, which is far quicker. The record keeps them all alive.
    lines_by_address: HashMap<*const SourceLine, u128>,
}

impl LogWriter {
    fn new() -> Self {
        let widths = TYPES.iter().map(|(_, blank)| vec![0; blank().fields().len()]).collect();
        let (events, texts, lines, lines_by_address) = Default::default();
        Self { events, widths, texts, lines, lines_by_address }
    }

    fn emit(&mut self, event: LogEvent) {
        self.emit_with_tail(event, &[]);
    }

    fn emit_all<T: Clone>(&mut self, items: &[T], event: fn(T) -> LogEvent) {
        items.iter().for_each(|item| self.emit(event(item.clone())));
    }

    fn emit_with_tail(&mut self, mut event: LogEvent, tail: &[u8]) {
        let kind = TYPES.iter().position(|&(name, _)| name == event.name()).expect("it is listed");
        let numbers: Vec<_> = event.fields().into_iter().map(|(_, it)| self.number(it)).collect();
        for (width, number) in self.widths[kind].iter_mut().zip(&numbers) {
            *width = (*width).max((128 - number.leading_zeros()).div_ceil(8) as u8);
        }
        self.events.push((kind, numbers, tail.to_vec()));
    }

    /// Writes the operands, if there are any, and gives the codes of the action and its ordering.
    fn emit_operands(&mut self, action: &StepKind) -> (u8, u8) {
        let (code, ordering, operands) = codes::split_action(action);
        if operands != Operands::default() {
            self.emit(LogEvent::Operands(operands));
        }
        (code, ordering)
    }

    /// The number that stands for a field. A text or a source line is written on its first use.
    fn number(&mut self, field: EventField<'_>) -> u128 {
        match field {
            EventField::Number(value) | EventField::Optional(value) => value.code(),
            EventField::Text(text) if text.is_empty() => 0,
            EventField::Text(text) => self.texts.get(text).copied().unwrap_or_else(|| {
                self.emit_with_tail(LogEvent::Text(text.len() as u64), text.as_bytes());
                self.texts.insert(text.clone(), self.texts.len() as u128 + 1);
                self.texts.len() as u128
            }),
            EventField::Line(None) => 0,
            EventField::Line(Some(line)) => match self.lines_by_address.get(&Arc::as_ptr(line)) {
                Some(&number) => number,
                None => self.add_line(line),
            },
        }
    }

    fn add_line(&mut self, line: &Arc<SourceLine>) -> u128 {
        let number = self.lines.get(line).copied().unwrap_or_else(|| {
            self.emit(LogEvent::Source(SourceLine::clone(line)));
            self.lines.insert(SourceLine::clone(line), self.lines.len() as u128 + 1);
            self.lines.len() as u128
        });
        *self.lines_by_address.entry(Arc::as_ptr(line)).or_insert(number)
    }

    fn finish(self) -> Vec<u8> {
        let counted = |name: &str| [&[name.len() as u8], name.as_bytes()].concat();
        let mut bytes = [&MAGIC[..], &[VERSION, TYPES.len() as u8]].concat();
        for ((name, blank), widths) in TYPES.iter().zip(&self.widths) {
            bytes.extend(counted(name));
            bytes.push(matches!(blank(), LogEvent::Text(_)).into());
            bytes.extend(widths.iter().map(|&width| u16::from(width)).sum::<u16>().to_le_bytes());
            bytes.push(widths.len() as u8);
            for ((name, field), &width) in blank().fields().iter().zip(widths) {
                bytes.extend(counted(name));
                bytes.extend([field.meaning(), width]);
            }
        }
        for (kind, numbers, tail) in &self.events {
            bytes.push(*kind as u8);
            for (&width, number) in self.widths[*kind].iter().zip(numbers) {
                bytes.extend_from_slice(&number.to_le_bytes()[..width.into()]);
            }
            bytes.extend_from_slice(tail);
        }
        bytes
    }
}
