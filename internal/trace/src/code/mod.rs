//! What can be told from source files and their paths.
//!
//! Names come from the text of the source and not from the debug information, which has only line tables
//! unless the user asks for more, and whose symbols depend on the compiler's mangling. Nothing here parses
//! Rust in earnest. Where the text is not as expected there is no name, and the report uses a letter.

mod enclosing;
mod excerpts;
pub(crate) mod expression;
mod origin;

pub use origin::is_executor;
pub(crate) use origin::{Origin, Part, file_name, is_for_locks, short_path};
