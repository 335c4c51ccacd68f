//! The functions of the running program, from the symbol table of its file.

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};
use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;

const SYMBOL_TABLE: u32 = 2;
const FUNCTION: u8 = 2;

pub(super) struct Symbol<'a> {
    /// Mangled.
    pub(super) name: &'a str,
    /// Empty if the function is in a shared library.
    pub(super) code: &'a [u8],
}

impl Symbol<'_> {
    pub(super) fn is_rust(&self) -> bool {
        let ends_in_hash = self.name.rfind("17h").is_some_and(|at| self.name.len() >= at + 20);
        // On aarch64, LLVM moves code that several functions of std share into these.
        let is_outlined = self.name.starts_with("OUTLINED_FUNCTION_");
        is_outlined || self.name.starts_with("_R") || (self.name.starts_with("_ZN") && ends_in_hash)
    }

    /// Libraries in C are left alone, since their threads often block every signal.
    pub(super) fn may_be_users(&self) -> bool {
        let ours = ["threadcheck_platform", "threadcheck_runtime"];
        self.is_rust() && !ours.iter().any(|name| self.name.contains(name))
    }

    /// Whether it belongs to threadcheck or the test harness. So does any part of std's channels that has
    /// no hooks, since the code under test gets instances of its own.
    pub(super) fn is_machinery(&self) -> bool {
        let parts =
            ["threadcheck", "__tsan_", "_ZN4test", "_4test", "std..sync..mp", "3std4sync4mp"];
        parts.iter().any(|part| self.name.contains(part))
    }

    /// On aarch64, code calls these in place of an atomic instruction that the processor may lack.
    pub(super) fn is_outline_atomic(&self) -> bool {
        self.name.starts_with("__aarch64_")
    }

    /// Whether it is an instance of std's function behind `compare_exchange_weak`.
    pub(super) fn is_weak_exchange(&self) -> bool {
        // Both manglings share these parts. The rarer comes first.
        ["28atomic_compare_exchange_weak", "4core4sync6atomic28"]
            .iter()
            .all(|it| self.name.contains(it))
    }
}

/// Reads so many bytes of records.
///
/// # Safety
/// `T` must be made of integers, with no padding.
unsafe fn read<T: Clone>(file: &File, offset: u64, size: u64) -> Option<Vec<T>> {
    // SAFETY: by the caller's promise, records are bytes, and any bytes are records.
    unsafe {
        let mut records = vec![std::mem::zeroed::<T>(); size as usize / size_of::<T>()];
        file.read_exact_at(records.align_to_mut().1, offset).ok().map(|()| records)
    }
}

/// Gives `None` if the file cannot be read, has been stripped, or does not hold the hooks.
///
/// # Safety
/// The code must not be patched until this returns.
pub(super) unsafe fn with_functions<T>(work: impl FnOnce(&[Symbol<'_>]) -> T) -> Option<T> {
    unsafe extern "C" {
        fn threadcheck_shadows();
    }
    let file = &File::open("/proc/self/exe").ok()?;
    // SAFETY: ELF's records are integers with no padding.
    let (entries, names) = unsafe {
        let header = read::<Elf64_Ehdr>(file, 0, size_of::<Elf64_Ehdr>() as u64)?.pop()?;
        let size = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
        let sections = read::<Elf64_Shdr>(file, header.e_shoff, size)?;
        let table = sections.iter().find(|section| section.sh_type == SYMBOL_TABLE)?;
        let names = sections.get(table.sh_link as usize)?;
        let entries = read::<Elf64_Sym>(file, table.sh_offset, table.sh_size)?;
        (entries, read::<u8>(file, names.sh_offset, names.sh_size)?)
    };
    let is_defined = |it: &Elf64_Sym| it.st_shndx != 0 && it.st_value != 0;
    let functions = entries.iter().filter(|it| it.st_info & 15 == FUNCTION);
    let functions = Vec::from_iter(functions.filter_map(|entry| {
        let name = CStr::from_bytes_until_nul(names.get(entry.st_name as usize..)?).ok()?;
        Some((name.to_str().ok()?, entry))
    }));

    // One known function shows how far from its stated address the program was loaded.
    let (_, known) = functions.iter().find(|(name, _)| *name == "threadcheck_shadows")?;
    let origin = (threadcheck_shadows as *const u8).wrapping_sub(known.st_value as usize);
    Some(work(&Vec::from_iter(functions.iter().map(|&(name, entry)| {
        let start = origin.wrapping_add(entry.st_value as usize);
        let size = if is_defined(entry) { entry.st_size as usize } else { 0 };
        // SAFETY: the file holds the hooks, so it is the running program, whose code is mapped for
        // good. By the caller's promise, it does not change meanwhile.
        Symbol { name, code: unsafe { std::slice::from_raw_parts(start, size) } }
    }))))
}
