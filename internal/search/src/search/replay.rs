//! Running the failure that a token names.

use crate::case::Case;
use crate::context::SearchContext;
use crate::mistake::Mistake;
use crate::report::Totals;
use crate::settings::{Engine, Method};
use crate::shrink::Counterexample;
use crate::token::Token;
use crate::trial::{Detail, Runner, Trial};
use std::time::{Duration, Instant};
use threadcheck_runtime::Schedule;

/// Statics and thread-locals can make the same schedule take another path, so if it passes, the
/// case is searched for this long.
const TIME: Duration = Duration::from_secs(2);

pub(crate) fn replay(
    test: &SearchContext<'_>,
    runner: &mut dyn Runner,
    (mut token, case): (Token, Case),
    is_regression: bool,
) -> Result<(Totals, Option<Counterexample>), Mistake> {
    let (settings, started) = (test.settings, Instant::now());
    let mut totals = Totals { cases: 1, is_replay: true, ..Totals::default() };
    if let Some(Schedule { variation, .. }) = &mut token.schedule {
        variation.tries_weak_memory = variation.tries_weak_memory && test.may_try_weak_memory();
    }
    if let Some(recording) = token.recording.as_ref().filter(|_| settings.fresh_process) {
        let exact = Trial {
            schedule: token.schedule.clone(),
            clock_origin: Some(recording.clock_origin),
            ..Trial::new(settings, token.method, token.seed)
        };
        let tally = runner.run(&case, &exact)?;
        totals.add(&tally, started);
        // A regression that passes has been mended, and the search follows.
        if tally.fault.is_some() || is_regression {
            return Ok((totals, tally.fault.map(|fault| Counterexample { case, fault })));
        }
        let trace = runner.run(&case, &Trial { detail: Detail::Steps, ..exact })?.trace;
        let departure = trace.and_then(|it| recording.departure(&it.steps));
        let departure = departure.unwrap_or_else(|| "took the steps of its recording".to_owned());
        totals.departure =
            Some(format!("{departure}, and passed; other schedules were tried after it"));
    }
    // What took luck in a plain build may be in the scheduler's reach here, and then it has a trace.
    let may_be_schedulable = token.method == Method::Stress
        && test.capabilities.atomics
        && settings.engine != Some(Engine::Stress);
    let scheduled = may_be_schedulable.then(|| (Method::Scheduled, Some(Schedule::default())));
    for (method, schedule) in scheduled.into_iter().chain([(token.method, token.schedule)]) {
        let (executions, stale_after) = match method {
            Method::Scheduled => (20_000, Some(1_000)),
            Method::Stress => (200_000, None),
            Method::Exhaustive | Method::Loom => (u64::MAX, None),
        };
        let trial = Trial {
            tries_weak_memory: schedule.as_ref().is_some_and(|it| it.variation.tries_weak_memory),
            schedule,
            executions: settings.schedules.unwrap_or(executions).max(1),
            stale_after,
            deadline: Instant::now().checked_add(settings.time.unwrap_or(TIME)),
            ..Trial::new(settings, method, token.seed)
        };
        let tally = runner.run(&case, &trial)?;
        totals.add(&tally, started);
        if let Some(fault) = tally.fault {
            return Ok((totals, Some(Counterexample { case, fault })));
        }
    }
    Ok((totals, None))
}
