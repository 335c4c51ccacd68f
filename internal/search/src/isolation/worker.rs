//! What a test does when it has been started again as a worker.

use super::fork;
use super::wire::{self, Wire};
use crate::context::SearchContext;
use crate::runner::LocalRunner;
use crate::search_id::SearchResult;
use crate::status::{StatusBlock, StatusField};
use crate::trial::{Runner, Tally};
use crate::{hash, mistake};
use std::cell::RefCell;
use std::sync::{LazyLock, OnceLock};
use std::{env, thread};
use threadcheck_process::{ParentProcess, mark_output, write_raw};
use threadcheck_runtime::{Capabilities, Runtime, catch_panic};

/// Holds the name of the thread that a worker's search is on.
pub(super) const THREAD_VARIABLE: &str = "THREADCHECK_WORKER_THREAD";

static WANTED_THREAD: LazyLock<Option<String>> = LazyLock::new(|| env::var(THREAD_VARIABLE).ok());

/// The block of the search that this worker serves, if that is of a whole test.
static AROUND_WHOLE_TEST: OnceLock<StatusBlock<'static>> = OnceLock::new();

thread_local! {
    /// Set on the one thread of a worker that is on its way to the search.
    static PENDING: RefCell<Option<PendingSearch>> = RefCell::new(PendingSearch::receive());
}

struct PendingSearch {
    parent: ParentProcess,
    status: StatusBlock<'static>,
    earlier: Vec<SearchResult>,
}

impl PendingSearch {
    fn receive() -> Option<Self> {
        WANTED_THREAD.as_deref().filter(|&wanted| thread::current().name() == Some(wanted))?;
        let (mut parent, shared) = ParentProcess::find()?;
        let (earlier, capabilities): (_, Capabilities) = exchange(&mut parent, &true);
        capabilities.assume();
        Some(Self { parent, status: StatusBlock(shared), earlier })
    }
}

/// Whether this process is a worker, or was started by one. Its other searches leave no files, and
/// are not isolated.
pub(crate) fn is_within_worker() -> bool {
    WANTED_THREAD.is_some()
}

/// In a worker, a search that the test has already made is not made again.
pub(crate) fn earlier_result() -> Option<SearchResult> {
    if let Some((status, fork)) = AROUND_WHOLE_TEST.get().zip(fork::current()) {
        status.set(StatusField::HasOwnSearch, 1);
        fork.finish();
    }
    PENDING.with_borrow_mut(|pending| pending.as_mut()?.earlier.pop())
}

/// In a worker, this is the search that it was started for, and the call never returns.
pub(crate) fn serve_if_wanted(test: &SearchContext<'_>) {
    let Some(PendingSearch { mut parent, status, .. }) = PENDING.take() else { return };
    Runtime::note_supervision();
    if test.settings.whole_test.is_some() {
        AROUND_WHOLE_TEST.get_or_init(|| status);
    }
    let mut runner = LocalRunner::new(test, Some(status));
    mark_output();
    let (mut case, mut trial) = exchange(&mut parent, &identity(test));
    loop {
        let mut answer = Ok(Tally::default());
        // A panic out here, as of a model, is no crash of the code under test.
        if let Err(panic) = catch_panic(&mut || answer = runner.run(&case, &trial)) {
            answer = Err(mistake!("the search panicked in its worker: {}", panic.message));
        }
        if let Some(fork) = fork::current() {
            answer.iter().filter(|it| it.fault.is_some()).for_each(|_| fork.pass_on_output());
            _ = parent.send(&wire::encode(&answer));
            fork.finish();
        }
        (case, trial) = exchange(&mut parent, &answer);
    }
}

/// Differs if a worker has come to another search than its test has.
pub(super) fn identity(test: &SearchContext<'_>) -> u64 {
    hash::mix(test.outline.identity, hash::of_texts([test.outline.origin.place]))
}

/// Sends a message, and waits for the next. Without its test a worker has nothing left to do, so
/// any error ends the process.
fn exchange<T: Wire>(parent: &mut ParentProcess, message: &impl Wire) -> T {
    let reply = parent.send(&wire::encode(message)).ok().and_then(|()| parent.receive());
    reply.and_then(|bytes| wire::decode(&bytes)).unwrap_or_else(|| {
        write_raw(b"threadcheck: the worker has lost the connection to its test\n");
        std::process::exit(1)
    })
}
