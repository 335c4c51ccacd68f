/// Tells the runtime, before `main`, that the tasks of this crate are not reported. The command appends this text to
/// the root of an executor whose poll it did not find.
#[allow(warnings, unused, unsafe_code)]
mod threadcheck_unhooked {
    unsafe extern "C" {
        fn threadcheck_note_unhooked(name: *const u8, name_length: usize);
    }

    extern "C" fn note() {
        let name = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
        // SAFETY: the name is static.
        unsafe { threadcheck_note_unhooked(name.as_ptr(), name.len()) }
    }

    #[used]
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
    #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
    #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
    static NOTE: extern "C" fn() = note;
}
