//! What `/proc` says about processes. One that has gone has no children and no memory.

use libc::{c_long, pid_t};
use std::ffi::CStr;
use std::fs;
use std::path::Path;

/// The peak resident size, in bytes.
pub(in crate::process::unix) fn peak_memory(process: pid_t) -> Option<u64> {
    Some(status_field(process, "VmHWM:")?.parse::<u64>().ok()? << 10)
}

pub(super) fn threads(process: pid_t) -> Option<usize> {
    status_field(process, "Threads:")?.parse().ok()
}

/// Whether the process has been sent Ctrl+C while it blocks that, if this can be told.
pub(in crate::process::unix) fn has_interrupt_pending(process: pid_t) -> Option<bool> {
    let mask = u128::from_str_radix(&status_field(process, "ShdPnd:")?, 16).ok()?;
    Some(mask & (1 << (libc::SIGINT - 1)) != 0)
}

/// Lists `/proc`, as `readdir` would if it did not allocate. getdents(2) gives an entry's layout.
pub(in crate::process::unix) fn for_each_process(mut visit: impl FnMut(pid_t)) {
    const LENGTH_AT: usize = 16;
    const NAME_AT: usize = 19;
    let mut buffer = [0_u8; 4096];
    // SAFETY: the path is terminated, the kernel writes at most the buffer, and the descriptor is
    // ours to close.
    unsafe {
        let folder = libc::open(c"/proc".as_ptr(), libc::O_RDONLY);
        while let filled @ 1.. =
            libc::syscall(libc::SYS_getdents64, folder as c_long, buffer.as_mut_ptr(), buffer.len())
        {
            let mut entries = &buffer[..filled as usize];
            while let Some(&[first, second]) = entries.get(LENGTH_AT..LENGTH_AT + 2) {
                let name = CStr::from_bytes_until_nul(&entries[NAME_AT..]).unwrap_or_default();
                name.to_str().unwrap_or_default().parse().into_iter().for_each(&mut visit);
                entries = &entries[u16::from_ne_bytes([first, second]).into()..];
            }
        }
        libc::close(folder);
    }
}

pub(in crate::process::unix) fn children(parent: pid_t) -> Vec<pid_t> {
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
