//! Links the executable at a fixed address on Linux.
//!
//! The tables of its libraries hold tens of thousands of pointers. Moving those at each start takes almost
//! as long as the rest of a `hook` call. The heap, the stack and shared libraries still lie at random.

use std::env;

fn main() {
    let target = env::var("TARGET").unwrap_or_default();
    if target.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
