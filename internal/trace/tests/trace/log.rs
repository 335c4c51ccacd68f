//! The event log: round trips, other versions, cuts and corruption.

use crate::arbitrary::{self, for_all};
use crate::failures::*;
use proptest::prelude::*;
use threadcheck_trace::log::{self, Log};
use threadcheck_trace::*;

/// A type of event, written by hand from the documentation: name, has a tail, fields and widths.
type Declaration<'a> = (&'a str, bool, &'a [(&'a str, u8)]);

const TEXT: Declaration<'_> = ("text", true, &[("length", 4)]);

fn header(types: &[Declaration<'_>]) -> Vec<u8> {
    let name = |name: &str| [&[name.len() as u8], name.as_bytes()].concat();
    let mut bytes = [b"TCLOG\r\n\x1a".as_slice(), &[1, types.len() as u8]].concat();
    for (type_name, has_tail, fields) in types {
        let size: u8 = fields.iter().map(|field| field.1).sum();
        bytes.extend(name(type_name));
        bytes.extend([u8::from(*has_tail), size, 0, fields.len() as u8]);
        fields
            .iter()
            .for_each(|&(field, width)| bytes.extend([name(field), vec![0, width]].concat()));
    }
    bytes
}

/// An event of the first type, which must be `TEXT`.
fn text(text: &str) -> Vec<u8> {
    [&[0], &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat()
}

#[test]
fn reading_what_was_written_gives_it_back() {
    for_all(200, arbitrary::record(), |record| {
        assert_eq!(log::read(&log::write(&record)), Ok(record))
    });
}

#[test]
fn the_sample_of_version_1_still_reads() {
    let expected = Record { problem: data_race().problem, ..lost_update(HEAP, 3) };
    assert_eq!(log::read(include_bytes!("version-1.tclog")), Ok(expected));
}

#[test]
fn a_step_takes_few_bytes() {
    let record = lost_update(HEAP, 1_000);
    assert!(log::write(&record).len() < 16 * record.steps.len());
}

#[test]
fn a_newer_writers_log_reads_and_survives_being_written_again() {
    let types = [
        TEXT,
        ("picture", true, &[("length", 1), ("format", 20)]),
        ("test", false, &[("name", 2), ("root", 1), ("host", 3)]),
        ("problem", false, &[("kind", 1)]),
        ("step", false, &[("action", 1)]),
        ("end", false, &[]),
    ];
    let picture = [&[1, 2][..], &[0xff; 22]].concat();
    let rest = vec![
        2, 1, 0, 0, 9, 9, 9, /* problem */ 3, 2, /* steps */ 4, 200, 4, 16,
        /* end */ 5,
    ];
    let bytes = [header(&types), text("queue"), text("starvation"), picture, rest].concat();

    let log = Log::parse(&bytes).unwrap();
    let expected = Record {
        test: "queue".into(),
        problem: Problem::Other { title: "starvation".into(), message: String::new() },
        steps: vec![Step { action: StepKind::Yield, ..Step::default() }],
        ..Record::default()
    };
    assert_eq!(log.record(), Ok(expected));
    assert!(log.is_whole());
}

#[test]
fn a_log_reads_up_to_any_cut() {
    let record = Record { steps: stale_load().steps, ..lost_update(HEAP, 0) };
    let bytes = log::write(&record);
    let mut most_steps = None;
    for cut in 1..bytes.len() {
        match Log::parse(&bytes[..cut]) {
            Err(error) => {
                assert_eq!((&*error, most_steps), ("the log is cut off inside its header", None))
            }
            Ok(log) => {
                let part = log.record().unwrap();
                assert!(!log.is_whole());
                assert!(
                    record.steps.starts_with(&part.steps) && record.calls.starts_with(&part.calls)
                );
                most_steps = Some(part.steps.len());
            }
        }
    }
    assert_eq!(most_steps, Some(record.steps.len()));
}

#[test]
fn corruption_is_named() {
    let types = [
        TEXT,
        ("test", false, &[("name", 1)]),
        ("thread", false, &[("id", 5)]),
        ("end", false, &[]),
        ("frame", false, &[("caller", 1)]),
    ];
    let with = |events: &[u8]| [header(&types), events.to_vec()].concat();
    let at = header(&types).len();
    for (bytes, message) in [
        (Vec::new(), "not a threadcheck event log".to_owned()),
        (b"TCLOG\n\x1a\x01\0".to_vec(), "not a threadcheck event log".into()),
        (b"TCLOG\r\n\x1a\x02\0".to_vec(), "the log has version 2".into()),
        (b"TCLOG\r\n\x1a\x01\x01\x01a\0\x07\0\0".to_vec(), "byte 10: a type's size".into()),
        (with(&[9]), format!("byte {at}: an event's type is not declared")),
        (with(&[1, 1]), format!("byte {at}: a text is not defined")),
        (with(&[2, 0, 0, 0, 0, 1]), format!("byte {at}: a number is out of range")),
        (with(&[0, 1, 0, 0, 0, 0xff]), format!("byte {at}: a text is not UTF-8")),
        (with(&[0, 0xff, 0xff, 0xff, 0xff]), format!("byte {at}: an event is longer than any log")),
        (with(&[4, 1]), format!("byte {at}: a frame is not defined")),
        (with(&[3, 3]), format!("byte {}: there are bytes after the end", at + 1)),
    ] {
        let error = log::read(&bytes).unwrap_err();
        assert!(error.contains(&message), "{error}");
    }
}

#[test]
fn a_small_log_cannot_ask_for_unbounded_memory() {
    let types = [TEXT, ("test", false, &[("name", 1)]), ("step", false, &[])];
    let one_text_often = [header(&types), text(&"x".repeat(1 << 20)), [1, 1].repeat(100_000)];
    assert_eq!(log::read(&one_text_often.concat()), Err("the log holds more than 256 MiB".into()));
    let empty_steps = [header(&types), vec![2; 2_500_000]];
    assert_eq!(log::read(&empty_steps.concat()), Err("the log holds more than 256 MiB".into()));
}

#[test]
fn the_most_events_that_a_release_has_read_still_open() {
    let types = [("operands", false, &[][..]), ("end", false, &[])];
    let log = [header(&types), vec![0; 1_677_720], vec![1]].concat();
    assert_eq!(log::read(&log).map(|record| record.notes), Ok(Vec::new()));
}

/// Whatever still reads is a record like any other: it renders, and makes the round trip.
#[test]
fn damaged_logs_give_a_record_or_an_error() {
    let records =
        [lost_update(HEAP, 4), use_after_free(HEAP), data_race(), stale_load(), deadlock()];
    let logs = records.map(|record| log::write(&record));
    let byte = prop_oneof![0..20u8, any::<u8>()];
    let edits = proptest::collection::vec((0..8, any::<prop::sample::Index>(), byte), 1..4);
    let read = std::cell::Cell::new(0);
    for_all(3_000, (0..logs.len(), edits), |(log, edits)| {
        let mut bytes = logs[log].clone();
        for (edit, at, byte) in edits {
            // Counted from the end, and twice as often in the last quarter, where the steps are.
            let at = bytes.len()
                - 1
                - at.index(if edit % 2 == 0 { bytes.len() } else { bytes.len() / 4 });
            match edit {
                0 => bytes.insert(at, byte),
                1 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        if let Ok(record) = log::read(&bytes) {
            assert!(record.report(Colour::Never).starts_with("threadcheck:"));
            assert_eq!(log::read(&log::write(&record)), Ok(record));
            read.set(read.get() + 1);
        }
    });
    assert!((100..2_900).contains(&read.get()), "{} logs were read", read.get());
}
