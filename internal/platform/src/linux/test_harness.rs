//! Getting between Rust's test harness and a test, in a program that knows nothing of us.
//!
//! The harness starts a thread for the test, and waits for its result. We keep that thread from
//! starting, and run it ourselves. The harness then finds the result, and gives its verdict as the
//! status that it exits with.

use crate::futex::Parker;
use crate::unix::threads;
use libc::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::mpsc::{Sender, channel};

/// Defines a function that is called before `main`, and a symbol by which a linker can ask for it.
#[macro_export]
macro_rules! before_main {
    ($function:path) => {
        #[used]
        #[unsafe(no_mangle)]
        #[unsafe(link_section = ".init_array")]
        static THREADCHECK_BEFORE_MAIN: extern "C" fn() = {
            extern "C" fn call() {
                $function()
            }
            call
        };
    };
}

extern "C" fn no_probe() -> bool {
    false
}

// `cargo threadcheck explore` links an instrumented definition, which wins.
std::arch::global_asm!(".weak threadcheck_probe; .set threadcheck_probe, {}", sym no_probe);

/// Calls [`std::thread::panicking`] in instrumented code, if the program has been given any for that.
pub fn linked_probe() -> bool {
    unsafe extern "C" {
        safe fn threadcheck_probe() -> bool;
    }
    threadcheck_probe()
}

/// Starts a thread that std does not know of.
pub fn spawn_bare_thread(stack_size: usize, body: Box<dyn FnOnce() + Send>) {
    type Body = Box<dyn FnOnce() + Send>;
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: this box was made for this thread alone.
        threads::with_signal_stack(unsafe { Box::from_raw(body.cast::<Body>()) });
        null_mut()
    }
    let body = Box::into_raw(Box::<Body>::new(body)).cast();
    // SAFETY: the attributes are initialised before they are used, and the new thread takes the box.
    let error = unsafe {
        let (mut handle, mut attributes) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, stack_size);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_create(&mut handle, &attributes, start, body)
    };
    assert_eq!(error, 0, "threadcheck could not start a thread");
}

/// Calls `resume`, and waits for another thread to call `exit`, which then never ends. Gives the status.
pub fn await_exit(resume: impl FnOnce()) -> i32 {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn tell(status: c_int, waiter: *mut c_void) {
        // SAFETY: it is the sender from below, which is never freed.
        _ = unsafe { &*waiter.cast::<Sender<i32>>() }.send(status);
        loop {
            Parker::default().park(None);
        }
    }
    let (sender, status) = channel();
    // SAFETY: the signature is that of on_exit(3).
    unsafe { on_exit(tell, Box::into_raw(Box::<Sender<i32>>::new(sender)).cast()) };
    resume();
    status.recv().expect("the sender is never dropped")
}
