//! Decides whether libc can be shadowed on the target, or the portable path must do.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

/// It compiles only if std's function has the signature that `captured_output.rs` gives it.
const CAPTURE_PROBE: &str = "#![feature(internal_output_capture)]
    type Buffer = Option<std::sync::Arc<std::sync::Mutex<Vec<u8>>>>;
    pub static FUNCTION: fn(Buffer) -> Buffer = std::io::set_output_capture;";

/// The symbol of that function in the std that will be linked.
fn symbol_of_capture() -> Option<String> {
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.args(["-", "--crate-type=lib", "--emit=llvm-ir=-", "--cap-lints=allow", "--target"]);
    rustc.arg(env::var_os("TARGET")?).arg("--out-dir").arg(env::var_os("OUT_DIR")?);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    rustc.env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = rustc.spawn().ok()?;
    child.stdin.take()?.write_all(CAPTURE_PROBE.as_bytes()).ok()?;
    // A nightly cargo may build a std of its own, with other symbols.
    let code = String::from_utf8(child.wait_with_output().ok()?.stdout).ok();
    let is_unreleased = |it: &str| it.contains("rustc version") && it.contains(".0-nightly");
    let code = code.filter(|it| !it.lines().any(is_unreleased))?;
    let line =
        code.lines().find(|it| it.starts_with("declare") && it.contains("output_capture"))?;
    Some(line.split(['@', '(']).nth(1)?.to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=THREADCHECK_PORTABLE");
    println!("cargo::rustc-check-cfg=cfg(shadowing, captures_output)");
    let cfg = |name: &str| env::var(format!("CARGO_CFG_{name}")).unwrap_or_default();
    let supported = cfg("TARGET_OS") == "linux"
        && cfg("TARGET_ENV") == "gnu"
        && cfg("TARGET_ARCH") == "x86_64"
        && cfg("TARGET_POINTER_WIDTH") == "64"
        // A static libc has no next definition to forward to.
        && !cfg("TARGET_FEATURE").contains("crt-static")
        // Sanitizers and Miri replace the same functions.
        && env::var_os("CARGO_CFG_SANITIZE").is_none()
        && env::var_os("CARGO_CFG_MIRI").is_none();
    let declined = env::var("THREADCHECK_PORTABLE").is_ok_and(|value| value == "1");
    if supported && !declined {
        println!("cargo::rustc-cfg=shadowing");
        if let Some(symbol) = symbol_of_capture() {
            println!(
                "cargo::rustc-cfg=captures_output\ncargo::rustc-env=SET_OUTPUT_CAPTURE={symbol}"
            );
        }
    }
}
