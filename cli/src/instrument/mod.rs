//! Makes rustc put a call to a hook at every atomic operation and memory access.
//!
//! Cargo is told to run this very program in place of rustc and rustdoc ([`shim`]), through links in a folder of
//! [`tools`]. The shim adds the flags of the [`recipe`], and has a few crates compiled from an [`overlay`].
//! Tests that do not depend on threadcheck can have its [`library`] linked in.

pub(crate) mod compiler;
mod edits;
pub(crate) mod launch;
pub(crate) mod library;
mod overlay;
pub(crate) mod probe;
mod recipe;
pub(crate) mod shim;
pub(crate) mod target;
pub(crate) mod tools;
