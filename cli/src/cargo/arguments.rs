//! Picks the few options that concern us out of a cargo command line, and leaves the rest as it is.

use anyhow::{Context, Result};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

/// The other options of `cargo run` and `cargo test` whose value may be the next word.
const OPTIONS_WITH_VALUE: &[&str] = &[
    "--bin",
    "--test",
    "--bench",
    "--exclude",
    "--example",
    "--package",
    "--features",
    "--jobs",
    "--profile",
    "--color",
    "--message-format",
    "--lockfile-path",
];
const LETTERS_WITH_VALUE: [char; 4] = ['p', 'F', 'j', 'Z'];

/// Where cargo's own options end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OptionsEnd {
    AtDashes,
    /// `cargo run` also gives the program everything from the first word that is no option.
    AtFirstOperand,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct CargoArguments {
    pub(crate) manifest_path: Option<PathBuf>,
    pub(crate) target_dir: Option<PathBuf>,
    pub(crate) targets: Vec<OsString>,
    pub(crate) configs: Vec<OsString>,
    /// Cargo's other options and operands.
    pub(crate) others: Vec<OsString>,
    /// Those of `others` that are neither options nor their values: for `cargo test`, the filter.
    pub(crate) operands: Vec<OsString>,
    /// What is meant for the program, with the `--` if there was one.
    pub(crate) trailing: Vec<OsString>,
}

impl CargoArguments {
    pub(crate) fn parse(words: &[OsString], end: OptionsEnd) -> Result<Self> {
        let mut parsed = Self::default();
        let mut words = words.iter().cloned().peekable();
        while let Some(word) =
            words.next_if(|word| word != "--" && (end == OptionsEnd::AtDashes || is_option(word)))
        {
            let text = word.to_str().unwrap_or_default();
            let (name, joined) =
                text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                let value =
                    joined.map(OsString::from).or_else(|| words.next_if(|word| !is_option(word)));
                value.with_context(|| format!("`{name}` needs a value"))
            };
            match name {
                "--manifest-path" => parsed.manifest_path = Some(value()?.into()),
                "--target-dir" => parsed.target_dir = Some(value()?.into()),
                "--target" => parsed.targets.push(value()?),
                "--config" => parsed.configs.push(value()?),
                _ => {
                    parsed.operands.extend((!is_option(&word)).then(|| word.clone()));
                    let value = words.next_if(|next| awaits_value(text) && !is_option(next));
                    parsed.others.extend([word].into_iter().chain(value));
                }
            }
        }
        parsed.trailing = words.collect();
        Ok(parsed)
    }

    /// Runs the cargo that started us, with the options that say which project this is and how it
    /// is configured.
    pub(crate) fn command(&self, subcommand: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.args(subcommand);
        if let Some(manifest) = &self.manifest_path {
            command.arg("--manifest-path").arg(manifest);
        }
        for config in &self.configs {
            command.arg("--config").arg(config);
        }
        command
    }

    /// All the options that were given to cargo, without the filter and what is meant for the program.
    pub(crate) fn options(&self) -> Vec<String> {
        let paths = [("--manifest-path", &self.manifest_path), ("--target-dir", &self.target_dir)];
        let paths = paths
            .into_iter()
            .filter_map(|(name, it)| Some(format!("{name}={}", it.as_ref()?.display())));
        let targets = self.targets.iter().map(|it| format!("--target={}", it.display()));
        let configs = self.configs.iter().map(|it| format!("--config={}", it.display()));
        let mut others = Vec::from_iter(self.others.iter().map(|it| it.display().to_string()));
        let mut is_value = false;
        others.retain(|word| {
            std::mem::replace(&mut is_value, awaits_value(word)) || word.starts_with('-')
        });
        paths.chain(targets).chain(configs).chain(others).collect()
    }

    /// Whether one of cargo's other options is `name`, with or without a joined value.
    pub(crate) fn has(&self, name: &str) -> bool {
        let mut names = self.others.iter().filter_map(|word| word.to_str()?.split('=').next());
        names.any(|option| option == name)
    }
}

fn is_option(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

fn awaits_value(option: &str) -> bool {
    match option.strip_prefix('-') {
        // In a cluster such as `-rp`, the first letter that takes a value takes the rest of the word, if there is any.
        Some(letters) if !letters.starts_with('-') => {
            letters.find(LETTERS_WITH_VALUE).is_some_and(|index| index + 1 == letters.len())
        }
        _ => OPTIONS_WITH_VALUE.contains(&option),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(OsString::from).collect()
    }

    #[test]
    fn our_options_are_taken_out_in_both_spellings() {
        let line =
            "filter --target-dir=out -p a --config a=1 --config=b=2 --target t -- --target-dir x";
        let expected = CargoArguments {
            manifest_path: None,
            target_dir: Some("out".into()),
            targets: words("t"),
            configs: words("a=1 b=2"),
            others: words("filter -p a"),
            operands: words("filter"),
            trailing: words("-- --target-dir x"),
        };
        assert_eq!(CargoArguments::parse(&words(line), OptionsEnd::AtDashes).unwrap(), expected);
    }

    #[test]
    fn a_program_keeps_its_own_options() {
        let parsed = CargoArguments::parse(
            &words("-rp a --bin b -Fp input --config c"),
            OptionsEnd::AtFirstOperand,
        )
        .unwrap();
        assert_eq!(
            (parsed.others, parsed.trailing),
            (words("-rp a --bin b -Fp"), words("input --config c"))
        );
    }

    #[test]
    fn a_missing_value_is_named() {
        let error = CargoArguments::parse(&words("--target-dir --release"), OptionsEnd::AtDashes)
            .unwrap_err();
        assert_eq!(error.to_string(), "`--target-dir` needs a value");
    }
}
