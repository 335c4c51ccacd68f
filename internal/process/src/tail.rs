//! The end of what a process has printed.

use crate::pipe;
use std::io::Read;
use threadcheck_platform::process::write_raw;

const MARK: &[u8] = b"\0threadcheck: forget the output so far\0";
pub(crate) const BYTES_KEPT: usize = 4096;

/// Makes the parent forget what this process has printed so far.
pub fn mark_output() {
    write_raw(MARK);
}

pub(crate) struct OutputTail {
    bytes_kept: usize,
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Default for OutputTail {
    fn default() -> Self {
        Self::keeping(BYTES_KEPT)
    }
}

impl OutputTail {
    pub(crate) fn keeping(bytes_kept: usize) -> Self {
        Self { bytes_kept, bytes: Vec::new(), is_cut: false }
    }

    /// Reads once, and says whether there may be more.
    pub(crate) fn read_from(&mut self, source: &mut impl Read) -> bool {
        let is_open = pipe::read_some(source, &mut self.bytes);
        let excess = self.bytes.len().saturating_sub(self.bytes_kept);
        self.bytes.drain(..excess);
        self.is_cut |= excess > 0;
        is_open
    }

    /// What has been printed since the last mark.
    pub(crate) fn text(&self) -> String {
        let mark = self.bytes.windows(MARK.len()).rposition(|window| window == MARK);
        let start = mark.map_or(0, |mark| mark + MARK.len());
        let text = String::from_utf8_lossy(&self.bytes[start..]);
        let ellipsis = if mark.is_none() && self.is_cut { "…" } else { "" };
        format!("{ellipsis}{}", text.trim_start_matches('\n').trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_that_arrives_in_pieces_still_hides_earlier_output() {
        let mut tail = OutputTail::default();
        for mut piece in [b"earlier", MARK, b"bad \xff byte\n"].concat().chunks(5) {
            tail.read_from(&mut piece);
        }
        assert_eq!(tail.text(), "bad \u{fffd} byte");
    }
}
