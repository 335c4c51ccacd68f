//! The default: a different strategy from one execution to the next, since each has bugs that it
//! finds far sooner than the others (Groce et al., "Swarm Testing", ISSTA 2012).

use crate::Policy;
use crate::dice::Dice;

/// `None` stands for the straggler, which is too narrow to be a policy of its own.
pub(super) fn pick(is_blind: bool, dice: &mut Dice) -> Option<Policy<'static>> {
    // Partial-order sampling must see every point, so it gains little from being blind.
    Some(match dice.below(if is_blind { 6 } else { 8 }) {
        0..2 => Policy::RandomWalk { switch_rate: None },
        2..4 => Policy::Pct { depth: None },
        4..6 => return None,
        // Without atomics to look at, there is no partial order to sample.
        _ if !cfg!(threadcheck) => Policy::RandomWalk { switch_rate: None },
        _ => Policy::PartialOrder,
    })
}
