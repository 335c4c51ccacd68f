//! How long a search goes on, and how many random executions each case gets.

use crate::case::Case;
use crate::context::SearchContext;
use crate::hash::{mix, short_seed};
use crate::settings::{Engine, Method, Settings};
use crate::trial::{Census, Trial};
use std::time::Duration;

pub(super) const DEFAULT_TIME: Duration = Duration::from_secs(2);
const DEFAULT_CASES: u64 = 5_000;
/// A test with one case runs it in rounds.
const DEFAULT_ROUNDS: u64 = 100;
const SCHEDULES_PER_ROUND: u64 = 200;
/// Weak memory is tried in one execution of so many. Each costs about four others.
const WEAK_PERIOD: u64 = 8;
/// It waits for so many executions, and four times as many of scenarios. Most bugs are found by then, and are
/// spared the look for hidden fences.
const FIRST_WEAK: u64 = 128;
/// It is tried so many times more seldom while no load has had an older store to see.
const WEAK_RARITY: u64 = 8;
/// A case with more calls than this is dear to execute and to judge, and gets fewer executions.
const MANY_CALLS: u64 = 12;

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
    census: &Census,
) -> impl Iterator<Item = Trial> + use<> {
    let settings = test.settings;
    let (executions, stale_after) = match settings.schedules {
        Some(executions) => (executions, None),
        None if test.outline.only_case.is_some() => (SCHEDULES_PER_ROUND, Some(32)),
        None if case.width == 0 => (16, Some(1)),
        None => (executions_of_scenario(settings, case, index), Some(8)),
    };
    let under_stress = match settings.engine.unwrap_or_default() {
        Engine::Stress => executions,
        Engine::Auto => stress_share(test, case, index).min(executions / 2),
        _ => 0,
    };
    let is_dear = case.calls as u64 > MANY_CALLS && settings.schedules.is_none();
    let trial = |method, executions| Trial {
        executions,
        stops_when_costly: case.is_large || (is_dear && test.outline.only_case.is_none()),
        ..Trial::new(settings, method, short_seed(mix(settings.seed(), index), method as u64))
    };
    let mut scheduled =
        Trial { stale_after, ..trial(Method::Scheduled, executions - under_stress) };
    scheduled.scheduler = case.scheduler(settings);
    let weak = Trial {
        executions: weak_share(test, scheduled.executions, census),
        seed: short_seed(scheduled.seed, u64::MAX),
        tries_weak_memory: true,
        ..scheduled.clone()
    };
    scheduled.executions -= weak.executions;
    let stress = trial(Method::Stress, under_stress);
    [scheduled, weak, stress].into_iter().filter(|trial| trial.executions > 0)
}

/// Shallow bugs are found soonest by many scenarios with few schedules each, so effort starts low.
fn executions_of_scenario(settings: &Settings, case: &Case, index: u64) -> u64 {
    // A test that allows few scenarios cannot make up for few schedules.
    let is_short = settings.scenarios.is_some_and(|most| most < DEFAULT_CASES);
    let effort = if is_short { 8 + index / 12 } else { 2 + index / 24 };
    let usual = effort.min(96) * case.width.min(12) as u64 / 4;
    if case.is_large {
        return 2 * usual;
    }
    (usual * MANY_CALLS / MANY_CALLS.max(case.calls as u64)).max(usual.min(8)).max(1)
}

/// How many of a case's scheduled executions try weak memory. A scenario's all do, or none.
fn weak_share(test: &SearchContext<'_>, executions: u64, census: &Census) -> u64 {
    let has_mattered = census.with_stale_choice > 0 || census.tried_weak_memory < FIRST_WEAK;
    let period = WEAK_PERIOD * if has_mattered { 1 } else { WEAK_RARITY };
    match test.outline.only_case {
        _ if !test.has_unset_memory() => 0,
        Some(_) if census.executions.saturating_add(executions) >= FIRST_WEAK => {
            executions / period
        }
        None if census.executions >= 4 * FIRST_WEAK + census.tried_weak_memory * period => {
            executions
        }
        _ => 0,
    }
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
