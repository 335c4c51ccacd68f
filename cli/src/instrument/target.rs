//! The platforms for which the hooks are defined.

use anyhow::{Result, ensure};

const TARGETS: [&str; 5] = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-pc-windows-msvc",
    "x86_64-pc-windows-gnu",
    "aarch64-apple-darwin",
];

/// The platform that tests are built for, as cargo's `--target` names it.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Target<'a>(pub(crate) &'a str);

impl Target<'_> {
    pub(crate) fn can_be_instrumented(self) -> bool {
        TARGETS.contains(&self.0)
    }

    pub(crate) fn check(self) -> Result<()> {
        ensure!(
            self.can_be_instrumented(),
            "instrumentation works only on {}, not on {}; \
             plain `cargo test` runs the same tests with fewer points",
            TARGETS.join(", "),
            self.0
        );
        Ok(())
    }

    pub(super) fn is_linux(self) -> bool {
        self.0.contains("-linux-")
    }

    pub(super) fn is_windows(self) -> bool {
        self.0.contains("-windows-")
    }

    pub(super) fn is_msvc(self) -> bool {
        self.0.ends_with("-msvc")
    }

    pub(super) fn is_aarch64(self) -> bool {
        self.0.starts_with("aarch64-")
    }
}
