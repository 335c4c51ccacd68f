//! The record of a threadcheck failure, its event log, and its renderings.
//!
//! This crate is internal to threadcheck: its Rust API may change in any release. Use
//! `threadcheck-lin`, `threadcheck-stm` or `cargo threadcheck show`. The log's format is stable.
#![forbid(unsafe_code)]

mod analysis;
mod code;
mod interleaving;
pub mod log;
mod lookup;
#[cfg(feature = "pages")]
mod pages;
mod record;
mod report;
mod timeline;
mod wording;

pub use code::is_executor;
pub use interleaving::StepDetail;
#[cfg(feature = "pages")]
pub use pages::write_json;
pub use record::*;
pub use report::Colour;
pub use wording::{count, harmless};
