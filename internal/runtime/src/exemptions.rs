//! Places in the source whose races are not reported.
//!
//! Telling where an access is takes its call stack, which is too slow for all of them. So a race
//! first only puts its two sites under suspicion, and accesses there are checked from then on.

use crate::frame::Frame;
use crate::source::StackId;
use std::collections::{HashMap, HashSet};
use threadcheck_scheduler::Site;

/// A line, a file or a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exemption {
    components: Vec<String>,
    line: Option<u32>,
}

fn components(path: &str) -> Vec<String> {
    path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).map(str::to_owned).collect()
}

impl Exemption {
    /// Reads `src/lib.rs:12`, `src/lib.rs` or `src`. A column after the line is ignored.
    pub fn parse(place: &str) -> Option<Self> {
        let mut parts = place.trim().split(':');
        let components = components(parts.next()?);
        let numbers: Vec<u32> =
            parts.map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
        let is_valid = !components.is_empty() && numbers.len() <= 2 && !numbers.contains(&0);
        is_valid.then(|| Self { components, line: numbers.first().copied() })
    }

    fn covers(&self, source: &Frame) -> bool {
        let path = components(&source.file);
        self.line.is_none_or(|line| line == source.line)
            && path.windows(self.components.len()).any(|it| it == self.components)
    }
}

#[derive(Default)]
pub(crate) struct Exemptions {
    places: Vec<Exemption>,
    pub(crate) suspects: HashSet<Site>,
    /// Whether each stack that has been looked up is exempt.
    pub(crate) known: HashMap<StackId, bool>,
}

impl Exemptions {
    pub(crate) fn set(&mut self, places: &[Exemption]) {
        *self = Self { places: places.to_vec(), ..Self::default() };
    }

    /// Whether to find out if an access is exempt. Unless `is_needed`, that is only done for a suspect.
    pub(crate) fn concern(&self, site: Site, is_needed: bool) -> bool {
        !self.places.is_empty() && (is_needed || self.suspects.contains(&site))
    }

    /// Takes the sites of a race that may be exempt, and says whether it must then go unreported.
    pub(crate) fn suspect(&mut self, sites: [Site; 2]) -> bool {
        self.suspects.extend(sites);
        !self.places.is_empty()
    }

    pub(crate) fn decide(&mut self, stack: StackId, innermost: Option<&Frame>) -> bool {
        let is_exempt =
            innermost.is_some_and(|frame| self.places.iter().any(|it| it.covers(frame)));
        self.known.insert(stack, is_exempt);
        is_exempt
    }
}
