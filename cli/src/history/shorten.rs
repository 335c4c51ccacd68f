//! Text from a file, made fit for a message.

/// At most `width` characters, keeping both ends, with nothing that a terminal would obey.
pub(super) fn shorten(text: &str, width: usize) -> String {
    let visible =
        text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    let length = text.chars().count();
    if length <= width {
        return visible.collect();
    }
    let (head, tail) = (width * 2 / 3, width - width * 2 / 3 - 1);
    visible.clone().take(head).chain(['…']).chain(visible.skip(length - tail)).collect()
}
