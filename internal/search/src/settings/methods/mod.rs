//! The builder methods for settings, written once for Lin, STM and `explore`.

mod budget;
mod endings;
mod memory;
mod programs;
mod schedules;

/// The settings of every search. The type needs `fn settings(&mut self) -> &mut Settings` and
/// `fn into_setup(self) -> Setup`.
///
/// Each example must make sense on the page of its own builder. So all of them test a function
/// `take(&AtomicU32) -> u32` that hands out the numbers 0, 1, 2 and so on, and the builder passes
/// in its package's name and the lines of code that make a `test` of that function.
///
/// Each group of methods gets three pieces for its examples: `test` is those lines with a hidden
/// budget, `sound` puts a correct `take` before them, and `racy` a broken one.
#[doc(hidden)]
#[macro_export]
macro_rules! search_settings {
    ($package:literal, $test:literal $(,)?) => {
        $crate::search_settings!(@budgeted $package, concat!(
            $test,
            "\n# let test = test.seed(1).scenarios(10).schedules(20);",
            "\n# let test = test.engine(", $package, "::Engine::Scheduled);",
        ));
    };
    (@budgeted $package:literal, $test:expr) => {
        $crate::search_settings!(
            @groups $package,
            $test,
            concat!("\
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

fn take(tickets: &AtomicU32) -> u32 {
    tickets.fetch_add(1, SeqCst)
}

", $test),
            concat!("\
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

fn take(tickets: &AtomicU32) -> u32 {
    let ticket = tickets.load(SeqCst);
    std::thread::yield_now(); // Another thread may take the same ticket here.
    tickets.store(ticket + 1, SeqCst);
    ticket
}

", $test)
        );
    };
    (@groups $($pieces:tt)+) => {
        $crate::ending_methods!($($pieces)+);
        $crate::budget_methods!($($pieces)+);
        $crate::schedule_methods!($($pieces)+);
        $crate::program_methods!($($pieces)+);
        $crate::memory_methods!($($pieces)+);
    };
}
