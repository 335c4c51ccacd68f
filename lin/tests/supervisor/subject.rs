//! Runs part of a test in a process of its own, to watch that process from outside.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};
use tempfile::TempDir;

const FOLDER_VARIABLE: &str = "SUBJECT_FOLDER";

/// The calling test, started again with an empty folder for its package.
pub(crate) struct Subject {
    folder: TempDir,
}

impl Subject {
    /// In the new process, this runs `body` and gives `None`.
    pub(crate) fn new(body: impl FnOnce()) -> Option<Self> {
        if env::var_os(FOLDER_VARIABLE).is_some() {
            body();
            return None;
        }
        Some(Self { folder: TempDir::new().unwrap() })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `variables` are `NAME=VALUE`, with spaces between.
    pub(crate) fn start(&self, variables: &str) -> Running {
        let output =
            tempfile::Builder::new().prefix("output").tempfile_in(self.folder.path()).unwrap();
        let (file, output) = output.keep().unwrap();
        let mut command = threadcheck_process::this_program();
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
        for name in ["ISOLATE", "REGRESSIONS", "REPLAY", "TIME", "SOAK_JOURNAL"] {
            command.env_remove(format!("THREADCHECK_{name}"));
        }
        command
            .envs([FOLDER_VARIABLE, "CARGO_MANIFEST_DIR"].map(|name| (name, self.folder.path())));
        command
            .env("THREADCHECK_LOGS", self.path("logs"))
            .env("THREADCHECK_SEED", "1")
            .env("RUST_BACKTRACE", "0");
        command.envs(variables.split_whitespace().map(|pair| pair.split_once('=').unwrap()));
        command.current_dir(self.folder.path()).stdout(file.try_clone().unwrap()).stderr(file);
        // A shell makes its background jobs ignore Ctrl+C.
        // SAFETY: `signal` is async-signal-safe.
        #[cfg(unix)]
        unsafe {
            let restore = || Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL));
            std::os::unix::process::CommandExt::pre_exec(&mut command, restore);
        }
        Running { child: command.spawn().unwrap(), output }
    }

    pub(crate) fn run(&self, variables: &str) -> (ExitStatus, String) {
        self.start(variables).finish()
    }

    /// Waits until the subject has called [`signal`].
    pub(crate) fn wait_for(&self, name: &str) {
        wait_until(name, || self.path(name).exists());
    }
}

/// Tells the watching test that the subject has got this far.
pub(crate) fn signal(name: &str) {
    File::create(name).unwrap();
}

pub(crate) struct Running {
    child: Child,
    output: PathBuf,
}

impl Running {
    #[cfg(target_os = "linux")]
    pub(crate) fn send(&self, signal: i32) {
        // SAFETY: touches no memory. The child has not been reaped, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn finish(mut self) -> (ExitStatus, String) {
        wait_until("the subject's end", || self.child.try_wait().unwrap().is_some());
        (
            self.child.wait().unwrap(),
            String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned(),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Every file below `folder`.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}
