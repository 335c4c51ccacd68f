//! The time from the start of a search to its first failure, and to the finished report.

use crate::subjects::hard::{BUGS, Twin};
use crate::subjects::shapes::SHAPES;
use cpu_time::ProcessTime;
use std::fmt::Debug;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use threadcheck_case::{Case, Expected, Tuning};
use threadcheck_lin::{Engine, Failure, Report, Scheduler, explore};
use tracing::field::Field;
use tracing::{Event, Metadata, span};

/// When the search said that it had a proved failure to shrink, or else one to report.
static FOUND_AT: OnceLock<Instant> = OnceLock::new();

struct Stopwatch;

impl tracing::Subscriber for Stopwatch {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("threadcheck")
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if let ("is_proved", "true") | ("message", "reporting") =
                (field.name(), &*format!("{value:?}"))
            {
                FOUND_AT.get_or_init(Instant::now);
            }
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

fn failing_cases() -> Vec<(&'static str, Case)> {
    let known = known_bugs_buggy::CASES.iter().map(|&case| ("known", case));
    let negative = neg_tests::cases().into_iter().map(|case| ("negative", case));
    known.chain(negative).filter(|(_, case)| case.expected != Expected::Pass).collect()
}

pub fn list() {
    failing_cases().iter().for_each(|(suite, case)| println!("{suite}\t{}", case.name));
    BUGS.iter().for_each(|bug| println!("hard\t{}", bug.name));
    SHAPES.iter().for_each(|(name, _)| println!("shape\t{name}"));
}

fn search(name: &str, tuning: &Tuning, twin: Twin) -> Result<Report, Failure> {
    let seed = tuning.seed.expect("there is a seed");
    if let Some(&(_, program)) = SHAPES.iter().find(|shape| shape.0 == name) {
        return explore(program).seed(seed).time(tuning.time.expect("a shape has a time")).run();
    }
    let Some(bug) = BUGS.iter().find(|bug| bug.name == name) else {
        let case = failing_cases().into_iter().find(|(_, case)| case.name == name);
        return (case.expect("a bug's name").1.run)(tuning);
    };
    let test = crate::hard::test(bug, twin).seed(seed);
    let test = test.time(tuning.time.expect("a hard bug has a time"));
    test.engine(tuning.engine.unwrap_or_default())
        .scheduler(tuning.scheduler.unwrap_or_default())
        .run()
}

/// With no seconds, the budget is the default one.
pub fn measure(name: &str, setting: &str, seed: u64, seconds: u64) {
    let (engine, scheduler) = match setting {
        "default" | "mended" => (None, None),
        "random" => (Some(Engine::Scheduled), Some(Scheduler::RandomWalk { switch_rate: 0.25 })),
        "pct" => (Some(Engine::Scheduled), Some(Scheduler::Pct { depth: 3 })),
        "pos" => (Some(Engine::Scheduled), Some(Scheduler::PartialOrder)),
        "stress" => (Some(Engine::Stress), None),
        other => panic!("no setting is called {other}"),
    };
    let time = (seconds > 0).then(|| Duration::from_secs(seconds));
    let tuning = Tuning { seed: Some(seed), time, engine, scheduler, ..Tuning::default() };
    tracing::subscriber::set_global_default(Stopwatch).expect("there is no other subscriber");

    let (start, cpu) = (Instant::now(), ProcessTime::now());
    let result =
        search(name, &tuning, if setting == "mended" { Twin::Mended } else { Twin::Broken });
    let (wall, cpu) = (start.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());
    match result {
        Ok(report) => println!("found=0 executions={} wall={wall} cpu={cpu}", report.executions()),
        Err(failure) => {
            eprintln!("{failure}");
            let first =
                (*FOUND_AT.get().expect("the search reports its phases") - start).as_secs_f64();
            let (executions, calls) = (failure.executions(), failure.operations());
            println!(
                "found=1 executions={executions} first={first} calls={calls} wall={wall} cpu={cpu}"
            );
        }
    }
}
