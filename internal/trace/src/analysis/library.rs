//! What a call into a closed library is for, by the names of its function and its file.

use crate::code::expression::WrittenCall;
use crate::code::{Origin, file_name, is_for_locks};
use crate::lookup::Lookup;
use crate::record::SourceLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To take a lock or a permit. Several may hold one that `is_shared`.
    Acquire {
        is_shared: bool,
    },
    Release,
    /// To wait on a condition variable, which gives up a lock meanwhile.
    Condition,
    /// Only to read or write, as an atomic, a cell or a pointer does. Each step speaks for itself.
    Access,
    Other,
}

/// One place at which a library is called.
pub(crate) struct LibraryCall<'a> {
    pub(crate) purpose: Purpose,
    pub(crate) written: WrittenCall,
    /// Whether the source has a call there. Otherwise `written` has only the name of the callee.
    pub(crate) is_written: bool,
    pub(crate) callee: &'a SourceLine,
}

impl<'a> LibraryCall<'a> {
    pub(super) fn new(lookup: &Lookup<'_>, caller: &SourceLine, callee: &'a SourceLine) -> Self {
        let name = callee.own_name();
        let written = lookup.snippet(caller).and_then(|it| it.call(name));
        // A value may be dropped at the end of any expression.
        let written = written.filter(|it| name != "drop" || it.name == name);
        let is_written = written.is_some();
        let written =
            written.unwrap_or_else(|| WrittenCall { name: name.into(), ..Default::default() });
        let has = |parts: &[&str]| parts.iter().any(|it| written.name.contains(it));
        let file = callee.file.replace('\\', "/");
        let is_raw = ["/cell", "/ptr/", "/mem/", "/intrinsics"].iter().any(|it| file.contains(it));
        let purpose = match is_for_locks(&file) {
            true if has(&["drop", "unlock", "release"]) => Purpose::Release,
            true if has(&["read", "shared", "acquire"]) => Purpose::Acquire { is_shared: true },
            true if has(&["lock", "write"]) && !has(&["locked"]) => {
                Purpose::Acquire { is_shared: false }
            }
            _ if file.contains("condvar") && has(&["wait"]) => Purpose::Condition,
            _ if is_atomic_operation(callee) || (is_raw && Origin::of(&file) == Origin::Std) => {
                Purpose::Access
            }
            _ => Purpose::Other,
        };
        Self { purpose, written, is_written, callee }
    }

    pub(crate) fn is_about_lock(&self) -> bool {
        matches!(self.purpose, Purpose::Acquire { .. } | Purpose::Release)
    }
}

/// Crates also have a `load` or a `swap` with logic of its own, but not in a file that is named for atomics.
pub(super) fn is_atomic_operation(line: &SourceLine) -> bool {
    const OPERATIONS: [&str; 7] =
        ["load", "store", "swap", "compare_", "fetch_", "fence", "atomic_"];
    let is_for_atomics =
        file_name(&line.file).contains("atomic") || line.file.contains("portable-atomic");
    is_for_atomics && OPERATIONS.iter().any(|start| line.own_name().starts_with(start))
}
