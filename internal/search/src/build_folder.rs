//! What a program's path says of its build. Cargo promises no layout, so an unknown one says nothing.

use std::path::Path;

/// The folder of the profile, such as `target/debug`.
///
/// A program is in its `deps` or `examples`, or with cargo's new layout in `build/PACKAGE/HASH/out`.
/// What `cargo run` starts is in the folder itself.
pub(crate) fn of_profile(program: &Path) -> Option<&Path> {
    let is_named = |level, names: &[&str]| {
        let folder = program.ancestors().nth(level);
        folder.is_some_and(|folder| names.iter().any(|name| folder.ends_with(name)))
    };
    let is_hash = |name: &str| name.len() == 16 && name.bytes().all(|it| it.is_ascii_hexdigit());
    let unit = program.ancestors().nth(2).and_then(|folder| folder.file_name()?.to_str());
    let level = if is_named(4, &["build"]) && unit.is_some_and(is_hash) {
        5
    } else if is_named(1, &["deps", "examples"]) {
        2
    } else if is_named(1, &["debug", "release"]) {
        1
    } else {
        return None;
    };
    program.ancestors().nth(level)
}

#[test]
fn every_layout_leads_to_the_profile() {
    for (profile, program) in [
        ("/p/target/release", "deps/queue-0123456789abcdef"),
        ("/p/target/release", "examples/queue-0123456789abcdef"),
        ("/p/target/release", "queue"),
        ("/release/build/p/debug", "deps/queue-0123456789abcdef"),
        ("/cache/x86_64-unknown-linux-gnu/release", "build/p/0123456789abcdef/out/queue"),
        ("/p/target/debug", "build/release/0123456789abcdef/deps/queue-0123456789abcdef"),
        ("/p/target/quick", "build/p/0123456789abcdef/out/queue-0123456789abcdef"),
    ] {
        let profile = Path::new(profile);
        assert_eq!(of_profile(&profile.join(program)), Some(profile));
    }
    assert_eq!(of_profile(Path::new("/tmp/rustdoctest/rust_out")), None);
}
