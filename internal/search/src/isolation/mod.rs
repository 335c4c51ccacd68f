//! The runner that executes cases in a worker process, and starts another when one is lost.
//!
//! A `worker` is the same program, started again on the one test, which finds the search by its
//! [`SearchId`]. The test holds a `connection`, over which the two follow the `protocol`, and reads
//! the worker's status block through shared memory. A worker may also be a `fork` server.

mod connection;
pub(crate) mod fork;
mod protocol;
mod wire;
pub(crate) mod worker;

use crate::case::Case;
use crate::context::SearchContext;
use crate::evidence;
use crate::execution::FailureKind;
use crate::search_id::SearchId;
use crate::settings::environment;
use crate::status::StatusField;
use crate::test_harness::announce;
use crate::token::schedule;
use crate::trial::{Fault, HAS_OWN_SEARCH, INTERRUPTED, Runner, Tally, Trial};
use crate::{Mistake, mistake};
use connection::{NoAnswer, WorkerConnection};
use threadcheck_process::{CAN_FORK, interrupt};
use threadcheck_trace::{CallNumber, Note, Problem};

const VARIABLE: &str = "THREADCHECK_ISOLATE";
const AND_SPECIFICATION: &str = ", and any runs of the specification after it,";

pub(crate) struct IsolatedRunner<'a> {
    test: &'a SearchContext<'a>,
    id: SearchId,
    worker: Option<WorkerConnection>,
}

impl<'a> IsolatedRunner<'a> {
    pub(crate) fn start(test: &'a SearchContext<'a>, id: SearchId) -> Result<Self, String> {
        Ok(Self { test, id, worker: Some(WorkerConnection::open(test, id)?) })
    }

    /// `None` if the search is to run in this process.
    pub(crate) fn start_if_wanted(
        test: &'a SearchContext<'a>,
        id: SearchId,
    ) -> Result<Option<Self>, Mistake> {
        let by_default = environment::read(VARIABLE, "1 or 0", environment::parse_switch)?;
        let in_code = match (test.settings.isolate, test.settings.memory_limit) {
            (Some(false), Some(_)) => {
                return Err(mistake!("`memory_limit` needs isolation, but `isolate` is false"));
            }
            (isolate, limit) => isolate.or(limit.map(|_| true)),
        };
        if in_code.or(by_default) != Some(true) || worker::is_within_worker() {
            return Ok(None);
        }
        match Self::start(test, id) {
            Ok(runner) => Ok(Some(runner)),
            Err(reason) if in_code.is_some() => Err(mistake!("cannot isolate: {reason}")),
            // The variable is for a whole suite, in which some tests may not be fit for it.
            Err(reason) => {
                announce(format_args!("threadcheck: warning: ignoring {VARIABLE}: {reason}"));
                Ok(None)
            }
        }
    }

    /// What is left of the execution that a worker did not survive. It has no results or times, which
    /// went with the process. It is `None` if we killed the worker because of Ctrl+C.
    fn fault_of_lost(
        &self,
        worker: &mut WorkerConnection,
        reason: NoAnswer,
        case: &Case,
        trial: &Trial,
    ) -> Result<Option<Fault>, Mistake> {
        let (output, mut record) =
            (worker.process.output(), self.test.workload.describe(case)?.record);
        let kind;
        (kind, record.problem) = match reason {
            NoAnswer::Died(cause) => (FailureKind::Crash, Problem::Crash { cause, output }),
            NoAnswer::Hung(limit) => (FailureKind::Timeout, Problem::Timeout { limit, output }),
            NoAnswer::OverMemoryLimit(limit) => {
                (FailureKind::MemoryLimit, Problem::MemoryCap { limit, output })
            }
            NoAnswer::Interrupted => return Ok(None),
        };
        let status = worker.status();
        let (thread, label) =
            (status.get(StatusField::CrashedThread), status.get(StatusField::CrashedLabel) as u32);
        let doing = match record.call(CallNumber(label)) {
            Some(call) => Some(format!("in `{}`", call.text)),
            None => self.test.workload.name_of_work(label).map(|work| format!("while {work}")),
        };
        let doing = doing.filter(|_| thread > 0);
        record
            .notes
            .extend(doing.map(|doing| Note::new(format!("It died {doing}, on thread {thread}."))));
        let (seed, schedule) =
            (status.get(StatusField::Seed), schedule::read(&Vec::from_iter(status.schedule())));
        Ok(trial.wants(kind).then(|| Fault {
            kind,
            is_proved: true,
            method: trial.replaying_method(),
            seed,
            schedule,
            clock_origin: trial.clock_origin,
            is_reordered: false,
            record,
        }))
    }
}

impl Runner for IsolatedRunner<'_> {
    fn run(&mut self, case: &Case, trial: &Trial) -> Result<Tally, Mistake> {
        let worker =
            self.worker.take().map_or_else(|| WorkerConnection::open(self.test, self.id), Ok);
        let mut worker = worker.map_err(|reason| mistake!("cannot isolate: {reason}"))?;
        let mut tally = match worker.run(case, trial) {
            Ok(tally) => tally?,
            Err(reason) => {
                worker.process.kill();
                if worker.status().get(StatusField::HasOwnSearch) == 1 {
                    return Err(mistake!("{HAS_OWN_SEARCH}"));
                }
                let executions = worker.status().get(StatusField::Executions);
                let fault = self.fault_of_lost(&mut worker, reason, case, trial)?;
                if fault.is_some() && executions == 0 {
                    return Err(mistake!(
                        "the worker was lost outside any execution\n{}",
                        worker.process.output()
                    ));
                }
                let halt = interrupt::has_come().then(|| INTERRUPTED.to_owned());
                return Ok(Tally { executions, fault, halt, ..Tally::default() });
            }
        };
        if let Some(Fault { record, .. }) = &mut tally.fault {
            let by_whom = if record.calls.is_empty() { "" } else { AND_SPECIFICATION };
            evidence::add_output(record, by_whom, worker.process.output());
        }
        // Threads that are stuck may spin or hold a static lock, so their worker is ended.
        if self.test.settings.fresh_process {
            self.worker = CAN_FORK.then(|| worker.greet(self.test, self.id).ok()).flatten();
        } else if !tally.fault.as_ref().is_some_and(|fault| fault.kind.abandons_threads()) {
            self.worker = Some(worker);
        }
        Ok(tally)
    }
}
