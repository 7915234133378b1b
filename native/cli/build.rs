//! Most of a `hook` call is the start of the process, so on Linux the loader gets less to do.

use std::{env, fs, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=hook.ld");
    let target = env::var("TARGET").unwrap_or_default();
    if !target.ends_with("-linux-gnu") || env::var("HOST") != Ok(target) {
        return;
    }
    // With the unwinder inside, libgcc_s is not loaded.
    println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    // glibc reads packed relocations from 2.36 on.
    if glibc_minor() >= Some(36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    let order = format!("-T{}/hook.ld", env!("CARGO_MANIFEST_DIR"));
    if env::var("PROFILE").is_ok_and(|it| it == "release") && links_with(&order) == Some(true) {
        println!("cargo::rustc-link-arg-bins={order}");
    }
}

fn glibc_minor() -> Option<u32> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let version = String::from_utf8(output.ok()?.stdout).ok()?;
    version.split('.').nth(1)?.trim().parse().ok()
}

/// Whether the linker in use takes this argument. mold and gold read no such script.
fn links_with(argument: &str) -> Option<bool> {
    let folder = env::var("OUT_DIR").ok()?;
    fs::write(Path::new(&folder).join("probe.rs"), "fn main() {}").ok()?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut rustc = Command::new(env::var("RUSTC").ok()?);
    rustc.arg(format!("{folder}/probe.rs"));
    rustc.args([
        format!("--out-dir={folder}"),
        format!("-Clink-arg={argument}"),
    ]);
    rustc.args(flags.split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Some(rustc.output().ok()?.status.success())
}
