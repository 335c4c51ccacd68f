//! `cargo threadcheck generate`: writes Lin tests from a crate's public API.
//!
//! The idea is ConTeGe's (Pradel and Gross): an API is all that a generator needs, since the structure
//! run alone is its own specification. That tool makes and runs single tests. This one writes the list of
//! operations, for a person to keep, and leaves scenarios to Lin.
//!
//! It reads the `api`, lets `plan` propose a `subject` for each type, keeps what survives the `trial`,
//! and writes the `file`.

mod api;
mod code;
mod file;
mod options;
mod plan;
mod project;
mod scratch;
mod subject;
mod summary;
mod trial;

pub(crate) use options::GenerateOptions;

use crate::output::harmless_lines;
use anyhow::{Context, Result, bail, ensure};
use api::Api;
use plan::Proposal;
use project::HostProject;
use scratch::ScratchPackage;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

pub(crate) fn run(options: &GenerateOptions) -> Result<ExitCode> {
    let output = &options.output;
    ensure!(!output.is_dir(), "{} is a folder; name a file in it", output.display());
    let is_free = options.force || output.symlink_metadata().is_err();
    ensure!(
        is_free,
        "{} exists; name another file, or overwrite it with --force",
        output.display()
    );
    let project = HostProject::find(options)?;
    let (scratch, tested) = (ScratchPackage::create(&project)?, &project.tested);
    let package = format!("{} {}", tested.package.name, tested.package.version);

    eprintln!("Reading the API of {package}");
    let library = tested.package.library().unwrap_or_default();
    let api = Api::read(&library, &tested.name, |library| scratch.document(library))?;
    let Proposal { mut subjects, mut untested } = plan::propose(&api, &options.types)?;
    if !subjects.is_empty() {
        eprintln!(
            "Compiling its operations, to try them. That runs the crate's code, with your permissions."
        );
        subjects = trial::run(&scratch, &subjects, api.reclamation(), &mut untested)?;
    }
    let summary = harmless_lines(&summary::describe(&subjects, &untested));
    if subjects.is_empty() {
        bail!(
            "no type of {package} can be tested: that takes a public type that threads can share, or a pair \
             of ends, which may be behind a feature\n{summary}"
        );
    }

    let name = output.file_stem().unwrap_or_default().to_string_lossy();
    let words = ["cargo threadcheck test --test", &name].into_iter();
    let command =
        Vec::from_iter(words.chain(project.feature_options.iter().map(|it| &**it))).join(" ");
    let text = formatted(file::write(&package, &command, &subjects), &project);
    save(output, &text, options.force)
        .with_context(|| format!("cannot write {}", output.display()))?;
    println!("{summary}\n\nWrote {}. Run it with `{command}`.", output.display());
    Ok(ExitCode::SUCCESS)
}

/// Formats it as `cargo fmt` would in the package. Without rustfmt the file is still of use.
fn formatted(text: String, project: &HostProject) -> String {
    let attempt = || {
        let mut command = Command::new(env::var_os("RUSTFMT").unwrap_or_else(|| "rustfmt".into()));
        command
            .args(["--edition", &project.host.edition])
            .current_dir(project.host.manifest_path.parent()?);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        _ = child.stdin.take()?.write_all(text.as_bytes());
        let output = child
            .wait_with_output()
            .ok()
            .filter(|it| it.status.success() && !it.stdout.is_empty())?;
        String::from_utf8(output.stdout).ok()
    };
    attempt().unwrap_or_else(|| {
        eprintln!("warning: rustfmt did not run, so the file is not formatted");
        text
    })
}

/// The file appears whole or not at all, even if another of its name has appeared meanwhile.
fn save(path: &Path, text: &str, may_overwrite: bool) -> Result<()> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |it| fs::File::create_new(it))?;
    draft.write_all(text.as_bytes())?;
    if may_overwrite { draft.persist(path) } else { draft.persist_noclobber(path) }?;
    Ok(())
}
