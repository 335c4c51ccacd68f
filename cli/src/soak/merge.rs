//! `cargo threadcheck merge`.

use super::shard::{Seeds, Shard};
use super::summary::{SoakRun, SoakSummary};
use anyhow::{Context, Result, bail};
use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

/// Add up the summaries of several soaks, such as the shards of one
#[derive(clap::Args)]
pub(crate) struct MergeOptions {
    /// The JSON summaries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to write the merged summary as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

pub(crate) fn run(options: MergeOptions) -> Result<ExitCode> {
    let mut merged = SoakSummary::new();
    let mut merged_seeds = HashSet::new();
    for file in &options.files {
        let summary = SoakSummary::read(file)
            .with_context(|| format!("cannot read the summary {}", file.display()))?;
        let is_merged = |seeds: &Seeds| merged_seeds.contains(seeds);
        if let Some(Seeds { first, shard }) =
            summary.runs.iter().map(|run| run.seeds).find(is_merged)
        {
            let (file, Shard { index, count }) = (file.display(), shard);
            bail!(
                "{file} repeats shard {index}/{count} of seed {first}, whose executions would count twice"
            );
        }
        merged_seeds.extend(summary.runs.iter().map(|run| run.seeds));
        merged.absorb(summary);
    }
    print!("{merged}");
    warn_of_missing_shards(&merged);
    if let Some(file) = &options.summary {
        merged.write(file)?;
    }
    merged.exit_code()
}

fn warn_of_missing_shards(merged: &SoakSummary) {
    let division = |run: &SoakRun| (run.seeds.first, run.seeds.shard.count);
    for runs in merged.runs.chunk_by(|left, right| division(left) == division(right)) {
        let ((first, count), here) = (division(&runs[0]), runs.len());
        if here < count as usize {
            eprintln!("warning: only {here} of the {count} shards of seed {first} are here");
        }
    }
}
