//! What threadcheck adds to a clean debug build of one small test.

use crate::programs::{Build, bench_folder, cargo, children_cpu_seconds};
use crate::samples::{header, row};
use std::fs;
use std::time::Instant;

const TEST: &str = r#"
#[test]
fn counter() {
    threadcheck_lin::Test::new(std::sync::atomic::AtomicU8::default)
        .op("add", |count| count.fetch_add(1, std::sync::atomic::Ordering::SeqCst))
        .check();
}
"#;

pub fn cost() {
    let folder = bench_folder().join("target/clean-build");
    let with_lin = ("threadcheck-lin = { path = \"../../../../lin\" }", TEST);
    assert!(
        cargo(Build::Instrumented)
            .arg("--version")
            .output()
            .expect("cargo starts")
            .status
            .success()
    );
    header(&["clean build", "seconds", "CPU seconds"]);
    for (name, (dependency, source), build) in [
        ("an empty crate", ("", ""), Build::Plain),
        ("with shuttle", ("shuttle = \"0.9\"", ""), Build::Plain),
        ("with threadcheck-lin", with_lin, Build::Plain),
        ("with threadcheck-lin, instrumented", with_lin, Build::Instrumented),
    ] {
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("src")).expect("the target folder is writable");
        let manifest = format!(
            "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n[dev-dependencies]\n{dependency}\n"
        );
        fs::write(folder.join("Cargo.toml"), manifest).expect("as above");
        fs::write(folder.join("src/lib.rs"), source).expect("as above");
        let run = |build, arguments: &[&str]| {
            let output =
                cargo(build).args(arguments).current_dir(&folder).output().expect("cargo starts");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        };
        run(Build::Plain, &["fetch"]);
        let (start, cpu) = (Instant::now(), children_cpu_seconds());
        run(build, &["test", "--no-run"]);
        let times = [start.elapsed().as_secs_f64(), children_cpu_seconds() - cpu];
        row([name.to_owned()].into_iter().chain(times.map(|seconds| format!("{seconds:.1}"))));
    }
}
