//! Stops a build for Windows with one sentence, in place of a page of unresolved imports.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_UNIX").is_none() {
        println!("cargo::error=crucible runs on Linux and macOS only; on Windows, install it inside WSL 2.");
    }
}
