//! A file as text, however it was saved.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const LONGEST_LINE: usize = 64 << 20;
/// This also keeps the numbers of lines, events and values within 31 bits.
const LARGEST_FILE: usize = (2 << 30) - 1;
const TOO_LARGE: &str = "the file is larger than the limit of 2 GiB";
const GZIP: &[u8] = &[0x1f, 0x8b];

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq, serde::Serialize)]
pub(crate) struct BadInput {
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
}

impl BadInput {
    pub(crate) fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }
}

/// `-` is standard input.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, BadInput> {
    if path == Path::new("-") {
        return read_within_limits(std::io::stdin().lock());
    }
    let file = File::open(path).map_err(|it| BadInput::whole(format!("cannot open it: {it}")))?;
    if file.metadata().is_ok_and(|it| it.len() > LARGEST_FILE as u64) {
        return Err(BadInput::whole(TOO_LARGE));
    }
    read_within_limits(BufReader::with_capacity(1 << 16, file))
}

fn read_within_limits(mut source: impl BufRead) -> Result<Vec<u8>, BadInput> {
    let mut bytes = Vec::new();
    for line in 1.. {
        let mut limited = source.by_ref().take(LONGEST_LINE as u64 + 1);
        let length = (limited.read_until(b'\n', &mut bytes))
            .map_err(|error| BadInput::whole(format!("cannot read it: {error}")))?;
        if length == 0 {
            break;
        } else if bytes.starts_with(GZIP) {
            return Err(BadInput::whole("the file is compressed: unpack it first"));
        } else if length > LONGEST_LINE {
            return Err(BadInput::at(line, "the line is longer than the limit of 64 MiB"));
        } else if bytes.len() > LARGEST_FILE {
            return Err(BadInput::whole(TOO_LARGE));
        }
    }
    Ok(bytes)
}

pub(crate) struct FileText<'a> {
    text: Cow<'a, str>,
    /// Whether bytes that were no text have been replaced.
    is_lossy: bool,
}

impl<'a> FileText<'a> {
    /// The bytes are UTF-8, or what their byte-order mark says.
    pub(crate) fn decode(bytes: &'a [u8]) -> Self {
        let (mut text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\r') && !text.trim_end().contains('\n') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        Self { text, is_lossy }
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    /// Other log lines may hold any bytes, but in an event two damaged values could read as equal.
    pub(super) fn check_intact(&self, event: &str) -> Result<(), String> {
        if self.is_lossy && event.contains(char::REPLACEMENT_CHARACTER) {
            return Err("the event is not valid UTF-8".into());
        }
        Ok(())
    }
}

/// White space, and the byte-order mark that begins a file, or each of several joined files.
pub(super) fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}
