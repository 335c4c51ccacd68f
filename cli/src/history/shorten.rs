//! Text from a file, made fit for a message.

use threadcheck_trace::harmless;

/// At most `width` characters, keeping both ends, with nothing that a terminal would obey.
pub(super) fn shorten(text: &str, width: usize) -> String {
    let cut = |text: &str| {
        if text.chars().nth(width).is_none() {
            return text.to_owned();
        }
        let (head, tail) = (width * 2 / 3, width - width * 2 / 3 - 1);
        let tail = text.char_indices().rev().take(tail).last().map_or("", |(at, _)| &text[at..]);
        text.chars().take(head).chain(['…']).chain(tail.chars()).collect()
    };
    // Escapes make it longer again.
    cut(&harmless(&cut(text)))
}
