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
    #[unsafe(link_section = ".init_array")]
    static NOTE: extern "C" fn() = note;
}
