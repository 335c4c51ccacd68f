//! The definitions of libc's functions that ours hide. Each asks of its caller what libc's does.

use libc::{
    c_char, c_int, c_uint, c_void, clockid_t, pthread_attr_t, pthread_cond_t, pthread_key_t,
    pthread_t, stack_t, time_t, timespec, timeval,
};
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(super) type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
pub(super) type Visitor = unsafe extern "C" fn(frame: *mut c_void, argument: *mut c_void) -> c_int;
pub(super) type Destructor = unsafe extern "C" fn(*mut c_void);

/// glibc also has the functions on conditions for a smaller `pthread_cond_t`, and `dlsym` may give those.
const CONDITIONS: &CStr = c"GLIBC_2.3.2";

macro_rules! next_definitions {
    ($($name:ident $(@ $version:ident)? ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[inline]
        #[allow(non_snake_case, reason = "the names are not ours")]
        pub(super) unsafe fn $name($($argument: $type),*) -> $result {
            static ADDRESS: AtomicUsize = AtomicUsize::new(0);
            let mut address = ADDRESS.load(Ordering::Relaxed);
            if address == 0 {
                let version = None$(.or(Some($version)))?;
                address = look_up(concat!(stringify!($name), "\0"), version, &ADDRESS);
            }
            // SAFETY: the signature is libc's, and the caller's promise is passed on.
            unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn($($type),*) -> $result>(address)($($argument),*) }
        }
    )*};
}

next_definitions! {
    malloc(size: usize) -> *mut u8;
    calloc(count: usize, size: usize) -> *mut u8;
    realloc(old: *mut u8, size: usize) -> *mut u8;
    posix_memalign(block: *mut *mut u8, alignment: usize, size: usize) -> c_int;
    malloc_usable_size(block: *mut u8) -> usize;
    free(block: *mut u8) -> ();
    pthread_mutex_lock(lock: *mut c_void) -> c_int;
    pthread_mutex_trylock(lock: *mut c_void) -> c_int;
    pthread_mutex_timedlock(lock: *mut c_void, time: *const timespec) -> c_int;
    pthread_mutex_clocklock(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_rwlock_rdlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_tryrdlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_timedrdlock(lock: *mut c_void, time: *const timespec) -> c_int;
    pthread_rwlock_clockrdlock(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_rwlock_wrlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_trywrlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_timedwrlock(lock: *mut c_void, time: *const timespec) -> c_int;
    pthread_rwlock_clockwrlock(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    sem_wait(lock: *mut c_void) -> c_int;
    sem_trywait(lock: *mut c_void) -> c_int;
    sem_timedwait(lock: *mut c_void, time: *const timespec) -> c_int;
    sem_clockwait(lock: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_mutex_unlock(lock: *mut c_void) -> c_int;
    pthread_rwlock_unlock(lock: *mut c_void) -> c_int;
    sem_post(lock: *mut c_void) -> c_int;
    pthread_cond_signal @ CONDITIONS (condition: *mut pthread_cond_t) -> c_int;
    pthread_cond_broadcast @ CONDITIONS (condition: *mut pthread_cond_t) -> c_int;
    pthread_cond_wait @ CONDITIONS (condition: *mut pthread_cond_t, mutex: *mut c_void) -> c_int;
    pthread_cond_timedwait @ CONDITIONS (condition: *mut pthread_cond_t, mutex: *mut c_void, time: *const timespec) -> c_int;
    pthread_cond_clockwait(condition: *mut pthread_cond_t, mutex: *mut c_void, clock: clockid_t, time: *const timespec) -> c_int;
    pthread_create(handle: *mut pthread_t, attributes: *const pthread_attr_t, routine: Routine, argument: *mut c_void) -> c_int;
    pthread_join(handle: pthread_t, result: *mut *mut c_void) -> c_int;
    pthread_detach(handle: pthread_t) -> c_int;
    pthread_setname_np(handle: pthread_t, name: *const c_char) -> c_int;
    pthread_key_create(key: *mut pthread_key_t, destructor: usize) -> c_int;
    pthread_key_delete(key: pthread_key_t) -> c_int;
    __cxa_thread_atexit_impl(destructor: Destructor, value: *mut c_void, module: *mut c_void) -> c_int;
    sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int;
    gettimeofday(time: *mut timeval, zone: *mut c_void) -> c_int;
    time(place: *mut time_t) -> time_t;
    timespec_get(time: *mut timespec, base: c_int) -> c_int;
    usleep(microseconds: c_uint) -> c_int;
    sleep(seconds: c_uint) -> c_uint;
    sched_getcpu() -> c_int;
    _Unwind_Backtrace(visit: Visitor, argument: *mut c_void) -> c_int;
    clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int;
    nanosleep(time: *const timespec, left: *mut timespec) -> c_int;
    clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int;
}

#[cold]
fn look_up(name: &'static str, version: Option<&CStr>, cache: &AtomicUsize) -> usize {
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
        std::process::abort();
    }
    cache.store(address, Ordering::Relaxed);
    address
}

/// The address of the next definition, or zero. The name must end with a zero.
pub(super) fn find(name: &str, version: Option<&CStr>) -> usize {
    let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { return 0 };
    // SAFETY: both texts end with a zero.
    unsafe {
        match version {
            Some(version) => {
                libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), version.as_ptr()) as usize
            }
            None => libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) as usize,
        }
    }
}
