//! Making an OS thread's thread-locals those of a new thread, so that it can be used again.
//!
//! That takes two things which libc does as a thread ends and the next begins. Destructors must run,
//! and so those that are registered on such a thread are kept here. Then each module's block of
//! thread-locals gets its initial image back, which the ELF program headers describe. libc keeps its
//! own, which hold only caches and `errno`.

use super::real::{self, Destructor};
use crate::kernel::is_static;
use libc::{c_int, c_void, dl_phdr_info, pthread_key_t};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// glibc's `PTHREAD_KEYS_MAX` and `PTHREAD_DESTRUCTOR_ITERATIONS`.
const MOST_KEYS: usize = 1024;
const ROUNDS: usize = 4;

/// The destructor of each key, or zero, and a number that all keys so far are below.
static KEY_DESTRUCTORS: [AtomicUsize; MOST_KEYS] = [const { AtomicUsize::new(0) }; MOST_KEYS];
static KEYS: AtomicUsize = AtomicUsize::new(0);

/// A link in a list. It is from `malloc`, since the user's allocator may be what registers it.
struct Registration {
    destructor: Destructor,
    value: *mut c_void,
    earlier: *mut Registration,
}

thread_local! {
    /// The latest registration, if this thread keeps its own.
    static LATEST: Cell<Option<*mut Registration>> = const { Cell::new(None) };
}

/// glibc has kept destructors since 2.18. Before that, std would do without, but it finds our function. Then
/// this is one more than a key whose own destructor runs them.
static KEY_OF_OLD_GLIBC: AtomicUsize = AtomicUsize::new(0);

/// Must be called before `main`.
pub extern "C" fn prepare_for_old_glibc() {
    unsafe extern "C" fn at_end(_: *mut c_void) {
        // SAFETY: the thread is ending.
        unsafe { run_registered() };
    }
    let mut key = 0;
    // SAFETY: `key` is a place for the result.
    let mut create = || unsafe { libc::pthread_key_create(&raw mut key, Some(at_end)) };
    if real::find("__cxa_thread_atexit_impl\0", None) == 0 && create() == 0 {
        KEY_OF_OLD_GLIBC.store(key as usize + 1, SeqCst);
    }
}

pub unsafe extern "C" fn register_destructor(
    destructor: Destructor,
    value: *mut c_void,
    module: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise is passed on. The new block is large and aligned enough.
    unsafe {
        match KEY_OF_OLD_GLIBC.load(SeqCst).checked_sub(1) {
            Some(key) => _ = libc::pthread_setspecific(key as pthread_key_t, std::ptr::dangling()),
            None if LATEST.get().is_some() => {}
            None => return real::__cxa_thread_atexit_impl(destructor, value, module),
        }
        let earlier = LATEST.get().unwrap_or(std::ptr::null_mut());
        let link = real::malloc(size_of::<Registration>()).cast::<Registration>();
        if link.is_null() {
            std::process::abort();
        }
        link.write(Registration { destructor, value, earlier });
        LATEST.set(Some(link));
    }
    0
}

pub unsafe extern "C" fn pthread_key_create(key: *mut pthread_key_t, destructor: usize) -> c_int {
    // SAFETY: the caller's promise is passed on. If the call succeeds, it has written the key.
    unsafe {
        let error = real::pthread_key_create(key, destructor);
        if error == 0 {
            KEY_DESTRUCTORS[*key as usize].store(destructor, SeqCst);
            KEYS.fetch_max(*key as usize + 1, SeqCst);
        }
        error
    }
}

pub unsafe extern "C" fn pthread_key_delete(key: pthread_key_t) -> c_int {
    KEY_DESTRUCTORS.get(key as usize).inspect(|destructor| destructor.store(0, SeqCst));
    // SAFETY: the caller's promise is passed on.
    unsafe { real::pthread_key_delete(key) }
}

/// From now on, the current thread's destructors wait for [`run_destructors`].
pub(super) fn keep_destructors() {
    LATEST.set(Some(std::ptr::null_mut()));
}

/// Runs the destructors in the order in which glibc would.
///
/// # Safety
/// No frame of the current thread may still borrow from a thread-local.
pub(super) unsafe fn run_destructors() {
    // SAFETY: the caller's promise, here and below.
    unsafe { run_registered() };
    // SAFETY: see above.
    let run_round = || (0..KEYS.load(SeqCst)).filter(|&key| unsafe { clear_key(key) }).count();
    _ = (0..ROUNDS).find(|_| run_round() == 0);
}

/// Runs those that are kept here, which leaves the ones of keys.
///
/// # Safety
/// As for [`run_destructors`].
pub(super) unsafe fn run_registered() {
    while let Some(link) = LATEST.get().filter(|link| !link.is_null()) {
        // SAFETY: `register_destructor` made the link, and it is taken out before it is used, once.
        unsafe {
            let Registration { destructor, value, earlier } = link.read();
            LATEST.set(Some(earlier));
            real::free(link.cast());
            destructor(value);
        }
    }
}

/// Says whether the key had a value.
///
/// # Safety
/// As for [`run_destructors`].
unsafe fn clear_key(key: usize) -> bool {
    // SAFETY: glibc gives null for a key that has been deleted. The table holds what the key was made with.
    unsafe {
        let value = libc::pthread_getspecific(key as pthread_key_t);
        if !value.is_null() {
            libc::pthread_setspecific(key as pthread_key_t, std::ptr::null());
            let destructor = KEY_DESTRUCTORS[key].load(SeqCst);
            std::mem::transmute::<usize, Option<Destructor>>(destructor).inspect(|it| it(value));
        }
        !value.is_null()
    }
}

/// Gives every thread-local of the current thread its initial value. What they owned is leaked.
///
/// # Safety
/// As for [`run_destructors`].
#[inline(never)]
pub(super) unsafe fn reset() {
    unsafe extern "C" {
        fn __tls_get_addr(module_and_offset: &[usize; 2]) -> *mut c_void;
    }
    unsafe extern "C" fn reset_module(
        module: *mut dl_phdr_info,
        _: usize,
        errno: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a module that is loaded. A block that is not null is this
        // thread's, and is as long as its header says. The image starts with the values that are not zero.
        unsafe {
            let dl_phdr_info {
                dlpi_addr,
                dlpi_phdr,
                dlpi_phnum,
                dlpi_tls_modid,
                dlpi_tls_data,
                ..
            } = *module;
            // An old glibc may leave out a block that nobody has yet asked for by its module.
            let is_left_out =
                dlpi_tls_data.is_null() && dlpi_tls_modid != 0 && is_static(dlpi_phdr.addr());
            let block =
                if is_left_out { __tls_get_addr(&[dlpi_tls_modid, 0]) } else { dlpi_tls_data };
            let headers = std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into());
            if let Some(header) = headers.iter().find(|it| it.p_type == libc::PT_TLS)
                && !block.is_null()
                && !(block..block.add(header.p_memsz as usize)).contains(&errno)
            {
                let image = dlpi_addr.wrapping_add(header.p_vaddr) as *const c_void;
                block.write_bytes(0, header.p_memsz as usize);
                block.copy_from_nonoverlapping(image, header.p_filesz as usize);
            }
        }
        0
    }
    // SAFETY: the caller's promise.
    unsafe { libc::dl_iterate_phdr(Some(reset_module), libc::__errno_location().cast()) };
}
