//! Makes doctests of the README and every page of the manual.
//!
//! Their examples end in a bare `.check()`, as a user's tests do. So that CI is quick and always
//! does the same, the copies that are tested get a seed and a budget by count.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// An example that has one of these has chosen its own budget.
const BUDGETS: [&str; 5] = [".seed(", ".scenarios(", ".schedules(", ".time(", "Exhaustive"];

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("cargo sets it"));
    let (root, output) = (folder("CARGO_MANIFEST_DIR").join(".."), folder("OUT_DIR"));
    println!("cargo::rerun-if-changed=../README.md\ncargo::rerun-if-changed=../docs");

    let mut pages = vec![PathBuf::from("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(Path::new("docs").join(entry?.file_name()));
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();

    let mut modules = String::new();
    for page in &pages {
        let name = identifier(page);
        let copy = output.join(&name).with_extension("md");
        fs::write(&copy, with_budgets(&fs::read_to_string(root.join(page))?))?;
        modules += &format!("#[doc = include_str!({copy:?})] mod page_{name} {{}}\n");
    }
    fs::write(output.join("pages.rs"), modules)
}

/// It comes from the whole path within the repository, since two pages are called `README.md`.
fn identifier(page: &Path) -> String {
    let name = page.with_extension("").to_string_lossy().to_lowercase();
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

fn with_budgets(page: &str) -> String {
    let blocks = page.split("```").map(|block| {
        if !block.starts_with("rust") || BUDGETS.iter().any(|it| block.contains(it)) {
            return block.to_owned();
        }
        let must_fail = block.lines().next().is_some_and(|fence| fence.contains("should_panic"));
        let scenarios = if must_fail { 5_000 } else { 10 };
        block.replace(".check()", &format!(".seed(1).scenarios({scenarios}).check()"))
    });
    blocks.collect::<Vec<_>>().join("```")
}
