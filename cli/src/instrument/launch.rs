//! How cargo would start a test program. It is found out by having cargo start a shim in its place.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) program: PathBuf,
    folder: PathBuf,
    variables: Vec<(OsString, OsString)>,
    /// What goes before the program, if it cannot run by itself.
    #[serde(skip)]
    pub(crate) runner: Vec<OsString>,
}

impl Launch {
    /// Prints this process's own launch, as a line of JSON.
    pub(super) fn print(arguments: &[OsString]) -> Result<()> {
        let folder = env::current_dir()?;
        let program = folder.join(arguments.first().context("expected the path of a program")?);
        let launch =
            Self { program, folder, variables: env::vars_os().collect(), runner: Vec::new() };
        println!("{}", serde_json::to_string(&launch)?);
        Ok(())
    }

    pub(crate) fn command(&self) -> Command {
        let words = [&self.runner[..], &[self.program.clone().into()]].concat();
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.variables.iter().cloned());
        command
    }
}
