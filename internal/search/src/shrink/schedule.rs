//! The fewest switches that still fail.

use super::{Shrinker, drop_pair, drop_runs};
use crate::execution::FailureKind;
use crate::hash::short_seed;
use crate::mistake::Mistake;
use crate::trial::{Fault, Trial};
use threadcheck_runtime::{Pick, RandomStrategy};

/// Fresh searches, each shrunk in turn. The first looks for a failure with no preemption at all.
const RESTART_SWITCH_RATES: [f64; 7] = [0.0, 0.03, 0.1, 0.01, 0.2, 0.03, 0.1];

/// Preemptions count first, then all other decisions.
pub(super) fn cost(fault: &Fault) -> (usize, usize) {
    let decisions = fault.schedule.iter().flat_map(|schedule| &schedule.decisions);
    (decisions.clone().filter(|it| matches!(it.pick, Pick::Preempt(_))).count(), decisions.count())
}

pub(super) fn shrink(shrinker: &mut Shrinker<'_>) -> Result<(), Mistake> {
    if shrinker.best.fault.schedule.is_none() || shrinker.best.fault.kind == FailureKind::Timeout {
        return Ok(());
    }
    drop_decisions(shrinker)?;
    // The same failure may have a simpler cause, which no part of this schedule leads to.
    for (round, switch_rate) in (0..).zip(RESTART_SWITCH_RATES) {
        if cost(&shrinker.best.fault).0 <= usize::from(round > 0) {
            break;
        }
        let (seed, scheduler) = (
            short_seed(shrinker.best.fault.seed, round),
            RandomStrategy::RandomWalk { switch_rate },
        );
        let trial =
            Trial { seed, scheduler, schedule: None, ..shrinker.thorough_trial(shrinker.case()) };
        let Some(other) = shrinker.rerun(&trial)? else { continue };
        let before = std::mem::replace(&mut shrinker.best.fault, other);
        drop_decisions(shrinker)?;
        if cost(&before) <= cost(&shrinker.best.fault) {
            shrinker.best.fault = before;
        }
    }
    Ok(())
}

fn drop_decisions(shrinker: &mut Shrinker<'_>) -> Result<(), Mistake> {
    while drop_runs(cost(&shrinker.best.fault).1, &mut |it| accept_without(shrinker, it))?
        || drop_pair(cost(&shrinker.best.fault).1, &mut |it| accept_without(shrinker, it))?
    {}
    Ok(())
}

fn accept_without(
    shrinker: &mut Shrinker<'_>,
    is_dropped: &dyn Fn(usize) -> bool,
) -> Result<Option<usize>, Mistake> {
    if shrinker.is_spent() {
        return Ok(None);
    }
    let (mut trial, mut indices) = (shrinker.trial(), 0..);
    let decisions = &mut trial.schedule.get_or_insert_default().decisions;
    decisions.retain(|_| !indices.next().is_some_and(is_dropped));
    let fault = shrinker.rerun(&trial)?.filter(|fault| cost(fault) < cost(&shrinker.best.fault));
    Ok(fault.map(|fault| {
        shrinker.best.fault = fault;
        cost(&shrinker.best.fault).1
    }))
}
