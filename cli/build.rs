//! Embeds the source of the library that `cargo threadcheck explore` links into tests, since it must be
//! compiled by the user's rustc.
//!
//! The folder holds links to the crates. A package holds copies instead, and would leave out any folder
//! that has a `Cargo.toml`, so the manifests have another name.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FOLDER: &str = "embedded/library";

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { files.extend(files_in(&path)?) } else { files.push(path) }
    }
    files.sort();
    Ok(files)
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let folder = env::current_dir()?.join(FOLDER);
    let entry = |file: &PathBuf| {
        let name = file.strip_prefix(&folder).expect("it was found there");
        format!("({name:?}, include_bytes!({file:?})),\n")
    };
    let entries = String::from_iter(files_in(&folder)?.iter().map(entry));
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(output.join("library.rs"), format!("&[{entries}]"))
}
