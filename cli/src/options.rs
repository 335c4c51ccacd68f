//! What the commands share that take both options of their own and cargo's.

use anyhow::Result;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::thread;

/// Moves a command's own options to the front, so that they may stand anywhere before `--`, and fences
/// off cargo's.
pub(crate) fn sort_words(command: &clap::Command, words: &[OsString]) -> Vec<OsString> {
    let (mut ours, mut cargos) = (Vec::new(), Vec::new());
    let mut words = words.iter().cloned().peekable();
    while let Some(word) = words.next_if(|word| word != "--") {
        let text = word.to_str().unwrap_or_default();
        let name = if text == "-j" { "--jobs" } else { text.split('=').next().unwrap_or(text) };
        let is_named = |it: &&clap::Arg| {
            it.get_long().is_some_and(|long| name.strip_prefix("--") == Some(long))
        };
        match command.get_arguments().find(is_named) {
            Some(own) if own.get_action().takes_values() && !text.contains('=') => {
                ours.extend([word].into_iter().chain(words.next()));
            }
            Some(_) => ours.push(word),
            None if text.starts_with("-j") || matches!(text, "-h" | "--help") => ours.push(word),
            None => cargos.push(word),
        }
    }
    ours.into_iter().chain(["--".into()]).chain(cargos).chain(words).collect()
}

pub(crate) fn cores() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// It takes all that the library does.
pub(crate) fn parse_seed(text: &str) -> Result<u64> {
    let digits = text.trim().replace('_', "").to_ascii_lowercase();
    Ok(match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16)?,
        None => digits.parse()?,
    })
}

#[test]
fn seeds_are_decimal_or_hexadecimal() {
    let seeds = ["1_000", " 0X2a ", "-1"].map(|text| parse_seed(text).ok());
    assert_eq!(seeds, [Some(1_000), Some(42), None]);
}
