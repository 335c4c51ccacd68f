//! Distinct schedules and executions a second.

use crate::programs::{Build, Profile, Program};
use crate::samples::{Sample, figure, header, median, middle, over_seeds, row};

const WORKLOADS: [&str; 3] = ["fetch_add", "mutex", "stack"];
pub const SEEDS: u64 = 11;
const PEERS: [&str; 5] = ["shuttle-random", "shuttle-pct", "shuttle-urw", "loom", "threads"];
const FRONTS: [&str; 3] = ["lin", "stm", "unjudged"];

pub fn per_cpu_second(sample: &Sample) -> f64 {
    sample.get("executions") / sample.get("cpu")
}

fn distinct_per_cpu_second(sample: &Sample) -> f64 {
    sample.get("distinct_share") * per_cpu_second(sample)
}

/// One row of the table: a program, and which of its tools or fronts it runs.
struct Contestant<'a> {
    program: &'a Program,
    /// `None` for a peer.
    build: Option<&'static str>,
    name: &'static str,
    /// For each workload, one for each seed.
    samples: [Vec<Sample>; 3],
}

impl Contestant<'_> {
    fn measure(&mut self, workload: usize, seed: &str, executions: &str) {
        self.samples[workload].push(self.program.sample(&match self.build {
            None => ["rate", self.name, WORKLOADS[workload], seed, executions],
            Some(_) => ["rate", WORKLOADS[workload], self.name, seed, executions],
        }));
    }

    /// Samples of one seed were taken within seconds of each other, so they are compared in pairs.
    fn ratio_to(&self, other: &Self, workload: usize) -> f64 {
        let pairs = self.samples[workload].iter().zip(&other.samples[workload]);
        middle(
            pairs.map(|(ours, theirs)| {
                distinct_per_cpu_second(ours) / distinct_per_cpu_second(theirs)
            }),
        )
    }

    fn cell(&self, workload: usize, all: &[Self]) -> String {
        let rates = [distinct_per_cpu_second, per_cpu_second];
        let [distinct, all_runs] = rates.map(|rate| figure(median(&self.samples[workload], rate)));
        let shuttles = all.iter().filter(|it| it.name.starts_with("shuttle"));
        let ratio = shuttles.map(|it| self.ratio_to(it, workload)).fold(f64::INFINITY, f64::min);
        match self.build {
            None => format!("{distinct} of {all_runs}"),
            Some(_) => format!("{distinct} of {all_runs} (**{ratio:.1}x**)"),
        }
    }
}

pub fn beside_peers() {
    header(&[
        "profile",
        "tool",
        "`fetch_add`, 2 x 15",
        "`Mutex<Vec>`, 2 x 15",
        "Treiber stack, 3 x 5",
    ]);
    for (profile, profile_name) in [(Profile::Release, "release"), (Profile::Debug, "debug")] {
        let executions = if profile == Profile::Release { "20000" } else { "2000" };
        let peers = Program::of_peers(profile);
        let mut ours = vec![("instrumented", Program::build("ours", Build::Instrumented, profile))];
        if profile == Profile::Debug {
            ours.push(("plain", Program::build("ours", Build::Plain, profile)));
        }
        let enter =
            |program, build, name| Contestant { program, build, name, samples: Default::default() };
        let mut all = Vec::from(PEERS.map(|name| enter(&peers, None, name)));
        for (build, program) in &ours {
            all.extend(FRONTS.map(|name| enter(program, Some(*build), name)));
        }
        // They take turns, so that a slow minute of the machine's hits them all.
        for workload in 0..WORKLOADS.len() {
            for seed in 1..=SEEDS {
                all.iter_mut().for_each(|it| it.measure(workload, &seed.to_string(), executions));
            }
        }
        for it in &all {
            let tool =
                it.build.map_or(it.name.to_owned(), |build| format!("ours, {build}, {}", it.name));
            let cells = (0..WORKLOADS.len()).map(|workload| it.cell(workload, &all));
            row([profile_name.to_owned(), tool].into_iter().chain(cells));
        }
    }
}

pub fn growth() {
    let ours = Program::build("ours", Build::Instrumented, Profile::Release);
    header(&["threads", "1 call each", "5 calls", "20 calls", "50 calls"]);
    for threads in ["2", "3", "4", "8"] {
        let cells = ["1", "5", "20", "50"].map(|calls| {
            let samples = over_seeds(3, |seed| ours.sample(&["growth", threads, calls, seed]));
            let megabytes = median(&samples, |sample| sample.get("kilobytes") / 1024.0);
            let undecided = median(&samples, |it| {
                it.get("undecided") / (it.get("undecided") + it.get("executions"))
            });
            let note = if undecided > 0.0 {
                format!(", {:.0}% undecided", 100.0 * undecided)
            } else {
                String::new()
            };
            format!("{}/s, {megabytes:.0} MB{note}", figure(median(&samples, per_cpu_second)))
        });
        row([threads.to_owned()].into_iter().chain(cells));
    }
}
