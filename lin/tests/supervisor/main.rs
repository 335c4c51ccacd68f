//! Crashes, hangs, signals and saved failures, each provoked for real.
#![cfg(any(target_os = "linux", windows, target_os = "macos"))]

mod command;
#[cfg(unix)]
mod crashes;
mod descendants;
mod faulty;
#[cfg(target_os = "linux")]
mod fixed_heap;
mod fresh;
#[cfg(target_os = "linux")]
mod interrupts;
mod isolation;
mod regressions;
#[cfg(target_os = "linux")]
mod soaked;
mod subject;
#[cfg(target_os = "linux")]
mod trees;
