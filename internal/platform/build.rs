//! Picks the port for the target.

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
    // A cargo that allows unstable options may build a std of its own, with other symbols.
    let code = String::from_utf8(child.wait_with_output().ok()?.stdout).ok();
    let is_unreleased = |it: &str| it.contains("rustc version") && it.contains(".0-nightly");
    let code = code
        .filter(|it| !it.lines().any(is_unreleased) && env::var_os("RUSTC_BOOTSTRAP").is_none())?;
    let line =
        code.lines().find(|it| it.starts_with("declare") && it.contains("output_capture"))?;
    Some(line.split(['@', '(']).nth(1)?.to_owned())
}

/// The module that catches calls on the target, or why there is none.
fn port() -> Result<&'static str, &'static str> {
    let cfg = |name: &str| env::var(format!("CARGO_CFG_{name}")).unwrap_or_default();
    let is_set = |name: &str| env::var_os(format!("CARGO_CFG_{name}")).is_some();
    if env::var("THREADCHECK_PORTABLE").is_ok_and(|value| value == "1") {
        return Err("THREADCHECK_PORTABLE=1 was set for the build");
    } else if is_set("SANITIZE") || is_set("MIRI") {
        return Err("a sanitizer or Miri replaces the same functions");
    }
    match (&*cfg("TARGET_OS"), &*cfg("TARGET_ARCH"), &*cfg("TARGET_POINTER_WIDTH")) {
        ("linux", "x86_64" | "aarch64", "64") if cfg("TARGET_ENDIAN") == "little" => {
            if cfg("TARGET_ENV") != "gnu" {
                Err("the C library is not glibc")
            } else if cfg("TARGET_FEATURE").contains("crt-static") {
                Err("glibc is linked statically, which leaves no function to forward a call to")
            } else {
                Ok("linux")
            }
        }
        ("windows", "x86_64", _) => Ok("windows"),
        ("macos", "aarch64", _) => Ok("macos"),
        _ => Err("threadcheck has no port for this system and processor"),
    }
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=THREADCHECK_PORTABLE");
    println!("cargo::rustc-check-cfg=cfg(shadowing, captures_output)");
    println!(r#"cargo::rustc-check-cfg=cfg(port, values("linux", "macos", "windows"))"#);
    if let Some(target) = env::var("TARGET").ok().filter(|it| env::var("HOST").as_ref() != Ok(it)) {
        println!("cargo::rustc-env=THREADCHECK_CROSS_TARGET={target}");
    }
    match port() {
        Ok(port) => println!("cargo::rustc-cfg=shadowing\ncargo::rustc-cfg=port={port:?}"),
        Err(reason) => return println!("cargo::rustc-env=WHY_PORTABLE={reason}"),
    }
    if let Some(symbol) = symbol_of_capture() {
        println!("cargo::rustc-cfg=captures_output\ncargo::rustc-env=SET_OUTPUT_CAPTURE={symbol}");
    }
}
