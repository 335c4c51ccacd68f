//! What the source calls the thing that a step acts on.
//!
//! The debug information gives a column. For a call that is the method's name or the start of the
//! expression, depending on the compiler, and for a plain access it is the start of the place.

use crate::wording::clip;

const LONGEST_NAME: usize = 40;
const LONGEST_ARGUMENTS: usize = 10;

/// These only lead from a thing to what is inside it.
const ADAPTERS: [&str; 16] = [
    ".unwrap()",
    ".expect(…)",
    ".await",
    "?",
    ".as_ref()",
    ".as_mut()",
    ".as_ptr()",
    ".deref()",
    ".deref_mut()",
    ".get()",
    ".get_mut()",
    ".borrow()",
    ".borrow_mut()",
    ".lock()",
    ".read()",
    ".write()",
];

/// A call, as the source has it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct WrittenCall {
    /// What the method is called on. For a function, such as `ptr::read` or `drop`, its first argument.
    pub(crate) subject: Option<String>,
    /// The type or the module before the name of a function.
    pub(crate) owner: Option<String>,
    /// Empty if a variable is awaited.
    pub(crate) name: String,
    pub(crate) is_method: bool,
    pub(crate) is_awaited: bool,
}

/// Some lines of source, with a position in them.
pub(crate) struct Snippet {
    pub(crate) text: String,
    pub(crate) position: usize,
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> &str {
    text.split(|c| !is_in_word(c)).next().unwrap_or_default()
}

impl Snippet {
    /// The call here, of which the function that was entered is known as `callee`.
    pub(crate) fn call(&self, callee: &str) -> Option<WrittenCall> {
        let (before, after) = self.text.split_at_checked(self.position)?;
        let word = first_word(after);
        if let Some(before) = before.trim_end().strip_suffix('.') {
            return match word {
                "await" => Some(awaited(chain_before(before))),
                _ => Some(method(chain_before(before), word)),
            };
        }
        let chain = chain_after(after);
        if after[chain.len()..].starts_with('!') && !chain.is_empty() {
            let name = chain.rsplit("::").next().unwrap_or_default();
            let is_awaited = ["select", "join", "try_join"].contains(&name);
            return Some(WrittenCall {
                name: format!("{name}!"),
                is_awaited,
                ..WrittenCall::default()
            });
        }
        if let Some((receiver, _)) = chain.split_once(&format!(".{callee}(")) {
            return Some(method(receiver, callee));
        }
        let (path, arguments) = chain.split_once('(')?;
        let call = Some(function(path)).filter(|it| it.name == callee)?;
        let subject = tidy(chain_after(arguments.trim_start_matches("&mut ")));
        Some(WrittenCall { subject, ..call })
    }

