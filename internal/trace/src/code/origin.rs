//! Whose code a file is, by its path.

const SEPARATORS: [char; 2] = ['/', '\\'];

/// Whose code it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin<'a> {
    /// The user's workspace, and its dependencies by path.
    Own,
    Std,
    /// Some of a package that cargo fetched, which is known by its folder.
    Dependency(&'a str, Part),
}

/// The parts of a package that a trace looks into separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// What runs tasks, or the jobs of a pool.
    Executor,
    /// What frees memory once no thread can be using it.
    Reclaimer,
    Locks,
    Rest,
}

impl<'a> Origin<'a> {
    pub(crate) fn of(path: &'a str) -> Self {
        const STD: [&str; 5] =
            ["/rustc/", "/rust/deps/", "library/std/", "library/core/", "library/alloc/"];
        const EXECUTORS: [&str; 6] = [
            "async-executor-",
            "async-task-",
            "futures-executor-",
            "futures-lite-",
            "rayon-",
            "threadpool-",
        ];
        let uniform = path.replace('\\', "/");
        let Some(inside) = within_dependencies(path, &uniform) else {
            return if STD.iter().any(|it| uniform.contains(it)) { Self::Std } else { Self::Own };
        };
        let package = inside.split(SEPARATORS).next().unwrap_or_default();
        let is_one_of = |names: &[&str]| names.iter().any(|it| package.starts_with(it));
        let is_executor = is_one_of(&EXECUTORS)
            || (is_one_of(&["tokio"]) && uniform.contains("/src/runtime/"))
            || (is_one_of(&["async-io"]) && uniform.ends_with("/driver.rs"));
        let part = match is_executor {
            true => Part::Executor,
            false if is_one_of(&["crossbeam-epoch-", "seize-", "sdd-"]) => Part::Reclaimer,
            false if is_for_locks(path) => Part::Locks,
            false => Part::Rest,
        };
        Self::Dependency(package, part)
    }

    pub(crate) fn is(self, part: Part) -> bool {
        matches!(self, Self::Dependency(_, it) if it == part)
    }
}

pub(crate) fn is_for_locks(path: &str) -> bool {
    let name = file_name(path);
    name == "lock.rs"
        || ["mutex", "rwlock", "rw_lock", "semaphore"].iter().any(|it| name.contains(it))
}

/// Whether a file is in the part of a dependency that runs tasks, or the jobs of a pool.
pub fn is_executor(path: &str) -> bool {
    Origin::of(path).is(Part::Executor)
}

/// The path from the folder of the package, if cargo fetched that.
fn within_dependencies<'a>(path: &'a str, uniform: &str) -> Option<&'a str> {
    let markers = [("/registry/src/", 1), ("/git/checkouts/", 0), ("/vendor/", 0)];
    markers.into_iter().find_map(|(marker, folders)| after(path, uniform, marker, folders))
}

/// What follows a marker and so many folders that say nothing to a reader.
fn after<'a>(path: &'a str, uniform: &str, marker: &str, folders: usize) -> Option<&'a str> {
    path[uniform.find(marker)? + marker.len()..].splitn(folders + 1, SEPARATORS).nth(folders)
}

/// `src/lib.rs` for the user's code, and `crate-1.2.3/src/lib.rs` for a dependency's.
pub(crate) fn short_path<'a>(path: &'a str, root: &str) -> &'a str {
    let uniform = if path.contains('\\') { &path.replace('\\', "/") } else { path };
    let inside = path.strip_prefix(root).and_then(|rest| rest.strip_prefix(SEPARATORS));
    let foreign = within_dependencies(path, uniform).or_else(|| after(path, uniform, "/rustc/", 1));
    foreign.or(inside.filter(|_| !root.is_empty())).unwrap_or(path)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}
