//! From call stacks to source lines.
//!
//! This goes through std's `Backtrace` and its printed form. That needs no dependency, and is
//! optimised even in a debug build, where a symbolising crate takes seconds. Where it can, a hook keeps only the
//! return addresses, since user code may hold the lock that a `Backtrace` takes.

use std::backtrace::Backtrace;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use threadcheck_platform::{self as platform, ReturnAddresses};

/// A call stack at which a step was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackId(u32);

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The path, as the compiler knew it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, or 0 if unknown.
    pub column: u32,
    /// The function, with as much of its path as the debug information has.
    pub function: String,
}

enum CapturedStack {
    Addresses(Vec<usize>),
    Backtrace(Backtrace),
}

#[derive(Default)]
struct KnownStacks {
    /// By the position of the stack.
    by_floor: BTreeMap<usize, Vec<(ReturnAddresses, StackId)>>,
    stacks: Vec<CapturedStack>,
    /// The frames under test at each return address that has been asked for.
    frames: HashMap<usize, Vec<Frame>>,
}

/// The distinct call stacks that a runtime has recorded.
#[derive(Default)]
pub(crate) struct Stacks {
    known: Mutex<KnownStacks>,
    capturing: AtomicBool,
}

impl Stacks {
    fn known(&self) -> MutexGuard<'_, KnownStacks> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a thread may be waiting for std's lock on backtraces, which another test holds for
    /// as long as it reads debug information.
    pub(crate) fn is_capturing(&self) -> bool {
        self.capturing.load(Ordering::Relaxed)
    }

    #[inline(never)]
    pub(crate) fn capture(&self) -> StackId {
        let floor = platform::stack_position();
        if let Some(candidates) = self.known().by_floor.get(&floor)
            // SAFETY: they were made below, at the same floor.
            && let Some(&(_, id)) = candidates.iter().find(|(it, _)| unsafe { it.are_current() })
        {
            return id;
        }
        let frames = ReturnAddresses::above(floor);
        let stack = frames.as_ref().map(|it| CapturedStack::Addresses(it.to_vec()));
        let stack = stack.unwrap_or_else(|| {
            self.capturing.store(true, Ordering::Relaxed);
            let backtrace = Backtrace::force_capture();
            self.capturing.store(false, Ordering::Relaxed);
            CapturedStack::Backtrace(backtrace)
        });
        // SAFETY: they were made just now.
        let frames = frames.filter(|it| unsafe { it.are_current() });
        let mut known = self.known();
        let id = StackId(known.stacks.len() as u32);
        known.stacks.push(stack);
        known.by_floor.entry(floor).or_default().extend(frames.map(|frames| (frames, id)));
        id
    }

    /// The frames of the code under test, innermost first.
    pub(crate) fn frames(&self, id: StackId) -> Vec<Frame> {
        let KnownStacks { stacks, frames: known, .. } = &mut *self.known();
        let mut frames = Vec::new();
        match stacks.get(id.0 as usize) {
            Some(CapturedStack::Addresses(addresses)) => addresses.iter().for_each(|&address| {
                let describe = || frames_under_test(&platform::describe_return_address(address));
                frames.extend_from_slice(known.entry(address).or_insert_with(describe));
            }),
            Some(CapturedStack::Backtrace(it)) => frames = frames_under_test(&format!("{it:#}")),
            None => {}
        }
        let wrappers = frames.iter().take_while(|frame| is_wrapper(frame)).count();
        frames.split_off(wrappers.min(frames.len().saturating_sub(1)))
    }
}

fn frames_under_test(backtrace: &str) -> Vec<Frame> {
    parse(backtrace).into_iter().filter(|frame| !is_std(frame) && !is_ours(frame)).collect()
}