    /// The place that is read or written here, such as `self.len`.
    pub(crate) fn place(&self) -> Option<String> {
        let chain = chain_after(self.text.get(self.position..)?);
        let is_macro = self.text[self.position + chain.len()..].starts_with('!');
        let name =
            tidy(chain).filter(|_| !is_macro && !self.text[..self.position].ends_with('.'))?;
        // What a call gives is no place, but the receiver of a method is.
        match name.split_once('(') {
            Some((path, _)) => path.rsplit_once('.').map(|(receiver, _)| receiver.to_owned()),
            None => Some(name),
        }
    }
}

fn method(receiver: &str, name: &str) -> WrittenCall {
    WrittenCall {
        subject: tidy(receiver),
        name: name.to_owned(),
        is_method: true,
        ..WrittenCall::default()
    }
}

fn function(path: &str) -> WrittenCall {
    let mut segments = path.rsplit("::");
    let name = segments.next().unwrap_or_default().to_owned();
    let owner = segments.next().filter(|it| first_word(it) == *it).map(str::to_owned);
    WrittenCall { owner, name, ..WrittenCall::default() }
}

fn awaited(future: &str) -> WrittenCall {
    let future = future.trim_end();
    let path = future.ends_with(')').then(|| opening(future)).flatten().map(|at| &future[..at]);
    let call = match path.map(|path| path.rsplit_once('.').ok_or(path)) {
        Some(Ok((receiver, name))) => method(receiver, first_word(name)),
        Some(Err(path)) => function(path),
        None => method(future, ""),
    };
    WrittenCall { is_awaited: true, ..call }
}

/// The position of the bracket that the last character closes.
fn opening(text: &str) -> Option<usize> {
    let mut depth = 0;
    let closes_all = |&(_, c): &(usize, char)| {
        depth += i32::from(matches!(c, ')' | ']' | '}')) - i32::from(matches!(c, '(' | '[' | '{'));
        depth == 0
    };
    text.char_indices().rev().find(closes_all).map(|(at, _)| at)
}

/// The fields, calls and indices with which a text ends.
fn chain_before(text: &str) -> &str {
    let mut rest = text.trim_end();
    while let Some(last) = rest.chars().next_back() {
        rest = match last {
            ')' | ']' => &rest[..opening(rest).unwrap_or(0)],
            '.' => rest[..rest.len() - 1].trim_end(),
            ':' if rest.ends_with("::") => &rest[..rest.len() - 2],
            _ if is_in_word(last) || last == '?' => &rest[..rest.len() - last.len_utf8()],
            _ => break,
        };
    }
    &text[rest.len()..]
}

/// Those with which it begins, after any `*` or `&`.
fn chain_after(text: &str) -> &str {
    let (mut depth, start) = (0, text.len() - text.trim_start_matches(['*', '&']).len());
    let ends = |&(at, c): &(usize, char)| {
        let is_inside = depth > 0 || matches!(c, '(' | '[');
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        let goes_on = c.is_whitespace() && text[at..].trim_start().starts_with('.');
        !(at < start || is_inside || goes_on || is_in_word(c) || matches!(c, '.' | ':' | '?'))
    };
    text.char_indices().find(ends).map_or(text, |(at, _)| &text[..at])
}

/// `(*node).next` becomes `node.next`, and `jobs.lock().unwrap()` becomes `jobs`.
fn tidy(chain: &str) -> Option<String> {
    const KEYWORDS: [&str; 12] = [
        "if", "let", "match", "while", "for", "loop", "return", "unsafe", "move", "async", "mut",
        "self",
    ];
    let (mut name, mut open) = (String::new(), Vec::new());
    for c in chain.chars() {
        let is_argument = open.last().is_some_and(Option::is_some);
        match c {
            _ if !is_argument && (c.is_whitespace() || matches!(c, '*' | '&')) => {}
            // A bracket that follows no name only groups.
            '(' if name.is_empty() => open.push(None),
            '(' | '[' => {
                name.push(c);
                open.push(Some(name.len()));
            }
            ')' | ']' => {
                let Some(start) = open.pop()? else { continue };
                if name.len() - start > LONGEST_ARGUMENTS || name[start..].contains('"') {
                    name.replace_range(start.., "…");
                }
                name.push(c);
            }
            _ => name.push(c),
        }
    }
    let name = ADAPTERS.iter().fold(name, |name, adapter| name.replace(adapter, ""));
    let name = name.trim_matches(['.', ':']);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    (is_name && !KEYWORDS.contains(&name)).then(|| clip(name, LONGEST_NAME))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The position is marked with `^`.
    fn snippet(marked: &str) -> Snippet {
        Snippet { text: marked.replace('^', ""), position: marked.find('^').unwrap() }
    }

    #[test]
    fn a_call_has_a_subject_wherever_the_column_points() {
        for (source, callee, subject, name) in [
            ("let top = self.head.^load(Acquire);", "load", Some("self.head"), "load"),
            ("let top = ^self.head.load(Acquire);", "load", Some("self.head"), "load"),
            ("if !(*node).next.^load(Relaxed).is_null() {", "load", Some("node.next"), "load"),
            ("match self\n  .slots[i & 7]\n  .^swap(x)", "swap", Some("self.slots[i & 7]"), "swap"),
            ("seen.lock().expect(\"no\").^insert(page)", "insert", Some("seen"), "insert"),
            ("!seen.lock().unwrap().^contains(page)", "contains", Some("seen"), "contains"),
            ("unsafe { &*raw }.next.^store(x)", "store", Some("next"), "store"),
            ("let it = ^ptr::read(&self.value);", "read", Some("self.value"), "read"),
            ("let mut to = to.lock().^await;", "{closure}", Some("to"), "lock"),
            ("time::sleep(TTL).^await;", "poll", None, "sleep"),
            ("assert!(worker.^await.is_ok());", "poll", Some("worker"), ""),
        ] {
            let call = snippet(source).call(callee).unwrap();
            assert_eq!((call.subject.as_deref(), &*call.name), (subject, name), "{source}");
        }
        assert_eq!(snippet("    ^}").call("drop"), None);
    }

    #[test]
    fn a_plain_access_has_a_place() {
        for (source, place) in [
            ("^self.len += 1;", Some("self.len")),
            ("let next = ^(*node).next;", Some("node.next")),
            ("^*self.value.get() = größe;", Some("self.value")),
            ("^COUNT = 1", Some("COUNT")),
            ("^self.items.len() > 0", Some("self.items")),
            ("^match x {", None),
            ("^assert!(ready);", None),
            ("^make(x)", None),
        ] {
            assert_eq!(snippet(source).place().as_deref(), place, "{source}");
        }
    }
}
