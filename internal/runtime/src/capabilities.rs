//! Finding out, by trying, which hooks work in this program.

use crate::context::PANIC_COUNT;
use crate::self_test::FailedCheck;
use crate::{Carrier, Job, Outcome, Plan, PointCounts, Recorded, Runtime, UserCode, carrier};
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, OnceLock};
use threadcheck_platform::{CATCHES_CALLS, IS_INSTRUMENTED, PORT};
use threadcheck_scheduler::{Action, ThreadId, ThreadSet};

/// `cargo threadcheck` puts its version of what it and this library expect of each other here.
const PROTOCOL_VARIABLE: &str = "THREADCHECK_PROTOCOL";
const PROTOCOL: &str = "2";

const HOOKS_ARE_SILENT: &str = "this build is meant to be instrumented, but an atomic operation in \
    the test's crate reached no hook: build with `cargo threadcheck`, and check that no rustc \
    wrapper drops its flags";

/// What hooks can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// Allocations through the global allocator.
    pub allocations: bool,
    /// Waits on locks, condition variables and channels.
    pub blocking: bool,
    /// Atomic operations and plain accesses.
    pub atomics: bool,
    /// How far std's count of panics is from a static of ours, if it can be seen.
    pub panic_count: Option<usize>,
    /// What has caused some hooks to be switched off, if anything.
    pub failed_check: Option<FailedCheck>,
}

static FOUND: OnceLock<Capabilities> = OnceLock::new();

impl Capabilities {
    /// Takes these for this process's own. They must have been found in the same program.
    pub fn assume(self) {
        FOUND.get_or_init(|| self);
        self.failed_check.inspect(|it| it.switch_off());
        let address = self.panic_count.map(|it| it.wrapping_add(PANIC_COUNT.as_ptr() as usize));
        PANIC_COUNT.store(address.unwrap_or(0), Relaxed);
    }
}

/// What this program can see. `probe` must be compiled in the user's crate, and only call
/// [`std::thread::panicking`], which is one atomic load. The answer is worked out once. An error
/// says why a run would see less than its user expects.
pub fn capabilities(probe: fn() -> bool) -> Result<Capabilities, String> {
    let protocol = std::env::var_os(PROTOCOL_VARIABLE);
    let carrier = carrier::variable().filter(|name| name != "baton" && name != "borrowed");
    Err(match (protocol, carrier) {
        (Some(theirs), _) if theirs != PROTOCOL => format!(
            "`cargo threadcheck` speaks protocol {}, but threadcheck {} speaks {PROTOCOL}: install \
             the cargo-threadcheck that matches the library",
            theirs.display(),
            env!("CARGO_PKG_VERSION")
        ),
        (Some(_), _) if !IS_INSTRUMENTED => format!(
            "{PROTOCOL_VARIABLE} is set, as by `cargo threadcheck`, but this program was built \
             without instrumentation"
        ),
        _ if IS_INSTRUMENTED && !CATCHES_CALLS => {
            format!("instrumentation does not work here. {}", PORT.standing)
        }
        (_, Some(name)) => {
            format!("THREADCHECK_CARRIER is `{name}`, but must be baton or borrowed")
        }
        _ => match *FOUND.get_or_init(|| look(probe)) {
            Capabilities { atomics: false, .. } if IS_INSTRUMENTED => HOOKS_ARE_SILENT.to_owned(),
            found => {
                found.assume();
                return Ok(found);
            }
        },
    })
}

struct ProbeJob(fn() -> bool);

impl Job for ProbeJob {
    fn run(&self, _thread: ThreadId) {
        let _inside = UserCode::enter();
        black_box((self.0)());
        drop(black_box(Box::new(0u64)));
        black_box(&Condvar::new()).notify_one();
    }
}

fn look(probe: fn() -> bool) -> Capabilities {
    let failed_check = PORT.needs_self_test.then(FailedCheck::find).flatten();
    failed_check.inspect(|it| it.switch_off());
    let mut runtime = Runtime::new(Carrier::Baton);
    runtime.begin(&Plan { record: IS_INSTRUMENTED, ..Plan::default() });
    runtime.run(&(Arc::new(ProbeJob(probe)) as Arc<dyn Job>), &ThreadSet::only(ThreadId::new(0)));
    runtime.end();
    let mut outcome = Outcome::default();
    runtime.read_outcome(&mut outcome);
    let panic_count = outcome.steps.iter().find_map(|step| match step.content {
        Recorded::Event { action: Action::Atomic { .. }, resource, .. } => resource.address(),
        _ => None,
    });
    let panic_count = panic_count.map(|it| it.wrapping_sub(PANIC_COUNT.as_ptr() as usize));
    let PointCounts { allocations, blocking, atomics, .. } = outcome.points;
    Capabilities {
        allocations: allocations > 0,
        blocking: blocking > 0,
        atomics: atomics > 0,
        panic_count,
        failed_check,
    }
}
