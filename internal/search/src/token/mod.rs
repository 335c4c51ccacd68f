//! Tokens: a failure's portable name, as one word.
//!
//! A token is `tc2.CASE.SEED`, then `.SCHEDULE` if it has one, and then `.RECORDING` if it is from a
//! fresh process. The seed is hexadecimal, and the other
//! parts are lists of numbers. It spells the case out, so it does not depend on how cases are
//! generated. Version 1 differs in the first number of its schedule, and has a weaker checksum.

pub(crate) mod numbers;
mod recording;
pub(crate) mod schedule;

pub use numbers::Numbers;
pub(crate) use recording::Recording;

use crate::case::{Case, Origin};
use crate::hash;
use crate::settings::Method;
use crate::test_harness::test_name;
use std::fmt;
use std::str::FromStr;
use threadcheck_runtime::Schedule;

const VERSION: &str = "tc2";
const VERSION_1: &str = "tc1";
const MAX_LENGTH: usize = 4 << 20;
/// A longer schedule might not fit, and is left out.
const MAX_DECISIONS: usize = 100_000;
const METHODS: [Method; 4] = [Method::Scheduled, Method::Stress, Method::Exhaustive, Method::Loom];

/// A case as a token has it.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredCase {
    /// See [`Case::numbers`]. They may be damaged.
    pub numbers: Vec<u64>,
    /// See [`Description::checksum`](crate::Description::checksum).
    pub checksum: u64,
    /// Whether the checksum is of the first version's kind.
    pub is_version_1: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Token {
    /// A hash of the function that built the test, and one of the test's name. The second is 0 if the
    /// test ran on a thread that does not bear its name.
    owner: [u64; 2],
    pub case: StoredCase,
    pub method: Method,
    pub seed: u64,
    pub schedule: Option<Schedule>,
    pub recording: Option<Recording>,
}

fn owner(origin: Origin) -> [u64; 2] {
    let hash = |text: &str| hash::shorten(hash::of_texts([text]));
    [hash(origin.place), test_name().map_or(0, |name| hash(&name))]
}

impl Token {
    /// A token with a seed of 0 and no schedule.
    pub(crate) fn new(origin: Origin, case: &Case, checksum: u64, method: Method) -> Self {
        let case = StoredCase { numbers: case.numbers.clone(), checksum, is_version_1: false };
        Self { owner: owner(origin), case, method, seed: 0, schedule: None, recording: None }
    }

    /// Writes the text up to the seed.
    pub(crate) fn write_stem(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let head = [self.owner[0], self.owner[1], self.case.checksum, self.method as u64];
        write!(out, "{VERSION}.")?;
        numbers::write(head.iter().chain(&self.case.numbers).copied(), out)?;
        out.write_char('.')
    }

    /// Whether this came from the test that is running on this thread.
    pub(crate) fn is_from(&self, origin: Origin) -> bool {
        let ([place, name], [our_place, our_name]) = (self.owner, owner(origin));
        place == our_place && (name == our_name || name == 0 || our_name == 0)
    }

    fn read(is_version_1: bool, parts: &[&str]) -> Option<Self> {
        let (case, seed) =
            (numbers::read(parts.first()?)?, u64::from_str_radix(parts.get(1)?, 16).ok()?);
        let (&[place, name, checksum, method], numbers) = case.split_first_chunk()?;
        let schedule = match parts[2..] {
            [] => None,
            [text] if is_version_1 => Some(schedule::read_version_1(&numbers::read(text)?, seed)?),
            [text] | [text, _] if !is_version_1 => Some(schedule::read(&numbers::read(text)?)?),
            _ => return None,
        };
        let recording = match parts.get(3) {
            Some(text) => Some(Recording::read(&numbers::read(text)?)?),
            None => None,
        };
        let case = StoredCase { numbers: numbers.to_vec(), checksum, is_version_1 };
        let method = *METHODS.get(usize::try_from(method).ok()?)?;
        Some(Self { owner: [place, name], case, method, seed, schedule, recording })
    }
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_stem(formatter)?;
        write!(formatter, "{:x}", self.seed)?;
        let Some(schedule) =
            self.schedule.as_ref().filter(|it| it.decisions.len() <= MAX_DECISIONS)
        else {
            return Ok(());
        };
        formatter.write_str(".")?;
        numbers::write(schedule::numbers(schedule), formatter)?;
        let Some(recording) = &self.recording else { return Ok(()) };
        formatter.write_str(".")?;
        numbers::write(recording.numbers(), formatter)
    }
}

impl FromStr for Token {
    type Err = String;

    /// Ignores quotes around the token, and the spaces and line breaks that pasting adds.
    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("the token is longer than {MAX_LENGTH} bytes"));
        }
        let text: String = text.split_whitespace().collect();
        let parts = Vec::from_iter(text.trim_matches(['"', '\'', '\u{feff}']).splitn(6, '.'));
        match parts[0] {
            version @ (VERSION | VERSION_1) => Self::read(version == VERSION_1, &parts[1..])
                .ok_or_else(|| "the token is damaged or cut short".to_owned()),
            other if other.strip_prefix("tc").is_some_and(|it| it.parse::<u32>().is_ok()) => {
                Err("the token is from a newer version of threadcheck".to_owned())
            }
            _ => Err(format!("this is not a token: one starts with `{VERSION}.`")),
        }
    }
}
