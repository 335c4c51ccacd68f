//! What the user's environment, `--config` options and configuration files tell cargo to build with.

use anyhow::{Context, Result};
use cargo_config2::Config;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

/// The part of a `--config` option that matters here.
#[derive(Deserialize)]
struct ConfigOverride {
    #[serde(default)]
    build: BuildOverride,
    #[serde(default)]
    target: BTreeMap<String, TargetOverride>,
}

#[derive(Deserialize)]
struct TargetOverride {
    runner: Option<Words>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    Line(String),
    List(Vec<String>),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct BuildOverride {
    rustc: Option<String>,
    rustc_wrapper: Option<String>,
    rustdoc: Option<String>,
}

/// Of the `--config` options, only those that name a tool are applied.
pub(super) fn load(options: &[OsString]) -> Result<Config> {
    let mut config = Config::load().context("cannot read cargo's configuration")?;
    let build = &mut config.build;
    for option in options {
        let (ConfigOverride { build: changes, .. }, base) = read_override(option)?;
        for (variable, tool, change) in [
            ("RUSTC", &mut build.rustc, changes.rustc),
            ("RUSTC_WRAPPER", &mut build.rustc_wrapper, changes.rustc_wrapper),
            ("RUSTDOC", &mut build.rustdoc, changes.rustdoc),
        ] {
            // These variables win even over `--config`. A bare name is looked up in PATH.
            if let (None, Some(name)) = (env::var_os(variable), change) {
                *tool = Some(if name.contains(path::is_separator) {
                    base.join(name)
                } else {
                    name.into()
                });
            }
        }
    }
    build.rustc_wrapper.take_if(|wrapper| wrapper.as_os_str().is_empty());
    Ok(config)
}

/// The program and the arguments of a target's runner, if it has one.
pub(super) fn runner(config: &Config, options: &[OsString], target: &str) -> Result<Vec<OsString>> {
    let configured = config.runner(target).context("cannot read cargo's configuration")?;
    let mut runner =
        configured.map_or_else(Vec::new, |it| [vec![it.path.into()], it.args].concat());
    for option in options {
        let (mut changes, base) = read_override(option)?;
        let words = match changes.target.remove(target).and_then(|it| it.runner) {
            Some(Words::Line(line)) => line.split_whitespace().map(String::from).collect(),
            Some(Words::List(list)) => list,
            None => continue,
        };
        runner = words.iter().map(OsString::from).collect();
        if let Some(program) = words.first().filter(|it| it.contains(path::is_separator)) {
            runner[0] = base.join(program).into();
        }
    }
    Ok(runner)
}

/// Reads `KEY=VALUE` or a file, and gives the folder that its paths are relative to.
fn read_override(option: &OsStr) -> Result<(ConfigOverride, PathBuf)> {
    let is_bad = || format!("bad --config {}", option.display());
    let (text, base) = if Path::new(option).is_file() {
        let file = path::absolute(option)?;
        (
            fs::read_to_string(&file).with_context(is_bad)?,
            file.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned(),
        )
    } else {
        (option.to_string_lossy().into_owned(), env::current_dir()?)
    };
    Ok((toml::from_str(&text).with_context(is_bad)?, base))
}
