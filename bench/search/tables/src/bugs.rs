//! Time and executions to a failure.

use crate::programs::{Build, Profile, Program};
use crate::samples::{Sample, figure, header, median, over_seeds, row};

/// A search that misses takes its whole budget, so shuttle gets fewer.
const SEEDS_TO_COMPARE: u64 = 3;
const SHUTTLE_STRATEGIES: [&str; 5] = ["random", "urw", "pct-2", "pct-3", "pct-5"];
const LONG_SECONDS: &str = "10";

/// `SEEDS` in the environment makes a quicker run.
fn seeds() -> u64 {
    std::env::var("SEEDS").map_or(20, |seeds| seeds.parse().expect("SEEDS is a whole number"))
}

fn bugs(ours: &Program, suite: &str) -> Vec<String> {
    let name = |line: &str| Some(line.strip_prefix(suite)?.trim().to_owned());
    ours.text(&["list"]).lines().filter_map(name).collect()
}

fn share_found(samples: &[Sample]) -> String {
    format!("{}/{}", samples.iter().filter(|sample| sample.found()).count(), samples.len())
}

fn milliseconds(samples: &[Sample], field: &str) -> String {
    figure(median(samples, |sample| 1000.0 * sample.until_found(field)))
}

fn executions(samples: &[Sample]) -> String {
    figure(median(samples, |sample| sample.until_found("executions")))
}

const IN_FULL: [&str; 4] = ["found", "executions", "ms to find", "ms with the report"];

fn in_full(samples: &[Sample]) -> [String; 4] {
    let [first, wall] = ["first", "wall"].map(|field| milliseconds(samples, field));
    [share_found(samples), executions(samples), first, wall]
}

/// shuttle's strategy that finds the bug for the most seeds, and then soonest.
fn best_of_shuttle(peers: &Program, suite: &str, bug: &str) -> [String; 4] {
    let mut best = ("-", Vec::new(), (usize::MAX, f64::INFINITY));
    for strategy in SHUTTLE_STRATEGIES {
        // One that is slower for every seed than the best is at its slowest need not go on.
        let slowest = best.1.iter().map(|it: &Sample| it.until_found("first")).reduce(f64::max);
        let seconds = slowest.filter(|it| it.is_finite()).map(|it| it.ceil().to_string());
        let seconds = seconds.as_deref().unwrap_or(LONG_SECONDS);
        let search = |seed: &str| peers.sample(&[suite, strategy, bug, seed, seconds]);
        let samples = over_seeds(SEEDS_TO_COMPARE.min(seeds()), search);
        let misses = samples.iter().filter(|it| !it.found()).count();
        let rank = (misses, median(&samples, |it| it.until_found("first")));
        if rank < best.2 {
            best = (if misses < samples.len() { strategy } else { "-" }, samples, rank);
        }
    }
    let (strategy, samples, _) = best;
    [strategy.into(), share_found(&samples), executions(&samples), milliseconds(&samples, "first")]
}

fn of_ours(ours: &Program, bug: &str, seconds: &str) -> Vec<Sample> {
    over_seeds(seeds(), |seed| ours.sample(&["find", bug, "default", seed, seconds]))
}

/// A suite of bugs with the default budget.
pub fn by_default(suite: &str, profile: Profile) {
    let ours = Program::build("ours", Build::Instrumented, profile);
    header(&[&["bug"][..], &IN_FULL].concat());
    let mut logarithms = Vec::new();
    for bug in bugs(&ours, suite) {
        let samples = of_ours(&ours, &bug, "0");
        logarithms.push(median(&samples, |it| it.until_found("executions")).ln());
        row([bug].into_iter().chain(in_full(&samples)));
    }
    let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
    println!("\nThe geometric mean of the executions is {}.", figure(mean.exp()));
}

pub fn beside_shuttle(suite: &str) {
    let ours = Program::build("ours", Build::Instrumented, Profile::Release);
    let peers = Program::of_peers(Profile::Release);
    header(&[&["bug"][..], &IN_FULL, &["shuttle's best"], &IN_FULL[..3]].concat());
    for bug in bugs(&ours, suite) {
        let cells = in_full(&of_ours(&ours, &bug, LONG_SECONDS));
        let of_shuttle = best_of_shuttle(&peers, suite, &bug);
        row([bug].into_iter().chain(cells).chain(of_shuttle));
    }
}

/// Shows that the hard bugs are the only thing wrong with their structures.
pub fn twins() {
    let ours = Program::build("ours", Build::Instrumented, Profile::Release);
    let passes = bugs(&ours, "hard").into_iter().map(|bug| {
        let sample = ours.sample(&["find", &bug, "mended", "1", "2"]);
        assert!(!sample.found(), "the mended twin of `{bug}` fails");
        sample.get("executions")
    });
    println!("Every mended twin passes, in {} executions in all.", figure(passes.sum()));
}
