//! The options of `cargo threadcheck history`.

use crate::quantity;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use threadcheck_history::Budget;

/// Check that recorded histories are linearizable
///
/// Reads Jepsen's log lines, Jepsen's EDN histories and JSON Lines, such as
///
///   {"process": 0, "type": "invoke", "f": "write", "value": 3}
///   {"process": 0, "type": "ok", "f": "write", "value": 3}
///
/// Exits with 0 if every history is linearizable, 1 if one is not, 2 on bad input and 3 if one is
/// undecided.
#[derive(clap::Args)]
#[command(verbatim_doc_comment)]
pub(crate) struct HistoryArguments {
    /// What the calls should behave like
    #[arg(long, short)]
    pub(super) model: ModelName,
    /// The histories; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// The first value of a register or a counter, in EDN [default: nil, or 0]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub(super) initial: Option<String>,
    /// Values are `[key value]` pairs, as jepsen.independent writes them [default: detected]
    #[arg(long)]
    pub(super) independent: bool,
    /// A read that returns nil says nothing of the value, as for Knossos
    #[arg(long)]
    pub(super) nil_is_unknown: bool,
    /// Check all keys in one search
    #[arg(long)]
    pub(super) no_partition: bool,
    /// Give up on a file after this long, such as 500ms, 30s, 10m or 1h
    #[arg(long, value_name = "DURATION", value_parser = quantity::time)]
    pub(super) time: Option<Duration>,
    /// Give up on a file when its search holds this much, such as 500MB or 4GB
    #[arg(long, value_name = "SIZE", value_parser = quantity::size, default_value = "2GB")]
    memory: usize,
    /// Give up on a key after this many steps of the model
    #[arg(long, value_name = "COUNT")]
    pub(super) steps: Option<u64>,
    /// How many files and keys to check at once [default: the number of processors]
    #[arg(long, short, value_name = "COUNT")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Print one JSON object for each file
    #[arg(long)]
    pub(super) json: bool,
    /// Write a timeline to this .html file, or one for each history into this folder
    #[arg(long, value_name = "PATH")]
    pub(super) html: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum ModelName {
    /// read, write
    Register,
    /// read, write, cas
    CasRegister,
    /// get, put, append, delete, on strings by key
    Kv,
    /// add, remove, contains, read
    Set,
    /// enqueue, dequeue, drain
    Queue,
    /// push, pop
    Stack,
    /// add, fetch-add, read
    Counter,
    /// acquire, release
    Mutex,
}

impl HistoryArguments {
    pub(super) fn budget(&self) -> Budget {
        let budget = Budget::unlimited().memory(self.memory);
        let budget = self.time.map_or(budget, |time| budget.time(time));
        self.steps.map_or(budget, |steps| budget.steps(steps))
    }
}
