//! The runtime, driven directly. The portable path catches no calls, and so skips the modules that need those.

mod carriers;
mod outside;
mod rig;
mod strategies;

#[cfg(threadcheck)]
mod atomics;
#[cfg(any(target_env = "gnu", windows, target_os = "macos"))]
mod blocking;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod c_library;
#[cfg(threadcheck)]
mod heap;
#[cfg(any(all(target_os = "linux", target_env = "gnu"), target_os = "macos"))]
mod pthreads;
#[cfg(any(target_env = "gnu", windows, target_os = "macos"))]
mod spawning;
#[cfg(any(target_env = "gnu", windows, target_os = "macos"))]
mod time;
