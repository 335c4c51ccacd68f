//! The library that is linked into tests which do not depend on threadcheck.
//!
//! It is built from [embedded source](SOURCES), apart from the user's project, so their dependencies never
//! meet. Its archives go last on the linker's command line. A test that has threadcheck already thus
//! keeps its own, and takes nothing from them.

use super::compiler::{Compiler, output_of};
use super::recipe::Compilation;
use super::target::Target;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use toml::{Table, Value};

/// The name of the file that lists the linker's arguments, one on each line.
pub(super) const LINK_FILE: &str = "threadcheck-link";

const SOURCES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/library.rs"));
const WORKSPACE: &str = include_str!("../../embedded/library_workspace.toml");
const PROBE: &str = include_str!("../../embedded/linked_probe.rs");

/// Finds or builds it under `parent`, and gives its [`LINK_FILE`], whose path changes whenever the library does.
/// `tools` is the folder of the shims.
pub(crate) fn prepare(parent: &Path, tools: &Path, compiler: &Compiler) -> Result<PathBuf> {
    let target = compiler.target();
    ensure!(
        target.is_linux(),
        "tests that do not use threadcheck can be explored only on Linux, not on {}; mark them \
         `#[threadcheck::test]`, and run `cargo threadcheck test`",
        target.0
    );
    let mut hasher = DefaultHasher::new();
    (SOURCES, WORKSPACE, PROBE, include_str!("library.rs"), tools).hash(&mut hasher);
    let link_file = parent.join(format!("{:016x}", hasher.finish())).join(LINK_FILE);
    if !link_file.exists() {
        eprintln!("   Compiling threadcheck's library, once for this project and toolchain");
    }
    // A file that another version of the command has left could clash with one of ours.
    let mut hasher = DefaultHasher::new();
    (Vec::from_iter(SOURCES.iter().map(|&(name, _)| name)), tools).hash(&mut hasher);
    let folder = parent.join(format!("{:016x}", hasher.finish()));
    write_sources(&folder, target)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    let mut archives = build(&folder, &compiler.path("sysroot")?.join("bin/rustc"), target)?;
    // GNU ld does not go back to std's archives for what only ours need.
    let of_std = fs::read_dir(compiler.path("target-libdir")?)?;
    archives.extend(of_std.flatten().map(|it| it.path()).filter(is_archive));

    let probe = link_file.with_file_name("probe.o");
    if !probe.exists() {
        let flags = Compilation(vec![format!("--target={}", target.0)]).rustc_flags(tools);
        let draft = tempfile::tempdir_in(parent)?;
        let object = draft.path().join("probe.o");
        output_of(
            compiler.compile(PROBE, &object)?.args(["--crate-type=lib", "--emit=obj"]).args(flags),
        )?;
        write_atomically(&probe, &fs::read(object)?)?;
    }

    archives.sort();
    let files =
        String::from_iter([probe].iter().chain(&archives).map(|it| format!("{}\n", it.display())));
    let arguments = format!(
        "-Wl,-u,THREADCHECK_BEFORE_MAIN\n-Wl,--start-group\n{files}-Wl,--end-group\n-lgcc_s\n-lm\n-lc\n"
    );
    write_atomically(&link_file, arguments.as_bytes())?;
    Ok(link_file)
}

#[expect(clippy::ptr_arg, reason = "it is a filter")]
fn is_archive(file: &PathBuf) -> bool {
    file.extension().is_some_and(|it| it == "rlib")
}

/// Another run of the command may be reading the file.
fn write_atomically(file: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(file).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let folder = file.with_file_name("");
    fs::create_dir_all(&folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, bytes)?;
    Ok(draft.persist(file).map(drop)?)
}

/// Makes a workspace of the crates.
pub(crate) fn write_sources(folder: &Path, target: Target<'_>) -> Result<()> {
    for &(name, bytes) in SOURCES {
        let file = folder.join("internal").join(name);
        match file.ends_with("manifest.toml") {
            true => write_atomically(
                &file.with_file_name("Cargo.toml"),
                standalone(bytes, target)?.as_bytes(),
            )?,
            false => write_atomically(&file, bytes)?,
        }
    }
    write_atomically(&folder.join("Cargo.toml"), WORKSPACE.as_bytes())
}

/// A crate's manifest with only what this build needs, and nothing inherited from our workspace.
fn standalone(manifest: &[u8], target: Target<'_>) -> Result<String> {
    let mut manifest: Table = toml::from_slice(manifest)?;
    let name = manifest["package"]["name"].as_str().unwrap_or_default().to_owned();
    let version = env!("CARGO_PKG_VERSION");
    manifest.retain(|key, _| ["dependencies", "target"].contains(&key));
    // Offline, cargo could not resolve a crate that it has never downloaded.
    if let Some(Value::Table(by_platform)) = manifest.get_mut("target") {
        by_platform.retain(|platform, _| platform.contains("windows") == target.is_windows());
    }
    if let Some(Value::Table(dependencies)) = manifest.get_mut("dependencies") {
        dependencies.retain(|_, dependency| dependency.get("optional").is_none());
        for (name, dependency) in dependencies {
            if let Some(folder) = name.strip_prefix("threadcheck-") {
                *dependency =
                    Table::from_iter([("path".into(), format!("../{folder}").into())]).into();
            }
        }
    }
    Ok(format!("[package]\nname = {name:?}\nversion = {version:?}\nedition = \"2024\"\n{manifest}"))
}

fn build(folder: &Path, rustc: &Path, target: Target<'_>) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    let run = |options: &[&str]| {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.args([
            "build",
            "--quiet",
            "--profile=linked",
            "--message-format=json-render-diagnostics",
        ]);
        command.args(["--package=threadcheck-search", "--target", target.0]).args(options);
        command
            .arg("--manifest-path")
            .arg(folder.join("Cargo.toml"))
            .arg("--target-dir")
            .arg(folder.join("target"));
        command
            .env(
                "CARGO_ENCODED_RUSTFLAGS",
                "--cfg=threadcheck\x1f--cap-lints=allow\x1f-Cforce-frame-pointers=yes",
            )
            .env("RUSTC", rustc);
        // In the project's folder, cargo would take its configuration, and perhaps only its vendored crates.
        command
            .current_dir("/")
            .env_remove("THREADCHECK_PORTABLE")
            .output()
            .context("cannot run cargo")
    };
    let output = match run(&["--offline"])? {
        output if output.status.success() => output,
        _ => run(&[])?,
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "cannot build threadcheck's library\n{}", errors.trim_end());
    let artifacts =
        output.stdout.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Artifact>);
    Ok(artifacts.flat_map(|it| it.filenames).filter(is_archive).collect())
}
