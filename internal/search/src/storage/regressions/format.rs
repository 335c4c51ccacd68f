//! The text of a regression file.
//!
//! Each line stands by itself, so that damage to one, such as a merge conflict, loses no other.

use crate::report::Failure;
use std::fmt::Write;
use std::rc::Rc;
use threadcheck_trace::{Phase, harmless};

const VERSION: u32 = 1;
const MAX_CALLS_SHOWN: usize = 20;
const MAX_CALL_WIDTH: usize = 90;
/// It is read again for each token below it.
const LONGEST_SIZES: usize = 1000;

/// What a file holds. Lines count from 1.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Contents {
    pub(super) entries: Vec<Entry>,
    pub(super) complaints: Vec<(usize, &'static str)>,
    pub(super) first_crlf: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) line: usize,
    /// The settings that limited the scenario's size when it was found.
    pub(super) sizes: Rc<str>,
    pub(super) token: String,
}

/// Holds nothing that varies between two finds of the same failure, so that such files merge.
pub(super) fn write(Failure { kind, record, .. }: &Failure, sizes: &str) -> String {
    let mut text = String::from(
        "# threadcheck found this failure, and now tries it first. Commit this file.\n",
    );
    _ = writeln!(text, "# {kind:?}");
    for call in record.calls.iter().take(MAX_CALLS_SHOWN) {
        let shown: String =
            call.text.replace(char::is_control, " ").chars().take(MAX_CALL_WIDTH).collect();
        let shown = harmless(&shown);
        _ = match call.phase {
            Phase::Setup | Phase::Prefix => writeln!(text, "#   first: {shown}"),
            Phase::Parallel => writeln!(text, "#   thread {}: {shown}", call.thread.0 + 1),
            Phase::Postfix | Phase::Teardown => writeln!(text, "#   then: {shown}"),
        };
    }
    text + &format!("version {VERSION}\nsizes {sizes}\ntoken {}\n", record.replay.token)
}

pub(super) fn read(text: &str) -> Contents {
    let mut contents = Contents::default();
    let mut sizes = Rc::from("");
    for (line, number) in text.trim_start_matches('\u{feff}').split('\n').zip(1..) {
        if line.ends_with('\r') {
            contents.first_crlf.get_or_insert(number);
        }
        let mut words = line.split_whitespace();
        let (key, value) = (words.next().unwrap_or("#"), words.collect::<Vec<_>>().join(" "));
        let mut complain = |complaint| contents.complaints.push((number, complaint));
        match key {
            _ if key.starts_with('#') => {}
            "version" => match value.parse() {
                Ok(VERSION) => {}
                Ok(newer) if newer > VERSION => {
                    complain(
                        "this file is from a newer version of threadcheck, so the rest of it is skipped",
                    );
                    return contents;
                }
                _ => complain("the version is not a known one"),
            },
            "sizes" if value.len() > LONGEST_SIZES => {
                complain("this line is longer than the limit of 1,000 bytes");
            }
            "sizes" => sizes = value.into(),
            "token" => contents.entries.push(Entry {
                line: number,
                sizes: Rc::clone(&sizes),
                token: value,
            }),
            _ if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"]
                .iter()
                .any(|marker| key.starts_with(marker)) =>
            {
                complain("this is a merge conflict marker; the entries on both sides still run");
            }
            _ => complain("this line is not `version`, `sizes`, `token` or a comment"),
        }
    }
    if contents.entries.is_empty() && contents.complaints.is_empty() {
        contents.complaints.push((1, "this file has no `token` line"));
    }
    contents
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::Token;
    use rand::{RngExt, SeedableRng};
    use threadcheck_runtime::Rng;

    const VERSION_1: &str = include_str!("samples/version-1.txt");

    fn tokens(text: &str) -> Vec<String> {
        read(text).entries.into_iter().map(|entry| entry.token).collect()
    }

    #[test]
    fn version_1_reads_however_it_was_saved() {
        let expected = tokens(VERSION_1);
        assert!(expected[0].parse::<Token>().is_ok());
        let spaced = VERSION_1.replace(' ', " \t").replace('\n', " \n\n  ");
        for text in [
            VERSION_1.replace('\n', "\r\n"),
            format!("\u{feff}{VERSION_1}"),
            spaced,
            VERSION_1.trim().into(),
        ] {
            assert_eq!(
                (tokens(&text), read(&text).complaints),
                (expected.clone(), vec![]),
                "{text}"
            );
        }
    }

    #[test]
    fn a_newer_version_is_not_guessed_at() {
        let contents = read(&VERSION_1.replace("version 1", "version 2"));
        assert!(contents.entries.is_empty() && contents.complaints[0].1.contains("newer version"));
    }

    fn damage(bytes: &mut Vec<u8>, dice: &mut Rng) {
        for _ in 0..dice.random_range(1..4) {
            let at = dice.random_range(0..bytes.len());
            match dice.random_range(0..6) {
                0 => bytes.insert(at, dice.random()),
                1 => _ = bytes.remove(at),
                2 => bytes[at] = dice.random(),
                3 => _ = bytes.splice(at..at, [0xff; 9]),
                _ => bytes[at] = dice.random_range(0..12),
            }
        }
    }

    #[test]
    fn damage_to_a_file_is_reported_and_spares_the_entry_before_it() {
        let (dice, intact) = (&mut Rng::seed_from_u64(1), read(VERSION_1));
        for _ in 0..5_000 {
            let mut bytes = VERSION_1.as_bytes().to_vec();
            damage(&mut bytes, dice);
            let damaged = String::from_utf8_lossy(&bytes);
            let alone = read(&damaged);
            assert!(!alone.entries.is_empty() || !alone.complaints.is_empty(), "{damaged}");
            alone.entries.iter().for_each(|entry| _ = entry.token.parse::<Token>());
            assert_eq!(read(&format!("{VERSION_1}{damaged}")).entries[0], intact.entries[0]);
        }
    }
}
