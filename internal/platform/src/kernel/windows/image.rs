//! The program as it has been loaded, in the format that Microsoft's "PE Format" describes.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DIRECTORY_ENTRY, IMAGE_DIRECTORY_ENTRY_EXCEPTION, IMAGE_DIRECTORY_ENTRY_IMPORT,
    IMAGE_NT_HEADERS64, IMAGE_RUNTIME_FUNCTION_ENTRY,
};
use windows_sys::Win32::System::SystemServices::{
    IMAGE_DOS_HEADER, IMAGE_IMPORT_DESCRIPTOR, IMAGE_ORDINAL_FLAG64,
};

unsafe extern "C" {
    /// The linker defines it at the start of the image.
    safe static __ImageBase: IMAGE_DOS_HEADER;
}

/// What lies so far into the image.
fn at<T>(offset: u32) -> *const T {
    std::ptr::with_exposed_provenance((&raw const __ImageBase).addr() + offset as usize)
}

fn headers() -> &'static IMAGE_NT_HEADERS64 {
    // SAFETY: the loader has accepted the image, which stays mapped.
    unsafe { &*at(__ImageBase.e_lfanew as u32) }
}

/// Whether an address is that of a static of the program's.
pub fn is_static(address: usize) -> bool {
    (at::<u8>(0).addr()..at::<u8>(headers().OptionalHeader.SizeOfImage).addr()).contains(&address)
}

/// Where a table starts, and how many entries it has room for.
fn directory<T>(index: IMAGE_DIRECTORY_ENTRY) -> (*const T, usize) {
    let directory = headers().OptionalHeader.DataDirectory[usize::from(index)];
    (at(directory.VirtualAddress), directory.Size as usize / size_of::<T>())
}

/// The code of each function that has a frame.
///
/// # Safety
/// The code must not be patched while it is borrowed.
pub(crate) unsafe fn functions<'a>() -> impl Iterator<Item = &'a [u8]> {
    let (table, length) =
        directory::<IMAGE_RUNTIME_FUNCTION_ENTRY>(IMAGE_DIRECTORY_ENTRY_EXCEPTION);
    // SAFETY: the table and the code that it names are part of the image. The rest is the caller's promise.
    (0..length).map(move |index| unsafe {
        let IMAGE_RUNTIME_FUNCTION_ENTRY { BeginAddress: start, EndAddress: end, .. } =
            *table.add(index);
        std::slice::from_raw_parts(at(start), end.saturating_sub(start) as usize)
    })
}

/// Shows each function that the program imports by name, with the word through which it is called.
pub(crate) fn for_each_import(mut visit: impl FnMut(&CStr, &AtomicUsize)) {
    /// A name follows a hint of this size.
    const HINT: u32 = 2;
    let (libraries, most) = directory::<IMAGE_IMPORT_DESCRIPTOR>(IMAGE_DIRECTORY_ENTRY_IMPORT);
    // SAFETY: all these are part of the image. Each list ends with zeros, and a library's two lists are
    // equally long. The loader has filled in the second, whose words are aligned.
    unsafe {
        let libraries = (0..most).map(|index| libraries.add(index).read_unaligned());
        for library in libraries.take_while(|it| it.Anonymous.OriginalFirstThunk != 0) {
            let names = at::<u64>(library.Anonymous.OriginalFirstThunk);
            let names =
                (0..).map(|index| names.add(index).read_unaligned()).take_while(|&it| it != 0);
            for (index, name) in names.enumerate().filter(|it| it.1 & IMAGE_ORDINAL_FLAG64 == 0) {
                let word = at::<usize>(library.FirstThunk).add(index).cast_mut();
                visit(CStr::from_ptr(at(name as u32 + HINT)), AtomicUsize::from_ptr(word));
            }
        }
    }
}
