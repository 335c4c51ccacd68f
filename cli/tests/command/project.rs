//! The projects that the command is run on.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub(crate) struct Project {
    pub(crate) root: PathBuf,
    target_dir: Option<PathBuf>,
    _scratch: Option<TempDir>,
}

impl Project {
    /// One of `tests/fixtures`. They all share a target folder.
    pub(crate) fn fixture(name: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
        Self {
            root,
            target_dir: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures")),
            _scratch: None,
        }
    }

    /// This workspace, in its own target folder, where the instrumented tests are built anyway.
    pub(crate) fn workspace() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
        Self {
            root,
            target_dir: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("")),
            _scratch: None,
        }
    }

    /// A new package with this `main.rs`, in a folder whose name needs quoting.
    pub(crate) fn with_main(source: &str) -> Self {
        let scratch = tempfile::Builder::new().prefix("a \"project\" é").tempdir().unwrap();
        let project =
            Self { root: scratch.path().to_owned(), target_dir: None, _scratch: Some(scratch) };
        project.write("Cargo.toml", "[package]\nname = 'tiny'\nedition = '2024'\n[workspace]\n");
        project.write("src/main.rs", source);
        project
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub(crate) fn write_script(&self, name: &str, body: &str) -> PathBuf {
        // A child writes the script: a file that this process had open while another test forked could not be run.
        let (draft, path) =
            (self.write("draft", &format!("#!/bin/sh\n{body}\n")), self.root.join(name));
        assert!(Command::new("cp").arg(draft).arg(&path).status().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub(crate) fn threadcheck(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_cargo-threadcheck"), &format!("threadcheck {line}"))
    }

    pub(crate) fn cargo(&self, line: &str) -> Command {
        self.command(env!("CARGO"), line)
    }

    pub(crate) fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let settings = [
                "THREADCHECK_",
                "NEXTEST",
                "RUSTFLAGS",
                "RUSTC_W",
                "CARGO_TARGET_DIR",
                "CARGO_BUILD_",
            ];
            if settings.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.envs(self.target_dir.iter().map(|folder| ("CARGO_TARGET_DIR", folder)));
        command
            .args(line.split_whitespace())
            .current_dir(&self.root)
            .env("CARGO_TERM_COLOR", "never");
        command
    }
}

pub(crate) trait Expect {
    /// Runs to the end, checks the exit code, and gives the output followed by the errors.
    fn exits_with(&mut self, code: i32) -> String;
}

impl Expect for Command {
    #[track_caller]
    fn exits_with(&mut self, code: i32) -> String {
        let output = self.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "{text}");
        text
    }
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// The wait may include a build.
pub(crate) fn wait_until(mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(1200));
        thread::sleep(Duration::from_millis(20));
    }
}
