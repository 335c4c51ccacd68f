//! A package of our own in the target folder, in which code is tried without touching the user's.
//!
//! It has the dependencies, features, lock file and profiles that the user's tests have, so the two share
//! their builds. Cargo cannot document a dev-dependency, and here none is one.

use super::project::{Dependency, HostProject, cargo};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};
use threadcheck_process::Exclusion;
use toml::{Table, Value};

const NAME: &str = "threadcheck-trial";
const SOURCE: &str = "main.rs";

pub(super) struct ScratchPackage<'a> {
    project: &'a HostProject,
    folder: PathBuf,
    _lock: Exclusion,
}

/// What came of compiling a program.
pub(super) struct BuildOutcome {
    pub(super) executable: Option<PathBuf>,
    pub(super) complaints: Vec<Complaint>,
    /// All the errors, as cargo and rustc print them.
    pub(super) errors: String,
}

/// An error or a warning, at a line of the program that is counted from 1.
pub(super) struct Complaint {
    pub(super) line: usize,
    pub(super) message: String,
}

#[derive(Deserialize)]
struct CargoMessage {
    executable: Option<PathBuf>,
    message: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    rendered: Option<String>,
    spans: Vec<DiagnosticSpan>,
}

#[derive(Deserialize)]
struct DiagnosticSpan {
    file_name: String,
    line_start: usize,
    is_primary: bool,
    expansion: Option<Box<MacroExpansion>>,
}

#[derive(Deserialize)]
struct MacroExpansion {
    span: DiagnosticSpan,
}

impl DiagnosticSpan {
    fn line(&self) -> Option<usize> {
        if self.file_name == SOURCE {
            Some(self.line_start)
        } else {
            self.expansion.as_ref()?.span.line()
        }
    }
}

impl<'a> ScratchPackage<'a> {
    pub(super) fn create(project: &'a HostProject) -> Result<Self> {
        let folder = project.target_dir().join("threadcheck").join("generate");
        let cannot_write = || format!("cannot write in {}", folder.display());
        let mut lock = fs::create_dir_all(&folder)
            .and_then(|()| Exclusion::open(&folder))
            .with_context(cannot_write)?;
        lock.exclude_others();
        let lock_file = fs::read(project.workspace_root().join("Cargo.lock"))
            .context("cannot read Cargo.lock")?;
        let manifest = manifest(project)?.to_string().into_bytes();
        for (name, bytes) in [("Cargo.toml", &*manifest), ("Cargo.lock", &lock_file), (SOURCE, b"")]
        {
            fs::write(folder.join(name), bytes).with_context(cannot_write)?;
        }
        Ok(Self { project, folder, _lock: lock })
    }

    fn cargo(&self, subcommand: &str, target_dir: &Path) -> std::process::Command {
        let mut command = cargo(subcommand, Some(&self.folder.join("Cargo.toml")));
        command.arg("--target-dir").arg(target_dir);
        command
    }

    /// Rustdoc's JSON for the tested crate, or for one that it depends on.
    pub(super) fn document(&self, library: &str) -> Result<Vec<u8>> {
        let package = self
            .project
            .package_of(library)
            .with_context(|| format!("no dependency is called `{library}`"))?;
        // Build scripts watch `RUSTC_BOOTSTRAP`, so in the user's target folder it would rebuild much.
        let target_dir = self.folder.join("documentation");
        let places = || {
            let platforms =
                fs::read_dir(&target_dir).into_iter().flatten().flatten().map(|it| it.path());
            platforms
                .chain([target_dir.clone()])
                .map(|it| it.join("doc").join(library).with_extension("json"))
        };
        places().for_each(|stale| _ = fs::remove_file(stale));
        let mut command = self.cargo("rustdoc", &target_dir);
        command
            .args(["--lib", "--package", &package.specification(), "--"])
            .env("RUSTC_BOOTSTRAP", library);
        command.args(["-Zunstable-options", "--output-format=json", "--cap-lints=allow"]);
        // Private fields show which types can change, and public aliases often lead to hidden types.
        command.args(["--document-private-items", "--document-hidden-items"]);
        let output = command.output().context("cannot run cargo")?;
        ensure!(
            output.status.success(),
            "rustdoc cannot read `{}`\n{}",
            package.name,
            String::from_utf8_lossy(&output.stderr)
        );
        places().find_map(|it| fs::read(it).ok()).context("rustdoc wrote no JSON")
    }

