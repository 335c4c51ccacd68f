//! The frames of a printed backtrace, and whose code each is in.

use std::sync::Arc;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The path, as the compiler knew it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, or 0 if unknown.
    pub column: u32,
    /// The function's own name, such as `push`. A closure or an async body is `push::{closure}`, or only
    /// `{closure}` if the debug information has no more.
    pub function: String,
    pub(crate) owner: Owner,
    /// Whether it is in a dependency that only passes on an atomic operation or a `tracing` event, so
    /// that its caller says more.
    pub(crate) is_wrapper: bool,
}

/// Whose code a frame is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Std,
    Threadcheck,
    /// The user's crates and their dependencies.
    Program,
}

impl Frame {
    fn new(symbol: &str, file: &str, line: u32, column: u32) -> Self {
        let (function, uniform) = (function_name(symbol), file.replace('\\', "/"));
        let owner = match is_std(&uniform, &function) {
            true => Owner::Std,
            false if is_ours(&uniform) => Owner::Threadcheck,
            false => Owner::Program,
        };
        let is_wrapper = is_wrapper(&uniform, &function);
        Self { file: file.to_owned(), line, column, function, owner, is_wrapper }
    }
}

/// Reads lines such as `3: 0x55d0 - name` and, below each, `at src/lib.rs:12:5`.
pub(crate) fn parse(backtrace: &str) -> Vec<Arc<Frame>> {
    let mut symbol = "";
    let mut frames = Vec::new();
    for text in backtrace.lines().map(str::trim) {
        let Some(place) = text.strip_prefix("at ") else {
            symbol = text.split_once(" - ").map_or(text, |(_, name)| name);
            continue;
        };
        let Some((rest, last)) = split_number(place) else { continue };
        let (file, line, column) =
            split_number(rest).map_or((rest, last, 0), |(f, l)| (f, l, last));
        frames.push(Arc::new(Frame::new(symbol, file, line, column)));
    }
    frames
}

fn split_number(text: &str) -> Option<(&str, u32)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}

/// What a symbol has in common under legacy mangling, under v0, and with line tables alone.
fn function_name(symbol: &str) -> String {
    let mut depth = 0usize;
    let is_outside_brackets = |&c: &char| {
        depth += usize::from(matches!(c, '<' | '['));
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(matches!(c, '>' | ']')));
        is_outside
    };
    let path: String = symbol.replace("->", "").chars().filter(is_outside_brackets).collect();
    let is_hash = |part: &str| {
        part.strip_prefix('h')
            .is_some_and(|it| it.len() == 16 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let parts = || path.rsplit("::").filter(|part| !part.is_empty() && !is_hash(part));
    match parts().enumerate().find(|(_, part)| !part.starts_with('{')) {
        Some((0, name)) => name.to_owned(),
        Some((_, name)) => format!("{name}::{{closure}}"),
        None => parts().next().map(|_| "{closure}".to_owned()).unwrap_or_default(),
    }
}

fn is_std(file: &str, function: &str) -> bool {
    let in_library = ["std", "core", "alloc", "stdarch"].map(|name| format!("library/{name}/"));
    file.starts_with("/rustc/")
        || file.starts_with("/rust/deps/")
        || in_library.iter().any(|folder| file.contains(folder))
        // libc's frames at the foot of a thread, where its debug symbols are installed.
        || ["start_thread", "clone3", "clone", "__clone3"].contains(&function)
}

fn is_ours(file: &str) -> bool {
    // In a checkout, the crates are side by side. From a registry, their folders bear their names.
    let here = env!("CARGO_MANIFEST_DIR").replace('\\', "/");
    let checkout = here.strip_suffix("internal/runtime");
    let internal = ["harness", "platform", "runtime", "scheduler", "search"];
    let crates = internal.map(|name| ("internal/", name)).into_iter();
    crates.chain([("", "lin"), ("", "stm")]).any(|(folder, name)| {
        checkout.is_some_and(|root| file.starts_with(&format!("{root}{folder}{name}/src/")))
            || file.contains(&format!("/threadcheck-{name}-"))
    })
        // The package `threadcheck` has no suffix to its name.
        || checkout.is_some_and(|root| file.starts_with(&format!("{root}threadcheck/src/")))
        || file.contains(concat!("/threadcheck-", env!("CARGO_PKG_VERSION"), "/src/"))
        // The harness calls user code through this, to keep a guard beside its structure.
        || (is_downloaded(file) && file.contains("/self_cell-"))
}

/// Whether a file is in a dependency that cargo fetched.
pub fn is_downloaded(file: &str) -> bool {
    let file = file.replace('\\', "/");
    ["/registry/src/", "/git/checkouts/", "/vendor/"].iter().any(|folder| file.contains(folder))
}

fn is_wrapper(file: &str, function: &str) -> bool {
    const OPERATIONS: [&str; 7] = ["load", "store", "swap", "compare_", "fetch_", "fence", "{"];
    // Crates also have a `load` or a `swap` with logic of its own, but not in such a file.
    let wraps_atomics = file.rsplit("/src/").next().is_some_and(|path| path.contains("atomic"))
        || file.contains("/portable-atomic-");
    let is_operation = OPERATIONS.iter().any(|start| function.starts_with(start));
    is_downloaded(file) && ((wraps_atomics && is_operation) || file.contains("/tracing-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_read_from_the_printed_form() {
        let printed = "   0:     0x55d0 - queue::Queue<T>::push::h0123456789abcdef
                 at C:\\project\\src\\lib.rs:12:5
   1:     0x55d8 - <unknown>
   2:     0x55e0 - main
                 at /project/main.c:7";
        let frames = parse(printed);
        let lines = frames.iter().map(|it| (&*it.function, &*it.file, it.line, it.column));
        let push = ("push", "C:\\project\\src\\lib.rs", 12, 5);
        assert_eq!(Vec::from_iter(lines), [push, ("main", "/project/main.c", 7, 0)]);
    }

    #[test]
    fn a_function_has_one_name_under_every_mangling() {
        for (symbol, name) in [
            ("push<alloc::vec::Vec<u8>, fn() -> [u8; 2]>", "push"),
            ("<queue::Queue<T> as core::ops::drop::Drop>::drop::h0123456789abcdef", "drop"),
            ("queue::<impl queue::Sink for u8>::push::{{closure}}", "push::{closure}"),
            ("<queue[1f0c]::Queue<u8>>::push::<fn() -> u8>", "push"),
            ("queue[1f0c]::drain::<u8>::{closure#0}::{closure#1}", "drain::{closure}"),
            ("{async_fn#0}<u8>", "{closure}"),
            ("<unknown>", ""),
        ] {
            assert_eq!(function_name(symbol), name, "{symbol}");
        }
    }

    #[test]
    fn only_thin_wrappers_in_dependencies_are_skipped() {
        let wraps = |symbol: &str, file: &str| Frame::new(symbol, file, 1, 0).is_wrapper;
        let epoch = "/cargo/registry/src/index/epoch-1.0.0/src/atomic.rs";
        assert!(wraps("epoch::Atomic<T>::load", epoch));
        assert!(wraps("compare_exchange<Node<u8>, epoch::Shared>", epoch));
        assert!(wraps("<epoch[5a]::Atomic<list[7b]::Node>>::swap::<epoch[5a]::Shared<u8>>", epoch));
        assert!(!wraps("epoch::Owned<T>::new", epoch));
        assert!(!wraps("load", "/cargo/registry/src/index/swap-1.0.0/src/hybrid.rs"));
        assert!(!wraps("load", "/project/src/atomic.rs"));
    }
}
