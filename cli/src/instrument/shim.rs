//! What this program does when cargo runs it in place of rustc, rustdoc or a test.

use super::compiler::Compiler;
use super::launch::Launch;
use super::library::LINK_FILE;
use super::overlay::Overlay;
use super::recipe::{self, Compilation};
use super::tools::{self, RUNNER_SHIM, RUSTC_SHIM, RUSTDOC_SHIM};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};
use threadcheck_process::{exit, foreground};

/// The user's own rustc wrapper, which runs inside ours and so sees every flag.
pub(crate) const INNER_WRAPPER: &str = "THREADCHECK_INNER_WRAPPER";
/// The rustdoc that cargo would have run.
pub(crate) const INNER_RUSTDOC: &str = "THREADCHECK_INNER_RUSTDOC";

/// Acts as the shim that `program` names, if it names one.
pub(crate) fn run(program: &Path, arguments: &[OsString]) -> Option<Result<ExitCode>> {
    let tools = program.parent()?;
    match program.file_stem()?.to_str()? {
        RUSTC_SHIM => Some(rustc(arguments, tools)),
        RUSTDOC_SHIM => Some(rustdoc(arguments, tools)),
        RUNNER_SHIM => Some(Launch::print(arguments).map(|()| ExitCode::SUCCESS)),
        _ => None,
    }
}

fn rustc(mut command_line: &[OsString], tools: &Path) -> Result<ExitCode> {
    let is_link_file = command_line.first().is_some_and(|it| Path::new(it).ends_with(LINK_FILE));
    let link_file = is_link_file.then(|| command_line.split_off_first()).flatten();
    let compilation = expand(command_line);
    let is_linked = compilation.has("--test") || !compilation.is_library();
    let lacks_hooks =
        compilation.target().is_some_and(|it| !recipe::fallback_hooks(tools, it).exists());
    if is_linked && lacks_hooks && compilation.0.iter().any(|it| it.contains("noprelude")) {
        tools::add_fallback_hooks(
            tools,
            &Compiler::of(command_line[0].clone().into(), &compilation)?,
        )?;
    }
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let overlay = Overlay::create(&package, &compilation)?;
    let command_line = match &overlay {
        Some(overlay) => overlay.arguments(&compilation).into_iter().map(OsString::from).collect(),
        None => command_line.to_vec(),
    };
    let mut words = env::var_os(INNER_WRAPPER).into_iter().chain(command_line);
    let mut command = Command::new(words.next().context("expected the path of rustc")?);
    command.args(words).args(compilation.rustc_flags(tools));
    if let Some(file) =
        link_file.filter(|_| compilation.is_instrumented() && compilation.has("--test"))
    {
        let arguments =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        command.args(arguments.lines().map(|argument| format!("-Clink-arg={argument}")));
    }
    if overlay.is_none() && !compilation.has("-vV") {
        return Err(foreground::exec(command).into());
    }
    let status = command
        .status()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    match overlay {
        Some(overlay) => overlay.restore_dep_info()?,
        // Cargo ignores a change of wrapper, but rebuilds everything when the answer to `-vV` changes.
        None => println!("threadcheck: {:016x}", tools::fingerprint()),
    }
    Ok(exit::code(status))
}

fn rustdoc(arguments: &[OsString], tools: &Path) -> Result<ExitCode> {
    let mut command = Command::new(env::var_os(INNER_RUSTDOC).unwrap_or_else(|| "rustdoc".into()));
    command.args(arguments).args(expand(arguments).rustdoc_flags(tools));
    Err(foreground::exec(command).into())
}

/// Reads `@file` arguments, which cargo uses when a command line is too long. Rustc reports any that is unreadable.
fn expand(arguments: &[OsString]) -> Compilation {
    let mut expanded = Vec::new();
    for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
        match argument.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
            Some(text) => expanded.extend(text.lines().map(String::from)),
            None => expanded.push(argument.into_owned()),
        }
    }
    Compilation(expanded)
}
