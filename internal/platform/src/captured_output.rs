//! The buffer in which Rust's test harness keeps what a test prints.
//!
//! It would keep the output of every execution. std's function that replaces it is not stable, so the
//! build script checks its signature, and finds out its symbol.

use crate::OutputBuffer;

/// If the current thread's output is captured, sends it to another buffer, with that of the threads that
/// it spawns.
pub fn redirect_captured_output(buffer: &OutputBuffer) {
    #[cfg(captures_output)]
    {
        unsafe extern "Rust" {
            #[link_name = env!("SET_OUTPUT_CAPTURE")]
            safe fn set_output_capture(buffer: Option<OutputBuffer>) -> Option<OutputBuffer>;
        }
        if set_output_capture(None).is_some() {
            set_output_capture(Some(OutputBuffer::clone(buffer)));
        }
    }
    _ = buffer;
}
