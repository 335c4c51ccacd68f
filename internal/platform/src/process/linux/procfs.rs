//! What `/proc` says about processes. One that has gone has no children and no memory.

use libc::{c_int, pid_t};
use std::fs;
use std::path::Path;

pub(super) fn descendants(root: pid_t) -> Vec<pid_t> {
    let (mut found, mut visited) = (children(root), 0);
    while let Some(&process) = found.get(visited) {
        found.extend(children(process));
        visited += 1;
    }
    found
}

/// The peak resident size, in bytes.
pub(super) fn peak_memory(process: pid_t) -> Option<u64> {
    Some(status_field(process, "VmHWM:")?.parse::<u64>().ok()? << 10)
}

pub(super) fn threads(process: pid_t) -> Option<usize> {
    status_field(process, "Threads:")?.parse().ok()
}

/// Whether the process has been sent a signal that it blocks.
pub(super) fn is_pending(process: pid_t, signal: c_int) -> bool {
    let mask = status_field(process, "ShdPnd:").unwrap_or_default();
    u128::from_str_radix(&mask, 16).is_ok_and(|mask| mask & (1 << (signal - 1)) != 0)
}

fn children(parent: pid_t) -> Vec<pid_t> {
    // A kernel may be built without these lists. Asking every process is far slower.
    if !Path::new("/proc/thread-self/children").exists() {
        return children_by_scan(parent);
    }
    let lists = ids_in(format!("/proc/{parent}/task"))
        .flat_map(|thread| fs::read_to_string(format!("/proc/{parent}/task/{thread}/children")));
    lists.collect::<String>().split_whitespace().flat_map(str::parse).collect()
}

fn children_by_scan(parent: pid_t) -> Vec<pid_t> {
    let parent = Some(parent.to_string());
    ids_in("/proc".into()).filter(|&process| status_field(process, "PPid:") == parent).collect()
}

fn ids_in(folder: String) -> impl Iterator<Item = pid_t> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The first word after `name`.
fn status_field(process: pid_t, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.lines().find_map(|line| line.strip_prefix(name))?;
    value.split_whitespace().next().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::{self, Command, Stdio};

    #[test]
    fn both_ways_find_a_child_and_nothing_below_it() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        for list in [children, children_by_scan] {
            assert!(list(process::id() as pid_t).contains(&(child.id() as pid_t)));
            assert_eq!(list(child.id() as pid_t), []);
        }
        child.wait().unwrap();
    }
}
