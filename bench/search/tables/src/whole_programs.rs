//! Executions a second of programs that start their own threads.

use crate::programs::{Build, Profile, Program};
use crate::rates::{SEEDS, per_cpu_second};
use crate::samples::{Sample, figure, header, median, middle, over_seeds, row};

const SPAWNING: [(&str, &str); 2] = [
    ("bare", "spawn and join 2 threads"),
    ("locals", "the same, with a thread-local that has a destructor"),
];

pub fn rates() {
    let peers = Program::of_peers(Profile::Release);
    let ours = Program::build("ours", Build::Instrumented, Profile::Release);
    let service = Program::build("service", Build::Instrumented, Profile::Debug);
    header(&["program", "profile", "ours", "ours, by the wall clock", "shuttle", "ratio"]);
    for (name, title) in SPAWNING {
        // They take turns, so that a slow minute of the machine's hits both.
        let by_turns = |seed: u64| {
            let arguments = ["spawn", name, &seed.to_string(), "20000"];
            (ours.sample(&arguments), peers.sample(&arguments))
        };
        let (ours, theirs): (Vec<_>, Vec<_>) = (1..=SEEDS).map(by_turns).unzip();
        let pairs = ours.iter().zip(&theirs);
        let ratio = middle(pairs.map(|(a, b)| per_cpu_second(a) / per_cpu_second(b)));
        let peer = [figure(median(&theirs, per_cpu_second)), format!("**{ratio:.2}x**")];
        row(our_cells(title, "release", &ours).into_iter().chain(peer));
    }
    let samples = over_seeds(SEEDS, |seed| service.sample(&[seed, "500"]));
    let title = "tokio: 2 workers, a timer and a loopback connection";
    row(our_cells(title, "debug", &samples).into_iter().chain(["-", "-"].map(String::from)));
}

fn our_cells(title: &str, profile: &str, samples: &[Sample]) -> [String; 4] {
    let by_wall_clock = median(samples, |it| it.get("executions") / it.get("wall"));
    [title.into(), profile.into(), figure(median(samples, per_cpu_second)), figure(by_wall_clock)]
}
