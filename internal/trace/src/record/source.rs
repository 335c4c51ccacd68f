//! Lines of source code.

use std::sync::Arc;

/// A line, if one is known. Many steps share one.
pub type OptionalLine = Option<Arc<SourceLine>>;

/// A place in the source code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The path, as the debug information has it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if unknown.
    pub column: u32,
    /// The enclosing function, or empty. Within a closure or an async body it ends with `{closure}`.
    pub function: String,
}

impl SourceLine {
    /// The function that a reader finds the line in, such as `Stack::pop`.
    pub(crate) fn function_around(&self) -> &str {
        self.function.trim_end_matches("{closure}").trim_end_matches("::")
    }

    pub(crate) fn is_in_closure(&self) -> bool {
        self.function.ends_with("{closure}")
    }

    /// The function around it, without its type.
    pub(crate) fn own_name(&self) -> &str {
        self.function_around().rsplit("::").next().unwrap_or_default()
    }
}

/// The index of a frame in [`Record::frames`](super::Record::frames).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameNumber(pub u32);

/// One frame of a call stack. Stacks share their outer frames.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackFrame {
    /// How far its function has come.
    pub source: Arc<SourceLine>,
    /// The frame that called it, which has a lower number.
    pub caller: Option<FrameNumber>,
}

/// Consecutive lines of a source file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Excerpt {
    /// The path, as in [`SourceLine::file`].
    pub file: String,
    /// The number of the first line.
    pub first_line: u32,
    /// The lines, joined by line feeds.
    pub text: String,
}
