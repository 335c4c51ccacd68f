//! Compiles a few well-known crates from a copy with some [`edits`](super::edits), so that their tasks and random
//! choices call hooks.
//!
//! The copy lives for one run of rustc, and is made of links but for the edited files. No edit moves a line, and rustc
//! is told to name the original in debug information, panics and messages.

use super::edits::{CRATES, CrateEdits, Edit, RELAX_LINTS};
use super::recipe::Compilation;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::{fs, io};
use threadcheck_process::link_program as link;

const HELPERS: &str = include_str!("../../embedded/overlay_helpers.rs");
const UNHOOKED_NOTE: &str = include_str!("../../embedded/unhooked_note.rs");

/// All that decides what an overlay holds.
pub(super) const DEFINITION: [&str; 4] =
    [include_str!("overlay.rs"), include_str!("edits.rs"), HELPERS, UNHOOKED_NOTE];

const ROOT: &str = "src/lib.rs";

/// The folder of a package, with any separator after it, if a path is that of its root.
fn folder_of_root(path: &str) -> Option<&str> {
    let folder =
        path.strip_suffix("lib.rs")?.strip_suffix(path::is_separator)?.strip_suffix("src")?;
    (folder.is_empty() || folder.ends_with(path::is_separator)).then_some(folder)
}

/// An edited copy of a package, which is removed on drop.
pub(super) struct Overlay {
    /// The package's folder as cargo spelled it: empty, or with a final slash.
    original: String,
    /// Has a final slash.
    copy: String,
    dep_info: PathBuf,
}

impl Overlay {
    /// Makes the copy, if this is the library of a package that has edits.
    pub(super) fn create(package: &str, compilation: &Compilation) -> Result<Option<Self>> {
        let Some(edits) = CRATES.iter().find(|edits| edits.package == package) else {
            return Ok(None);
        };
        let Some(overlay) = Self::locate(compilation) else { return Ok(None) };
        let original = path::absolute(Path::new(".").join(&overlay.original))?;
        let sources = Sources::edited(original.join("src"), edits, compilation);
        if sources.changed.is_empty() {
            return Ok(None);
        }
        // A build that was killed may have left its copy.
        let _ = fs::remove_dir_all(&overlay.copy);
        sources
            .mirror(&original, Path::new(&overlay.copy))
            .with_context(|| format!("cannot copy {package} to {}", overlay.copy))?;
        Ok(Some(overlay))
    }

    fn locate(compilation: &Compilation) -> Option<Self> {
        // Under loom, these crates are built on its mocks.
        if !compilation.is_instrumented() || compilation.has_cfg("loom") {
            return None;
        }
        let original = compilation.0.iter().find_map(|argument| folder_of_root(argument))?;
        // Cargo gives each set of features and each profile its own suffix.
        let stem = format!(
            "{}/{}{}",
            compilation.option("--out-dir")?,
            compilation.option("--crate-name")?,
            compilation.codegen_option("extra-filename").unwrap_or_default()
        );
        let (copy, dep_info) = (format!("{stem}.overlay/"), format!("{stem}.d").into());
        Some(Self { original: original.to_owned(), copy, dep_info })
    }

    /// The same command line, for the copy.
    pub(super) fn arguments(&self, compilation: &Compilation) -> Vec<String> {
        let Self { original, copy, .. } = self;
        let redirect = |argument: &String| {
            if folder_of_root(argument) == Some(original) {
                format!("{copy}{ROOT}")
            } else {
                argument.clone()
            }
        };
        let remap = format!("--remap-path-prefix={copy}src={original}src");
        compilation.0.iter().map(redirect).chain([remap]).collect()
    }

    /// Rustc lists the files that it really read, but cargo must watch the originals to know when to rebuild.
    pub(super) fn restore_dep_info(&self) -> Result<()> {
        // There is none if rustc stopped early.
        let Ok(text) = fs::read_to_string(&self.dep_info) else { return Ok(()) };
        let escape = |folder: &str| folder.replace(' ', "\\ ");
        fs::write(&self.dep_info, text.replace(&escape(&self.copy), &escape(&self.original)))
            .with_context(|| format!("cannot write {}", self.dep_info.display()))
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.copy);
    }
}

/// A crate's `src` folder, and the new text of some of its files.
struct Sources {
    folder: PathBuf,
    changed: BTreeMap<PathBuf, String>,
}

impl Sources {
    fn edited(folder: PathBuf, edits: &CrateEdits, compilation: &Compilation) -> Self {
        let mut sources = Self { folder, changed: BTreeMap::new() };
        let has_feature = |name| compilation.has_cfg(&format!("feature=\"{name}\""));
        if edits.polls.is_empty() || edits.polls.iter().any(|edit| sources.apply(edit)) {
            for edit in edits.others {
                sources.apply(edit);
            }
            if !sources.changed.is_empty() {
                sources.append_to_root(HELPERS);
            }
        } else if edits.executor_features.is_empty()
            || edits.executor_features.iter().any(has_feature)
        {
            sources.append_to_root(UNHOOKED_NOTE);
        }
        sources
    }

    fn read(&self, file: &Path) -> Option<String> {
        self.changed.get(file).cloned().or_else(|| fs::read_to_string(file).ok())
    }

