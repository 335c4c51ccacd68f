//! Running under an emulator of another processor, such as qemu-user.
//!
//! That shows the program a `/proc/self` of its own, but the folders of the threads stay the kernel's.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::process::{self, Command};
use std::sync::OnceLock;

/// For each processor that an emulator is known to run on: its name, and its numbers for ELF and for `futex`.
const PROCESSORS: [(&str, u16, libc::c_long); 2] = [("x86_64", 62, 202), ("aarch64", 183, 98)];
/// Where ELF's header names the processor.
const MACHINE_AT: u64 = 18;

/// The program that the kernel really runs.
#[derive(Clone, Copy)]
pub struct Emulator {
    /// The number of that system call on the real processor.
    pub futex_call: libc::c_long,
}

fn real_file(name: &str) -> String {
    format!("/proc/self/task/{}/{name}", process::id())
}

impl Emulator {
    /// The one that this process runs under, if any.
    pub fn find() -> Option<Self> {
        static FOUND: OnceLock<Option<Emulator>> = OnceLock::new();
        *FOUND.get_or_init(|| {
            let mut machine = [0; 2];
            File::open(real_file("exe")).ok()?.read_exact_at(&mut machine, MACHINE_AT).ok()?;
            let &(name, _, futex_call) =
                PROCESSORS.iter().find(|it| it.1.to_le_bytes() == machine)?;
            (name != env::consts::ARCH).then_some(Self { futex_call })
        })
    }

    /// A command that starts this program under the emulator, with the options that it has now. It is `None`
    /// if the kernel has started the emulator, and so can again.
    pub(super) fn command(self) -> Option<Command> {
        let line = fs::read(real_file("cmdline")).ok()?;
        let words = Vec::from_iter(
            line.strip_suffix(b"\0")?.split(|&byte| byte == 0).map(OsStr::from_bytes),
        );
        let options = words.get(1..words.len().checked_sub(env::args_os().len())?)?;
        let program = env::current_exe().ok()?;
        // The kernel puts the program's path before its first argument, if it keeps that.
        let is_program = |word: &&OsStr| fs::canonicalize(word).is_ok_and(|it| it == program);
        (!options.last().is_some_and(is_program)).then_some(())?;
        let mut command =
            Command::new(Some(fs::read_link(real_file("exe")).ok()?).filter(|it| it.exists())?);
        command.args(options).arg(program);
        Some(command)
    }
}
