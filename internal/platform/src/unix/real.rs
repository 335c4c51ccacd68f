//! The definitions of libc's functions that ours hide. Each asks of its caller what libc's does.

use libc::{
    c_int, c_uint, c_void, clockid_t, pthread_attr_t, pthread_cond_t, pthread_t, stack_t, time_t,
    timespec, timeval,
};
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
pub(crate) type Visitor = unsafe extern "C" fn(frame: *mut c_void, argument: *mut c_void) -> c_int;

/// On x86-64, glibc also has the functions on conditions for a smaller `pthread_cond_t`, and `dlsym` may give those.
const CONDITIONS: Option<&CStr> =
    if cfg!(target_arch = "x86_64") { Some(c"GLIBC_2.3.2") } else { None };

macro_rules! next_definitions {
    ($($name:ident $(@ $version:ident)? ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[inline]
        #[allow(non_snake_case, reason = "the names are not ours")]
        pub(crate) unsafe fn $name($($argument: $type),*) -> $result {
            use std::sync::atomic::{AtomicUsize, Ordering};
            static ADDRESS: AtomicUsize = AtomicUsize::new(0);
            let mut address = ADDRESS.load(Ordering::Relaxed);
            if address == 0 {
                let version = None$(.or($version))?;
                address = $crate::unix::real::look_up(concat!(stringify!($name), "\0"), version, &ADDRESS);
            }
            // SAFETY: the signature is libc's, and the caller's promise is passed on.
            unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn($($type),*) -> $result>(address)($($argument),*) }
        }
    )*};
}
pub(crate) use next_definitions;

next_definitions! {
    malloc(size: usize) -> *mut u8;
    calloc(count: usize, size: usize) -> *mut u8;
    realloc(old: *mut u8, size: usize) -> *mut u8;
    posix_memalign(block: *mut *mut u8, alignment: usize, size: usize) -> c_int;
    free(block: *mut u8) -> ();
    pthread_mutex_lock(lock: *mut c_void) -> c_int;
    pthread_mutex_trylock(lock: *mut c_void) -> c_int;
    pthread_mutex_unlock(lock: *mut c_void) -> c_int;
    pthread_cond_signal @ CONDITIONS (condition: *mut pthread_cond_t) -> c_int;
    pthread_cond_broadcast @ CONDITIONS (condition: *mut pthread_cond_t) -> c_int;
    pthread_cond_wait @ CONDITIONS (condition: *mut pthread_cond_t, mutex: *mut c_void) -> c_int;
    pthread_cond_timedwait @ CONDITIONS (condition: *mut pthread_cond_t, mutex: *mut c_void, time: *const timespec) -> c_int;
    pthread_create(handle: *mut pthread_t, attributes: *const pthread_attr_t, routine: Routine, argument: *mut c_void) -> c_int;
    pthread_join(handle: pthread_t, result: *mut *mut c_void) -> c_int;
    pthread_detach(handle: pthread_t) -> c_int;
    sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int;
    gettimeofday(time: *mut timeval, zone: *mut c_void) -> c_int;
    time(place: *mut time_t) -> time_t;
    usleep(microseconds: c_uint) -> c_int;
    sleep(seconds: c_uint) -> c_uint;
    _Unwind_Backtrace(visit: Visitor, argument: *mut c_void) -> c_int;
    clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int;
    nanosleep(time: *const timespec, left: *mut timespec) -> c_int;
}

#[cfg(port = "linux")]
next_definitions! {
    malloc_usable_size(block: *mut u8) -> usize;
}

#[cfg(port = "macos")]
pub(crate) unsafe fn malloc_usable_size(block: *mut u8) -> usize {
    // SAFETY: the caller's promise is passed on.
    unsafe { libc::malloc_size(block.cast()) }
}

#[cold]
pub(crate) fn look_up(name: &'static str, version: Option<&CStr>, cache: &AtomicUsize) -> usize {
    // Before glibc 2.34, `dlsym` itself calls `calloc`, and uses a static buffer if that fails.
    thread_local!(static SEEKS_CALLOC: Cell<bool> = const { Cell::new(false) });
    extern "C" fn no_memory(_count: usize, _size: usize) -> *mut u8 {
        std::ptr::null_mut()
    }
    if name == "calloc\0" && SEEKS_CALLOC.replace(true) {
        return no_memory as *const () as usize;
    }
    let address = find(name, version);
    if address == 0 {
        // The program calls a function that is newer than this libc, and would not have linked without us.
        let parts = ["threadcheck: the C library has no `", name.trim_end_matches('\0'), "`\n"];
        parts.iter().for_each(|part| crate::process::write_raw(part.as_bytes()));
        std::process::abort();
    }
    cache.store(address, Ordering::Relaxed);
    address
}

/// The address of the next definition, or zero. The name must end with a zero.
pub(crate) fn find(name: &str, version: Option<&CStr>) -> usize {
    let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { return 0 };
    // SAFETY: both texts end with a zero.
    unsafe {
        match version {
            #[cfg(port = "linux")]
            Some(version) => {
                libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), version.as_ptr()) as usize
            }
            _ => libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) as usize,
        }
    }
}
