//! Crashes, hangs, signals and saved failures, each provoked for real.
#![cfg(target_os = "linux")]

mod command;
mod crashes;
mod faulty;
mod fixed_heap;
mod fresh;
mod interrupts;
mod isolation;
mod regressions;
mod soaked;
mod subject;
mod trees;
