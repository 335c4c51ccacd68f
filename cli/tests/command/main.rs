//! Runs the built command on small projects, as a user would.
#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

mod configuration;
mod explore;
mod generate;
mod matrix;
mod overlays;
mod project;
mod searches;
