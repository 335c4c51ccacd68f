//! How long a search goes on, and how many random executions each case gets.

use crate::case::Case;
use crate::context::SearchContext;
use crate::hash::{mix, short_seed};
use crate::settings::{Engine, Method};
use crate::trial::Trial;
use std::time::Duration;
use threadcheck_runtime::RandomStrategy;

pub(super) const DEFAULT_TIME: Duration = Duration::from_secs(2);
const DEFAULT_CASES: u64 = 5_000;
/// A test with one case runs it in rounds.
const DEFAULT_ROUNDS: u64 = 100;
const SCHEDULES_PER_ROUND: u64 = 200;

/// The most cases or rounds, and the most time.
pub(super) fn budget(test: &SearchContext<'_>) -> (u64, Option<Duration>) {
    let (settings, has_one_case) = (test.settings, test.outline.only_case.is_some());
    match (settings.scenarios, settings.time) {
        (None, time) if has_one_case && settings.schedules.is_some() => (1, time),
        (None, None) if settings.systematic().is_some() => (u64::MAX, Some(DEFAULT_TIME)),
        (None, None) => {
            (if has_one_case { DEFAULT_ROUNDS } else { DEFAULT_CASES }, Some(DEFAULT_TIME))
        }
        (cases, time) => (cases.unwrap_or(u64::MAX), time),
    }
}

/// The trials of the case with this index. Each runs only if the one before passed.
pub(super) fn trials(
    test: &SearchContext<'_>,
    case: &Case,
    index: u64,
) -> impl Iterator<Item = Trial> + use<> {
    let settings = test.settings;
    // Shallow bugs are found soonest by many cases with few schedules each, so effort starts low.
    let (executions, stale_after) = match settings.schedules {
        Some(executions) => (executions, None),
        None if test.outline.only_case.is_some() => (SCHEDULES_PER_ROUND, Some(32)),
        None if case.width == 0 => (16, Some(1)),
        None => ((2 + index / 48).min(24) * case.width.min(12) as u64, Some(8)),
    };
    let under_stress = match settings.engine.unwrap_or_default() {
        Engine::Stress => executions,
        Engine::Auto => stress_share(test, case, index).min(executions / 2),
        _ => 0,
    };
    let trial = |method, executions| Trial {
        executions,
        stops_when_costly: case.is_large,
        ..Trial::new(settings, method, short_seed(mix(settings.seed(), index), method as u64))
    };
    let mut scheduled =
        Trial { stale_after, ..trial(Method::Scheduled, executions - under_stress) };
    if case.is_large && settings.scheduler == RandomStrategy::Mix {
        scheduled.scheduler = RandomStrategy::RandomWalk { switch_rate: 0.5 };
    }
    let stress = trial(Method::Stress, under_stress);
    [scheduled, stress].into_iter().filter(|trial| trial.executions > 0)
}

/// A plain build has no point between two atomics, so there stress finds what nothing else can. An
/// instrumented one misses only what happens inside precompiled code.
fn stress_share(test: &SearchContext<'_>, case: &Case, index: u64) -> u64 {
    let is_due = match test.capabilities.atomics {
        true => index.checked_sub(test.settings.first_late_case()).is_some_and(|it| it % 128 == 0),
        false => index % 2 == 1 || budget(test).0 == 1,
    };
    let usual = if case.is_narrow() { 24 } else { (2 + index / 64).min(12) };
    if is_due && case.width > 0 { test.settings.schedules.unwrap_or(usual) } else { 0 }
}

/// On a busy machine a stress execution waits for processors, and takes as long as hundreds of scheduled
/// ones. So it gets at most this part of a search's time, unless the user has asked for it.
pub(super) fn is_stress_over(test: &SearchContext<'_>, spent: Duration) -> bool {
    test.settings.engine.unwrap_or_default() == Engine::Auto
        && budget(test).1.is_some_and(|time| spent > time / 3 * 2)
}
