//! The memory settings, and what they need of a build.

use super::{Engine, Method, Settings};
use crate::{Mistake, mistake};
use threadcheck_runtime::{Capabilities, Exemption, Memory, PORT};

pub(super) fn parse(text: &str) -> Option<Memory> {
    let modes = [Memory::Sequential, Memory::Races, Memory::Weak];
    modes.into_iter().find(|mode| name(*mode).eq_ignore_ascii_case(text))
}

pub(crate) fn name(memory: Memory) -> String {
    format!("{memory:?}").to_ascii_lowercase()
}

impl Settings {
    /// Takes the variable's mode, unless the test has one, or an engine that allows none.
    pub(super) fn offer_memory(&mut self, memory: Memory) {
        let has_model =
            self.engine != Some(Engine::Stress) && self.systematic() != Some(Method::Loom);
        if self.memory.is_none() && has_model {
            self.memory = Some(memory);
            self.memory_variable = Some(format!("THREADCHECK_MEMORY={}", name(memory)));
        }
    }

    /// Adds a place whose races are not reported.
    #[track_caller]
    pub fn ignore_races_at(&mut self, place: &str) {
        let Some(exemption) = Exemption::parse(place) else {
            panic!(
                "threadcheck: `ignore_races_at` takes a line such as \"src/lib.rs:12\", a file or \
                 a folder, not {place:?}"
            );
        };
        self.exemptions.push(exemption);
    }

    /// Refuses a search that would pass without checking what it was asked to.
    pub(crate) fn check_memory(&self, capabilities: Capabilities) -> Result<(), Mistake> {
        let (memory, assignment) = (self.memory.unwrap_or_default(), self.memory_variable.clone());
        let remedy = match assignment {
            Some(_) => ", or unset the variable",
            None => {
                ". To skip this test under plain `cargo test`, mark it \
                 `#[cfg_attr(not(threadcheck), ignore)]`"
            }
        };
        let mode = assignment.unwrap_or_else(|| format!("Memory::{memory:?}"));
        if memory == Memory::Sequential {
            Ok(())
        } else if self.systematic() == Some(Method::Loom) {
            Err(mistake!("`{mode}` does not work with loom, which has its own model"))
        } else if !capabilities.atomics {
            Err(mistake!(
                "`{mode}` needs an instrumented build: run `cargo threadcheck test`{remedy}"
            ))
        } else if !PORT.models_memory {
            Err(mistake!(
                "`{mode}` does not work on this platform, where std can order threads in ways that \
                 reach no hook, and so would cause false alarms"
            ))
        } else if !capabilities.allocations {
            Err(mistake!(
                "`{mode}` must see allocations, or a reused block would pass for a race: wrap the \
                 global allocator in `Allocator`"
            ))
        } else if self.engine == Some(Engine::Stress) {
            Err(mistake!("`{mode}` does not work with `Engine::Stress`, which sees no accesses"))
        } else {
            Ok(())
        }
    }
}
