//! A suite for the tests of `cargo threadcheck` to run. Without their variable, each of these does nothing.

use crate::faulty::{self, counter, room};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};
use threadcheck_lin::{Test, explore};

macro_rules! suite {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "run by the tests of the command"]
        fn $name() {
            if env::var_os("SOAK_FOLDER").is_some() {
                _ = $body;
            }
        }
    )*};
}

/// Adds a line to a file that the watching test reads.
fn note(file: &str, line: impl std::fmt::Display) {
    let path = PathBuf::from(env::var_os("SOAK_FOLDER").unwrap()).join(file);
    let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, format!("{line}\n").as_bytes()).unwrap();
}

suite! {
    sound_counter: {
        note("seeds", env::var("THREADCHECK_SEED").unwrap());
        counter(true).check();
    };
    sound_with_a_fixed_seed: counter(true).seed(1).scenarios(5).check();
    sound_expecting_failure: counter(false).expect_failure();
    sound_unwrapping_failure: counter(false).scenarios(100).run().unwrap_err();
    sound_without_a_search: ();
    broken_counter: counter(false).scenarios(100).check();
    broken_room: room(faulty::segfault).scenarios(100).check();
    broken_without_a_search: assert_eq!(1 + 1, 3, "plain arithmetic");
    endless_with_a_child: {
        note("ids", Command::new("sleep").arg("600").spawn().unwrap().id());
        note("ids", std::process::id());
        let once = std::sync::Once::new();
        let ready = Test::new(|| ()).op("call", move |_| once.call_once(|| note("ready", "")));
        ready.time(Duration::from_secs(600)).check();
    };
    overdue_and_stuck: {
        // SAFETY: `pause` has no arguments. No hook sees this wait.
        let stuck = Test::new(|| ()).op("pause", |_| while unsafe { libc::pause() } != 0 {});
        stuck.timeout(Duration::from_secs(600)).check();
    };
    overdue_and_busy: counter(true).time(Duration::from_secs(600)).check();
    deaf_to_interrupts: {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        note("ids", std::process::id());
        note("ready", "");
        explore(|| ()).time(Duration::from_secs(600)).check();
    };
}