    pub(super) fn build(&self, source: &str) -> Result<BuildOutcome> {
        let path = self.folder.join(SOURCE);
        fs::write(&path, source).with_context(|| format!("cannot write {}", path.display()))?;
        let mut command = self.cargo("build", self.project.target_dir());
        let output = command.arg("--message-format=json").output().context("cannot run cargo")?;
        let mut outcome =
            BuildOutcome { executable: None, complaints: Vec::new(), errors: String::new() };
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let Ok(CargoMessage { executable, message }) = serde_json::from_str(line) else {
                continue;
            };
            outcome.executable = executable.or(outcome.executable);
            let Some(Diagnostic { message, level, rendered, mut spans }) = message else {
                continue;
            };
            outcome.errors.extend(rendered.filter(|_| level == "error"));
            spans.sort_by_key(|it| !it.is_primary);
            outcome.complaints.extend(
                spans.iter().find_map(DiagnosticSpan::line).map(|line| Complaint { line, message }),
            );
        }
        outcome.errors += &String::from_utf8_lossy(&output.stderr);
        Ok(outcome)
    }
}

fn manifest(project: &HostProject) -> Result<Table> {
    let (root, edition) = (project.workspace_root(), &*project.host.edition);
    let theirs = fs::read_to_string(root.join("Cargo.toml"))
        .context("cannot read the workspace's Cargo.toml")?;
    let mut theirs: Table = theirs.parse().context("cannot read the workspace's Cargo.toml")?;
    let resolver =
        ["workspace", "package"].iter().find_map(|it| theirs.get(*it)?.get("resolver")).cloned();
    let workspace = Table::from_iter(resolver.map(|it| ("resolver".to_owned(), it)));
    let dependencies = Table::from_iter(
        project.dependencies.iter().map(|it| (it.name.clone(), dependency(it).into())),
    );
    let mut manifest = toml::toml! {
        package = { name = NAME, edition = edition }
        bin = [{ name = NAME, path = SOURCE }]
        workspace = workspace
        dependencies = dependencies
    };
    let patches = theirs.get_mut("patch").and_then(Value::as_table_mut).into_iter().flatten();
    for (_, patch) in patches.filter_map(|it| it.1.as_table_mut()).flatten() {
        if let Some(Value::String(path)) = patch.get_mut("path") {
            *path = root.join(&path).display().to_string();
        }
    }
    manifest.extend(["patch", "profile"].into_iter().filter_map(|it| theirs.remove_entry(it)));
    // Cargo overrides this for tests, which must survive a panic.
    let profile = manifest.get_mut("profile").and_then(|it| it.get_mut("dev")?.as_table_mut());
    profile.map(|it| it.remove("panic"));
    Ok(manifest)
}

fn dependency(Dependency { package, features, .. }: &Dependency) -> Table {
    let folder = package.manifest_path.with_file_name("").display().to_string();
    let version = ("version", format!("={}", package.version));
    let source =
        match package.source.as_deref().map(|it| (it, it.split_once('+').unwrap_or(("", it)))) {
            None => vec![("path", folder)],
            Some((_, ("git", address))) => {
                let address = address.split('#').next().unwrap_or(address);
                let (url, query) = address.split_once('?').unwrap_or((address, ""));
                let reference =
                    query.split_once('=').map(|(kind, name)| (kind, name.replace("%2F", "/")));
                [("git", url.to_owned())].into_iter().chain(reference).collect()
            }
            Some((_, (_, index))) if index.ends_with("/rust-lang/crates.io-index") => vec![version],
            Some((_, ("registry", index)) | (index, _)) => {
                vec![version, ("registry-index", index.to_owned())]
            }
        };
    let mut table =
        Table::from_iter(source.into_iter().map(|(key, value)| (key.to_owned(), value.into())));
    table.insert("package".into(), package.name.clone().into());
    table.insert("default-features".into(), false.into());
    table.insert("features".into(), Vec::from_iter(features.iter().cloned()).into());
    table
}
