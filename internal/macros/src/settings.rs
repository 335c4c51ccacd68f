//! From the attribute's arguments to calls of the builder's methods.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::time::Duration;
use syn::parse::Parser;
use syn::{Error, Ident, Lit, Result};

const TIME: &str = r#"a time such as "500ms", "10s" or "2m""#;
const POSITIVE_TIME: &str = r#"a time above zero, such as "500ms", "10s" or "2m""#;
const SWITCH: &str = "`true` or `false`";

/// Gives the argument of a setting's method, unless the value is bad.
type Conversion = fn(&Lit) -> Option<TokenStream>;

/// Each has the name of its method, and says what it takes.
const SETTINGS: [(&str, &str, Conversion); 13] = [
    ("time", POSITIVE_TIME, positive_time),
    ("timeout", POSITIVE_TIME, positive_time),
    ("shrink_time", TIME, |value| duration(value).map(duration_code)),
    ("seed", "a number", |value| number(value).map(|it| quote!(#it))),
    ("schedules", "a number above zero", |value| {
        number(value).filter(|&it| it > 0).map(|it| quote!(#it))
    }),
    ("timeouts", r#""idle" or "anytime""#, |value| {
        variant(value, "Timeouts", &[("idle", "WhenIdle"), ("anytime", "Anytime")])
    }),
    ("memory", r#""sequential", "races" or "weak""#, |value| {
        variant(
            value,
            "Memory",
            &[("sequential", "Sequential"), ("races", "Races"), ("weak", "Weak")],
        )
    }),
    ("reorder_tasks", SWITCH, switch),
    ("fresh_process", SWITCH, switch),
    ("allow_caught_panics", SWITCH, switch),
    ("keep_going", SWITCH, switch),
    ("ignore_races_at", r#"a place such as "src/lib.rs:12""#, string),
    ("replay", "a token in quotes", string),
];

pub(crate) fn to_calls(settings: TokenStream) -> Result<TokenStream> {
    let (mut calls, mut given) = (TokenStream::new(), Vec::new());
    let parser = syn::meta::parser(|setting| {
        let path = &setting.path;
        let Some(&(name, takes, convert)) = SETTINGS.iter().find(|it| path.is_ident(it.0)) else {
            let names = SETTINGS.map(|it| it.0).join(", ");
            let message = format!("unknown setting `{}`; the settings are {names}", quote!(#path));
            return Err(setting.error(message));
        };
        if given.contains(&name) && name != "ignore_races_at" {
            return Err(setting.error(format!("`{name}` is set twice")));
        }
        given.push(name);
        let bad_value = |span| Error::new(span, format!("`{name}` takes {takes}"));
        let value = setting.value().and_then(|it| it.parse::<Lit>());
        let value = value.map_err(|error| bad_value(error.span()))?;
        let argument = convert(&value).ok_or_else(|| bad_value(value.span()))?;
        // The public methods of these names can only turn the setting on.
        let prefix =
            if ["allow_caught_panics", "keep_going"].contains(&name) { "set_" } else { "" };
        let method = Ident::new(&format!("{prefix}{name}"), Span::call_site());
        calls.extend(quote!(.#method(#argument)));
        Ok(())
    });
    parser.parse2(settings)?;
    Ok(calls)
}

fn text(value: &Lit) -> Option<String> {
    if let Lit::Str(text) = value { Some(text.value()) } else { None }
}

fn number(value: &Lit) -> Option<u64> {
    if let Lit::Int(number) = value { number.base10_parse().ok() } else { None }
}

fn string(value: &Lit) -> Option<TokenStream> {
    text(value).filter(|it| !it.trim().is_empty()).map(|it| quote!(#it))
}

fn switch(value: &Lit) -> Option<TokenStream> {
    matches!(value, Lit::Bool(_)).then(|| quote!(#value))
}

/// `variants` has the word for each, and its name.
fn variant(value: &Lit, enumeration: &str, variants: &[(&str, &str)]) -> Option<TokenStream> {
    let word = text(value)?;
    let (_, name) = variants.iter().find(|it| it.0 == word)?;
    format!("::threadcheck::{enumeration}::{name}").parse().ok()
}

fn duration(value: &Lit) -> Option<Duration> {
    let text = text(value)?;
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let (_, seconds) = units.iter().find(|it| it.0 == unit)?;
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds).ok()
}

fn duration_code(time: Duration) -> TokenStream {
    let (seconds, nanoseconds) = (time.as_secs(), time.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanoseconds))
}

fn positive_time(value: &Lit) -> Option<TokenStream> {
    duration(value).filter(|it| !it.is_zero()).map(duration_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(settings: &str) -> Result<String> {
        Ok(to_calls(settings.parse().unwrap())?.to_string().replace(' ', ""))
    }

    #[test]
    fn each_setting_is_a_call() {
        for (settings, expected) in [
            ("", ""),
            (r#"time = "1.5s""#, ".time(::core::time::Duration::new(1u64,500000000u32))"),
            (r#"timeout = "2 m""#, ".timeout(::core::time::Duration::new(120u64,0u32))"),
            (r#"shrink_time = "0ms""#, ".shrink_time(::core::time::Duration::new(0u64,0u32))"),
            ("seed = 0x2a, schedules = 1_000,", ".seed(42u64).schedules(1000u64)"),
            (r#"timeouts = "idle""#, ".timeouts(::threadcheck::Timeouts::WhenIdle)"),
            (r#"memory = "weak""#, ".memory(::threadcheck::Memory::Weak)"),
            ("keep_going = true", ".set_keep_going(true)"),
            ("allow_caught_panics = false", ".set_allow_caught_panics(false)"),
            (
                r#"ignore_races_at = "a", ignore_races_at = "b""#,
                r#".ignore_races_at("a").ignore_races_at("b")"#,
            ),
        ] {
            assert_eq!(calls(settings).unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_setting_is_refused_with_the_cause() {
        for (settings, cause) in [
            ("threads = 2", "unknown setting `threads`; the settings are time, timeout,"),
            ("seed = 1, seed = 2", "`seed` is set twice"),
            ("seed = -1", "`seed` takes a number"),
            ("seed = SEED", "`seed` takes a number"),
            ("schedules = 0", "`schedules` takes a number above zero"),
            ("time = 10", "`time` takes a time"),
            (r#"time = "soon""#, "`time` takes a time"),
            (r#"timeout = "0s""#, "`timeout` takes a time above zero"),
            (r#"timeouts = "never""#, r#"`timeouts` takes "idle" or "anytime""#),
            ("fresh_process", "`fresh_process` takes `true` or `false`"),
            (r#"reorder_tasks = "no""#, "`reorder_tasks` takes `true` or `false`"),
            (r#"replay = """#, "`replay` takes a token"),
        ] {
            let error = calls(settings).unwrap_err().to_string();
            assert!(error.contains(cause), "{settings}: {error}");
        }
    }
}
