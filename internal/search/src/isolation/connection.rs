//! The test's side of one worker: asking it something, and noticing when no answer will come.

use super::fork::{self, ForkPoint, TemporaryFolder};
use super::wire::{self, Wire};
use super::worker::{THREAD_VARIABLE, identity};
use crate::case::Case;
use crate::context::SearchContext;
use crate::mistake::Mistake;
use crate::search_id::SearchId;
use crate::status::{StatusBlock, StatusField};
use crate::storage::SOAK_VARIABLE;
use crate::test_harness::test_name;
use crate::trial::{Tally, Trial};
use std::process::Command;
use std::time::{Duration, Instant};
use threadcheck_process::{CAN_FORK, TEMPORARY_FOLDER_VARIABLES, WorkerProcess, interrupt};

const POLL: Duration = Duration::from_millis(10);
/// The test's own set-up runs again in each worker, and may take this long beyond the timeout.
const TIME_TO_ARRIVE: Duration = Duration::from_secs(60);
/// A worker reports a timeout itself, with more detail than we can. It gets this long to do so.
const TIME_TO_REPORT: Duration = Duration::from_secs(5);
const TIME_TO_STOP: Duration = Duration::from_secs(1);

/// Why a worker gave no answer.
pub(super) enum NoAnswer {
    Died(String),
    Hung(Duration),
    OverMemoryLimit(u64),
    Interrupted,
}

pub(super) struct WorkerConnection {
    pub(super) process: WorkerProcess,
    memory_limit: Option<u64>,
    /// It comes after the process, which must be gone before this goes.
    _folder: Option<TemporaryFolder>,
}

impl WorkerConnection {
    /// Starts a worker, and waits until it has come to this search.
    pub(super) fn open(test: &SearchContext<'_>, id: SearchId) -> Result<Self, String> {
        let (mut command, mut folder) = (worker_command()?, None);
        if test.settings.fresh_process {
            let created = TemporaryFolder::create()
                .map_err(|error| format!("cannot make a temporary folder: {error}"))?;
            let path = folder.insert(created).path();
            command.envs(TEMPORARY_FOLDER_VARIABLES.iter().map(|name| (name, path)));
            command.envs(CAN_FORK.then(|| (fork::VARIABLE, ForkPoint::words(test.settings))));
            threadcheck_process::fix_addresses(&mut command);
        }
        let process = WorkerProcess::spawn(command)
            .map_err(|error| format!("cannot start a worker: {error}"))?;
        Self { process, memory_limit: test.settings.memory_limit, _folder: folder }.greet(test, id)
    }

    /// Waits until the worker, or its next fresh process, has come to this search.
    pub(super) fn greet(mut self, test: &SearchContext<'_>, id: SearchId) -> Result<Self, String> {
        let briefing = (id.earlier_results()?, test.capabilities);
        let time = test.settings.timeout().saturating_add(TIME_TO_ARRIVE);
        let greeting = self.receive::<bool>(time);
        let reason = match greeting.and_then(|_| self.ask::<u64>(&briefing, time)) {
            Ok(reached) if reached == identity(test) => return Ok(self),
            Ok(_) => "came to a search with other operations; the test must do the same each time",
            Err(NoAnswer::Died(cause)) => &format!(
                "ended ({cause}) before the search, which must be on the test's own thread"
            ),
            Err(NoAnswer::Hung(time)) => &format!("did not come to the search within {time:?}"),
            Err(NoAnswer::OverMemoryLimit(limit)) => {
                &format!("used more than the memory limit of {limit} bytes before the search")
            }
            Err(NoAnswer::Interrupted) => "was interrupted",
        };
        self.process.kill();
        let output = self.process.output();
        let message = format!("the test was started again in a worker, but {reason}\n{output}");
        Err(message.trim_end().to_owned())
    }

    pub(super) fn status(&self) -> StatusBlock<'_> {
        StatusBlock(self.process.shared_memory())
    }

    pub(super) fn run(
        &mut self,
        case: &Case,
        trial: &Trial,
    ) -> Result<Result<Tally, Mistake>, NoAnswer> {
        let status = self.status();
        status.set(StatusField::Executions, 0);
        status.set(StatusField::Stop, interrupt::has_come().into());
        if trial.wanted.is_some() {
            status.set(StatusField::MarksOutput, 1);
        }
        self.ask(&(case.clone(), trial.clone()), trial.timeout)
    }

    /// The worker has hung if one phase of an execution takes clearly longer than `timeout`.
    fn ask<T: Wire>(&mut self, question: &impl Wire, timeout: Duration) -> Result<T, NoAnswer> {
        self.process.send(&wire::encode(question));
        self.receive(timeout)
    }

    fn receive<T: Wire>(&mut self, timeout: Duration) -> Result<T, NoAnswer> {
        let (mut heartbeat, mut last_heartbeat) = (0, Instant::now());
        let (mut last_memory_check, mut asked_to_stop) = (Instant::now(), None);
        loop {
            if let Some(answer) = self.process.receive(POLL).map_err(NoAnswer::Died)? {
                self.check_memory()?;
                let cause = "it sent rubbish, so its memory must be corrupt";
                return wire::decode(&answer).ok_or_else(|| NoAnswer::Died(cause.to_owned()));
            }
            self.mark_output_if_any();
            let (status, now) = (self.status(), Instant::now());
            if interrupt::has_come() {
                status.set(StatusField::Stop, 1);
                if now - *asked_to_stop.get_or_insert(now) > TIME_TO_STOP {
                    return Err(NoAnswer::Interrupted);
                }
            }
            if heartbeat != status.get(StatusField::Heartbeat) {
                (heartbeat, last_heartbeat) = (status.get(StatusField::Heartbeat), now);
            } else if now - last_heartbeat > timeout.saturating_add(TIME_TO_REPORT) {
                return Err(NoAnswer::Hung(timeout));
            }
            if now - last_memory_check >= POLL {
                last_memory_check = now;
                self.check_memory()?;
            }
        }
    }

    /// Marks cost a system call for each execution, so a search that prints nothing goes without.
    fn mark_output_if_any(&mut self) {
        if self.status().get(StatusField::MarksOutput) == 0
            && self.status().get(StatusField::Executions) > 0
            && !self.process.output().is_empty()
        {
            self.status().set(StatusField::MarksOutput, 1);
        }
    }

    fn check_memory(&self) -> Result<(), NoAnswer> {
        let passed = self.memory_limit.filter(|&limit| self.process.peak_memory() > limit);
        passed.map_or(Ok(()), |limit| Err(NoAnswer::OverMemoryLimit(limit)))
    }
}

/// The command that runs this thread's test again, or the whole program if this is its main thread.
fn worker_command() -> Result<Command, &'static str> {
    let thread = std::thread::current();
    let name = thread
        .name()
        .ok_or("the search must be on the test's own thread, or on the main thread")?;
    let mut command = threadcheck_process::this_program();
    match test_name() {
        Some(test) => command.arg(test).args([
            "--exact",
            "--include-ignored",
            "--nocapture",
            "--test-threads=1",
        ]),
        None => command.args(std::env::args_os().skip(1)),
    };
    command.env(THREAD_VARIABLE, name).env_remove(SOAK_VARIABLE);
    Ok(command)
}
