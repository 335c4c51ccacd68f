//! Executions a second.

use crate::programs::{Build, Profile, Program};
use crate::samples::{Sample, figure, header, median, middle, over_seeds, row};

const WORKLOADS: [&str; 3] = ["fetch_add", "mutex", "stack"];
const SEEDS: u64 = 11;
const PEERS: [&str; 4] = ["shuttle-random", "shuttle-pct", "loom", "threads"];
const FRONTS: [&str; 3] = ["lin", "stm", "unjudged"];

fn per_cpu_second(sample: &Sample) -> f64 {
    sample.get("executions") / sample.get("cpu")
}

fn per_second(sample: &Sample) -> f64 {
    sample.get("executions") / sample.get("wall")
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
    fn measure(&mut self, workload: usize, seed: &str) {
        self.samples[workload].push(self.program.sample(&match self.build {
            None => ["rate", self.name, WORKLOADS[workload], seed],
            Some(_) => ["rate", WORKLOADS[workload], self.name, seed],
        }));
    }

    /// Samples of one seed were taken within seconds of each other, so they are compared in pairs.
    fn ratio_to(&self, other: &Self, workload: usize) -> f64 {
        let pairs = self.samples[workload].iter().zip(&other.samples[workload]);
        middle(pairs.map(|(ours, theirs)| per_cpu_second(ours) / per_cpu_second(theirs)))
    }

    fn cell(&self, workload: usize, all: &[Self]) -> String {
        let [cpu, wall] =
            [per_cpu_second, per_second].map(|rate| figure(median(&self.samples[workload], rate)));
        let ratio_to_best = |is_rival: &dyn Fn(&Self) -> bool| {
            let ratios = all.iter().filter(|it| is_rival(it)).map(|it| self.ratio_to(it, workload));
            ratios.fold(f64::INFINITY, f64::min)
        };
        let ratio = ratio_to_best(&|it| it.name.starts_with("shuttle"));
        let judging = 1.0 - ratio_to_best(&|it| it.build == self.build && it.name == "unjudged");
        match (self.build, self.name) {
            (None, _) => format!("{cpu} / {wall}"),
            (_, "unjudged") => format!("{cpu} / {wall} ({ratio:.1}x)"),
            _ => format!("{cpu} / {wall} (**{ratio:.1}x**, {:.0}%)", 100.0 * judging.max(0.0)),
        }
    }
}

pub fn beside_peers() {
    header(&[
        "profile",
        "tool",
        "`fetch_add`, 2 x 5",
        "`Mutex<Vec>`, 2 x 5",
        "Treiber stack, 3 x 3",
    ]);
    for (profile, profile_name) in [(Profile::Release, "release"), (Profile::Debug, "debug")] {
        let peers = Program::build("peers", Build::Plain, profile);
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
                all.iter_mut().for_each(|it| it.measure(workload, &seed.to_string()));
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