    /// Says whether all the edit's texts were found.
    fn apply(&mut self, edit: Edit) -> bool {
        let before = self.changed.clone();
        for replacement in edit {
            let (file, old) = (self.folder.join(replacement.file), replacement.old);
            let Some(text) = self.read(&file).filter(|text| text.contains(old)) else {
                self.changed = before;
                return false;
            };
            let new = replacement.new.replace('$', "crate::threadcheck_overlay").replace('@', old);
            self.changed.insert(file, text.replace(old, &new));
        }
        true
    }

    fn append_to_root(&mut self, module: &str) {
        self.apply(RELAX_LINTS);
        let root = self.folder.join("lib.rs");
        if let Some(text) = self.read(&root) {
            self.changed.insert(root, format!("{text}\n{module}"));
        }
    }

    /// Links to as much of `original` as holds no change. That includes what lies beside `src`, such as a README
    /// that the crate includes.
    fn mirror(&self, original: &Path, copy: &Path) -> io::Result<()> {
        if let Some(text) = self.changed.get(original) {
            return fs::write(copy, text);
        }
        if !self.changed.keys().any(|file| file.starts_with(original)) {
            return link(original, copy);
        }
        fs::create_dir_all(copy)?;
        fs::read_dir(original)?.try_for_each(|entry| {
            let name = entry?.file_name();
            self.mirror(&original.join(&name), &copy.join(&name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLL: (&str, &str) = ("runtime/task/core.rs", "a\nfuture.poll(&mut cx)\nb\n");
    const SEED: (&str, &str) = ("loom/std/mod.rs", "fn seed() -> u64 {\n4 }\n");

    fn compilation(line: &str) -> Compilation {
        Compilation(line.split(' ').map(String::from).collect())
    }

    /// The changed files of a made-up tokio, by their names under `src`.
    fn edit_tokio(files: &[(&str, &str)], flags: &str) -> BTreeMap<String, String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("lib.rs", "// root")].iter().chain(files) {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let tokio = CRATES.iter().find(|edits| edits.package == "tokio").unwrap();
        let sources = Sources::edited(folder.path().into(), tokio, &compilation(flags));
        let name = |file: PathBuf| file.strip_prefix(&folder).unwrap().display().to_string();
        sources.changed.into_iter().map(|(file, text)| (name(file), text)).collect()
    }

    #[test]
    fn a_root_is_found_with_the_separators_of_the_system() {
        let [folder, root] =
            ["a/tokio/", "a/tokio/src/lib.rs"].map(|it| it.replace('/', path::MAIN_SEPARATOR_STR));
        assert_eq!(folder_of_root(&root), Some(&*folder));
        assert_eq!(
            [ROOT, "my_src/lib.rs", "src/mylib.rs"].map(folder_of_root),
            [Some(""), None, None]
        );
    }

    #[test]
    fn no_edit_moves_a_line() {
        let edits = CRATES.iter().flat_map(|edits| [edits.polls, edits.others].concat());
        for replacement in edits.flatten() {
            assert!(!replacement.old.contains('\n') && !replacement.new.contains('\n'));
        }
    }

    #[test]
    fn the_edits_that_are_found_are_made() {
        let changed = edit_tokio(&[POLL, SEED, ("runtime/park.rs", "other")], "");
        assert!(changed.keys().eq(["lib.rs", SEED.0, POLL.0]));
        assert!(changed[POLL.0].lines().nth(1).unwrap().contains("overlay::hooked_poll!"));
        assert_eq!(changed["lib.rs"], format!("// root\n{HELPERS}"));
    }

    #[test]
    fn an_edit_applies_whole_or_not_at_all() {
        let definition = "fn poll_future<T: Future>(";
        let is_changed = |text| {
            edit_tokio(&[POLL, ("runtime/task/harness.rs", text)], "")
                .contains_key("runtime/task/harness.rs")
        };
        let with_call = format!("{definition} poll_future(");
        assert!(!is_changed(definition));
        assert!(is_changed(&with_call));
    }

    #[test]
    fn an_unknown_executor_gets_only_the_note() {
        let changed = edit_tokio(&[SEED], "--cfg feature=\"rt\"");
        assert_eq!(changed, [("lib.rs".into(), format!("// root\n{UNHOOKED_NOTE}"))].into());
        assert!(edit_tokio(&[SEED], "--cfg feature=\"sync\"").is_empty());
    }

    #[test]
    fn only_an_instrumented_library_has_an_overlay() {
        for (flags, expected) in [
            ("src/lib.rs --target t", Some("")),
            ("/vendor/tokio/src/lib.rs --target t --test", Some("/vendor/tokio/")),
            ("src/lib.rs", None),
            ("tests/tokio.rs --target t --test", None),
            ("src/lib.rs --target t --cfg loom", None),
            ("src/lib.rs --target t --cfg=loom", None),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let mut compilation = compilation(&format!("--crate-name tokio {flags}"));
            compilation.0.push(format!("--out-dir={}", folder.path().display()));
            let overlay = Overlay::locate(&compilation);
            assert_eq!(overlay.as_ref().map(|overlay| &*overlay.original), expected, "{flags}");
        }
    }
}
