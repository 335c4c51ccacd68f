//! The command line of `generate`.

use std::path::PathBuf;

/// Write Lin tests for the public types of a crate; this runs the crate's code
#[derive(clap::Args)]
pub(crate) struct GenerateOptions {
    /// The file to write, such as tests/concurrency.rs
    #[arg(long, short, value_name = "FILE")]
    pub(super) output: PathBuf,
    /// A dependency of the current package, or a member of the workspace [default: the current package]
    #[arg(long, short, value_name = "CRATE")]
    pub(super) package: Option<String>,
    /// Only this type, such as Queue or mpsc::Sender; it may be given several times
    #[arg(long = "type", value_name = "PATH")]
    pub(super) types: Vec<String>,
    /// Features to turn on, of the current package or of CRATE
    #[arg(long, short = 'F')]
    pub(super) features: Vec<String>,
    /// Turn on all features of the current package
    #[arg(long)]
    pub(super) all_features: bool,
    /// Turn off the default features of the current package
    #[arg(long)]
    pub(super) no_default_features: bool,
    /// The Cargo.toml of the current package
    #[arg(long, value_name = "PATH")]
    pub(super) manifest_path: Option<PathBuf>,
    /// Overwrite FILE if it exists
    #[arg(long)]
    pub(super) force: bool,
}
