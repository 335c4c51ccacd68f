//! Seeded fuzzing of the parsers. `HISTORY_SEEDS` sets how long it goes on.

use super::value::Collector;
use super::{BadInput, Datum, FileText, Shape, edn, read_events};
use fastrand::Rng;

const SAMPLES: [&str; 4] = [
    include_str!("../../../tests/history/samples/stale-read.log"),
    include_str!("../../../tests/history/samples/stale-read.edn"),
    include_str!("../../../tests/history/samples/stale-read-vector.edn"),
    include_str!("../../../tests/history/samples/stale-read-v1.jsonl"),
];

const PIECES: [&str; 24] = [
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "\\",
    "\\u",
    "#",
    "#_",
    "#{",
    "##",
    ":",
    ";",
    "\n",
    "\r",
    "é",
    "\u{feff}",
    "\u{a0}",
    "\0",
    "1e999",
    "99999999999999999999",
    "jepsen.util",
];

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("HISTORY_SEEDS").map_or(4000, |seeds| seeds.parse().unwrap())
}

fn events(bytes: &[u8]) -> Result<Vec<String>, BadInput> {
    let mut events = Vec::new();
    read_events(&FileText::decode(bytes), &mut |event| {
        events.push(format!(
            "{} {:?} {} {}",
            event.process, event.kind, event.operation, event.value
        ));
        Ok(())
    })?;
    Ok(events)
}

#[test]
fn damage_gives_events_or_an_error_with_a_line() {
    let mut outcomes = [0, 0];
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = SAMPLES[rng.usize(..SAMPLES.len())].as_bytes().to_vec();
        for _ in 0..rng.usize(1..6) {
            let start = rng.usize(..=bytes.len());
            let end = (start + rng.usize(..8)).min(bytes.len());
            let replacement = match rng.u8(..8) {
                0 => vec![rng.u8(..)],
                1 => Vec::new(),
                2 => bytes[rng.usize(..=start)..start].to_vec(),
                _ => {
                    PIECES[rng.usize(..PIECES.len())].repeat([1, 1, 2, 300][rng.usize(..4)]).into()
                }
            };
            bytes.splice(start..if rng.u8(..20) == 0 { bytes.len() } else { end }, replacement);
        }
        let outcome = events(&bytes);
        outcomes[usize::from(outcome.is_ok())] += 1;
        if let Err(error) = outcome {
            let lines = bytes.split(|byte| b"\r\n".contains(byte)).count();
            assert!(
                error.line.is_some_and(|line| (1..=lines).contains(&line)),
                "{seed}: {error:?}"
            );
        }
    }
    assert!(outcomes.iter().all(|&count| count > seeds().end / 20), "{outcomes:?}");
}

#[test]
fn a_cut_file_never_gives_another_event() {
    for sample in SAMPLES {
        let whole = events(sample.as_bytes()).unwrap();
        assert_eq!(whole.len(), 12);
        for length in 0..sample.len() {
            if let Ok(part) = events(&sample.as_bytes()[..length]) {
                // The value after `:info` is not used, and a cut keyword is still a keyword.
                let differs = |(a, b): (&String, &String)| a != b && !a.contains("Info");
                assert!(!part.iter().zip(&whole).any(differs), "{}", &sample[..length]);
            }
        }
    }
}

fn random_value(rng: &mut Rng, depth: usize) -> Datum<'static> {
    let collection = |rng: &mut Rng, shape| {
        let mut collector = Collector::new(shape);
        for _ in 0..rng.usize(..4) {
            let item = random_value(rng, depth + 1);
            match shape {
                Shape::Map => collector.push_entry(&item, &random_value(rng, depth + 1)),
                _ => collector.push(item),
            }
        }
        collector.finish()
    };
    match rng.u8(..if depth < 4 { 8 } else { 5 }) {
        0 => Datum::Nil,
        1 => Datum::Bool(rng.bool()),
        2 => Datum::Integer(rng.i64(..)),
        3 => Datum::Keyword("a.b/c?"),
        4 => Datum::String((0..3).map(|_| PIECES[rng.usize(..18)]).collect()),
        5 => collection(rng, Shape::List),
        6 => collection(rng, Shape::Set),
        _ => collection(rng, Shape::Map),
    }
}

#[test]
fn a_printed_value_reads_back() {
    for seed in seeds() {
        let printed = random_value(&mut Rng::with_seed(seed), 0).to_string();
        assert_eq!(edn::parse_whole(&printed).unwrap().to_string(), printed);
    }
}
