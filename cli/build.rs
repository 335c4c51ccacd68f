//! Embeds the source of the library that `cargo threadcheck explore` links into tests, since it must be
//! compiled by the user's rustc.
//!
//! The folder holds links to the crates. A package holds copies instead, and would leave out any folder
//! that has a `Cargo.toml`, so the manifests have another name.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FOLDER: &str = "embedded/library";

/// Where git makes no links, as on Windows, each is a file that holds the path which it leads to.
fn follow(path: PathBuf) -> PathBuf {
    let link = fs::read_to_string(&path).ok().filter(|it| it.starts_with("../"));
    link.map_or_else(|| path.clone(), |it| path.with_file_name(it))
}

/// Each file's name, after `prefix`, and its path.
fn files_in(folder: &Path, prefix: &str) -> io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) =
            (format!("{prefix}{}", entry.file_name().display()), follow(entry.path()));
        if path.is_dir() {
            files.extend(files_in(&path, &(name + "/"))?)
        } else {
            files.push((name, path))
        }
    }
    files.sort();
    Ok(files)
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let folder = env::current_dir()?.join(FOLDER);
    let entry = |(name, file)| format!("({name:?}, include_bytes!({file:?})),\n");
    let entries = String::from_iter(files_in(&folder, "")?.into_iter().map(entry));
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(output.join("library.rs"), format!("&[{entries}]"))
}