/// Reads lines such as `3: 0x55d0 - name` and, below each, `at src/lib.rs:12:5`.
fn parse(backtrace: &str) -> Vec<Frame> {
    let mut function = "";
    let mut lines = Vec::new();
    for text in backtrace.lines().map(str::trim) {
        let Some(place) = text.strip_prefix("at ") else {
            function = text.split_once(" - ").map_or(text, |(_, name)| name);
            continue;
        };
        let Some((rest, last)) = split_number(place) else { continue };
        let (file, line, column) =
            split_number(rest).map_or((rest, last, 0), |(f, l)| (f, l, last));
        let function = without_hash(function).to_owned();
        lines.push(Frame { file: file.to_owned(), line, column, function });
    }
    lines
}

fn split_number(text: &str) -> Option<(&str, u32)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}

fn without_hash(function: &str) -> &str {
    let is_hash =
        |hash: &str| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    function.rsplit_once("::h").filter(|(_, hash)| is_hash(hash)).map_or(function, |(name, _)| name)
}

fn is_std(line: &Frame) -> bool {
    let file = line.file.replace('\\', "/");
    let in_library = ["std", "core", "alloc", "stdarch"].map(|name| format!("library/{name}/"));
    file.starts_with("/rustc/")
        || file.starts_with("/rust/deps/")
        || in_library.iter().any(|folder| file.contains(folder))
        // libc's frames at the foot of a thread, where its debug symbols are installed.
        || ["start_thread", "clone3", "clone", "__clone3"].contains(&line.function.as_str())
}

fn is_ours(line: &Frame) -> bool {
    // In a checkout, the crates are side by side. From a registry, their folders bear their names.
    let here = env!("CARGO_MANIFEST_DIR").replace('\\', "/");
    let file = line.file.replace('\\', "/");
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
        || (is_downloaded(&file) && file.contains("/self_cell-"))
}

/// Whether a file is in a dependency that cargo fetched.
pub fn is_downloaded(file: &str) -> bool {
    let file = file.replace('\\', "/");
    ["/registry/src/", "/git/checkouts/", "/vendor/"].iter().any(|folder| file.contains(folder))
}

/// Whether the line is in a dependency that only passes on an atomic operation or a `tracing`
/// event, so that its caller says more.
fn is_wrapper(line: &Frame) -> bool {
    const OPERATIONS: [&str; 6] = ["load", "store", "swap", "compare_", "fetch_", "fence"];
    let is_closure = |name: &&str| name.starts_with('{');
    let before_generics = line.function.split('<').next();
    let path = before_generics.filter(|path| !path.is_empty() && !line.function.contains(">::"));
    let name = path.unwrap_or(&line.function).rsplit("::").find(|name| !is_closure(name));
    let file = line.file.replace('\\', "/");
    // Crates also have a `load` or a `swap` with logic of its own, but not in such a file.
    let wraps_atomics = file.rsplit("/src/").next().is_some_and(|path| path.contains("atomic"))
        || file.contains("/portable-atomic-");
    let is_operation =
        name.is_none_or(|name| OPERATIONS.iter().any(|start| name.starts_with(start)));
    is_downloaded(&file) && ((wraps_atomics && is_operation) || file.contains("/tracing-"))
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
        let lines: Vec<_> = parse(printed)
            .into_iter()
            .map(|it| (it.function, it.file, it.line, it.column))
            .collect();
        let push = ("queue::Queue<T>::push".into(), "C:\\project\\src\\lib.rs".into(), 12, 5);
        assert_eq!(lines, [push, ("main".into(), "/project/main.c".into(), 7, 0)]);
    }

    #[test]
    fn only_thin_wrappers_in_dependencies_are_skipped() {
        let wraps = |function: &str, file: &str| {
            is_wrapper(&Frame { file: file.into(), line: 1, column: 0, function: function.into() })
        };
        let epoch = "/cargo/registry/src/index/epoch-1.0.0/src/atomic.rs";
        assert!(wraps("epoch::Atomic<T>::load", epoch));
        assert!(wraps("compare_exchange<Node<u8>, epoch::Shared>", epoch));
        assert!(!wraps("epoch::Owned<T>::new", epoch));
        assert!(!wraps("load", "/cargo/registry/src/index/swap-1.0.0/src/hybrid.rs"));
        assert!(!wraps("load", "/project/src/atomic.rs"));
    }
}
