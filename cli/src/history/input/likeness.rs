//! Whether text that was not read as an event looks like one. To skip it could change the verdict.
//!
//! This goes by words and not by syntax, so it also sees an event behind a prefix, inside another
//! value or a string, cut off, or in a notation that we do not read.

/// A run of letters and digits, with the text on each side of it.
#[derive(Clone, Copy, Default)]
struct Word<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

impl Word<'_> {
    fn is(&self, names: &[&str]) -> bool {
        names.iter().any(|name| name.eq_ignore_ascii_case(self.text))
    }

    fn is_keyword(&self) -> bool {
        self.before.ends_with(':')
    }

    /// As in `:name`, `"name":` and `name=`.
    fn is_field(&self, name: &str) -> bool {
        let unquoted = || self.after.trim_start_matches(['"', '\'', '\\', ' ']);
        self.is(&[name]) && (self.is_keyword() || unquoted().starts_with([':', '=']))
    }

    fn is_number(&self) -> bool {
        !self.text.is_empty() && self.text.bytes().all(|byte| byte.is_ascii_digit())
    }
}

/// Each word of the text, with the one before it.
fn neighbours(text: &str) -> impl Iterator<Item = (Word<'_>, Word<'_>)> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let (mut end, mut previous) = (0, Word::default());
    std::iter::from_fn(move || {
        let start = end + text.as_bytes()[end..].iter().position(is_in_word)?;
        end = start + text.as_bytes()[start..].iter().take_while(|&it| is_in_word(it)).count();
        let word = Word { before: &text[..start], text: &text[start..end], after: &text[end..] };
        Some((std::mem::replace(&mut previous, word), word))
    })
}

/// Whether it has something like `3 :invoke :read`.
pub(super) fn has_log_event(text: &str) -> bool {
    neighbours(text).any(|(process, kind)| {
        let is_in_columns = || kind.is_keyword() && kind.after.trim_start().starts_with(':');
        if kind.is(&["invoke"]) {
            process.is_number() || is_in_columns() && !process.is(&["nemesis", "type"])
        } else {
            kind.is(&["ok", "fail", "info"]) && process.is_number() && is_in_columns()
        }
    })
}

/// Whether it has the fields of a client's event, or enough of them.
pub(super) fn has_event_fields(text: &str) -> bool {
    let [mut client, mut nemesis, mut operation, mut value] = [false; 4];
    let [mut call, mut result, mut info] = [false; 3];
    for (name, word) in neighbours(text) {
        if name.is_field("process") {
            *(if word.is(&["nemesis"]) { &mut nemesis } else { &mut client }) = true;
        } else if name.is_field("type") {
            call |= word.is(&["invoke"]);
            result |= word.is(&["ok", "fail"]);
            info |= word.is(&["info"]);
        }
        operation |= word.is_field("f");
        value |= word.is_field("value");
    }
    let signs = [client, result || info, operation].into_iter().filter(|&sign| sign).count();
    let is_data = text.trim_start().starts_with(['{', ':', '"']);
    let is_cut = || text.matches('{').count() > text.matches('}').count();
    (client || !nemesis)
        && (call || signs >= 2 || is_data && (result || client && value) || signs == 1 && is_cut())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_log_lines_look_like_no_event() {
        for line in [
            "GET /health 200 ok in 3 ms",
            "process 3 failed: type mismatch in f",
            "level=info process=nginx value=3",
            r#"{"level": "warn", "type": "info", "message": "slow"}"#,
            r#"{"process": "nginx", "type": "log"}"#,
            "INFO  jepsen.util - :nemesis :invoke :start nil",
            "[n1] {:process :nemesis, :type :info, :f :start}",
            "{:valid? true, :ok-count 3, :fail-count 0}",
        ] {
            assert!(!has_log_event(line) && !has_event_fields(line), "{line}");
        }
    }
}
