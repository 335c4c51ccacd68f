//! The versions of rustdoc's JSON that can be read.

use anyhow::{Context, Result, ensure};
use rustdoc_types::{Crate, FORMAT_VERSION};
use serde::Deserialize;
use serde_json::{Value, json};

/// That of Rust 1.88.
const OLDEST_VERSION: u32 = 45;
/// Later ones, up to that of `rustdoc_types`, only add fields that may be missing.
const OLDEST_UNCHANGED_VERSION: u32 = 57;
pub(super) const HIDDEN: &str = "doc(hidden)";

pub(super) fn parse(json: &[u8]) -> Result<Crate> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }

    let versioned = serde_json::from_slice::<Versioned>(json);
    let version =
        versioned.context("rustdoc's JSON does not say which format it has")?.format_version;
    ensure!(
        (OLDEST_VERSION..=FORMAT_VERSION).contains(&version),
        "this rustdoc writes JSON of format version {version}, and cargo-threadcheck reads only versions \
         {OLDEST_VERSION} to {FORMAT_VERSION}; use another toolchain, or a newer cargo-threadcheck"
    );
    let parsed = match version < OLDEST_UNCHANGED_VERSION {
        true => serde_json::from_slice(json).map(upgraded).and_then(serde_json::from_value),
        false => serde_json::from_slice(json),
    };
    parsed.with_context(|| format!("cannot read rustdoc's JSON of format version {version}"))
}

/// The old versions differ in attributes and in external crates, of which little is needed.
fn upgraded(mut json: Value) -> Value {
    if let Some(Value::Object(items)) = json.get_mut("index") {
        for attributes in items.values_mut().filter_map(|it| it.get_mut("attrs")) {
            let is_hidden = attributes.to_string().contains(HIDDEN);
            *attributes = if is_hidden { json!([{ "other": HIDDEN }]) } else { json!([]) };
        }
    }
    json["external_crates"] = json!({});
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(version: u32, attributes: Value) -> Vec<u8> {
        let module = json!({ "module": { "is_crate": true, "items": [], "is_stripped": false } });
        let root = json!({
            "id": 0, "crate_id": 0, "visibility": "public", "links": {}, "attrs": attributes, "inner": module,
        });
        let whole = json!({
            "root": 0, "includes_private": true, "index": { "0": root }, "paths": {},
            "external_crates": { "1": { "name": "std" } },
            "target": { "triple": "", "target_features": [] }, "format_version": version,
        });
        whole.to_string().into_bytes()
    }

    #[test]
    fn an_old_version_keeps_what_is_hidden() {
        let parsed = parse(&document(45, json!(["#[inline]", "#[doc(hidden)]"]))).unwrap();
        let hidden = rustdoc_types::Attribute::Other(HIDDEN.into());
        assert_eq!(parsed.index[&parsed.root].attrs, [hidden]);
    }

    #[test]
    fn an_unknown_version_is_named() {
        for version in [44, 999] {
            let error = parse(&document(version, json!([]))).unwrap_err().to_string();
            assert!(error.contains(&format!("format version {version}, and")), "{error}");
        }
    }
}
