//! Builds the agent, which this crate embeds: `cargo install` ships no shared library.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names an agent that is built already, for packagers who cannot run cargo within cargo.
const PREBUILT: &str = "ROCPD_AGENT_LIBRARY";

/// What the outer build has set for itself, and would misdirect the inner one.
const OUTER_VARIABLES: &[&str] = &[
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_",
    "CARGO_TARGET_DIR",
    "CARGO_UNSTABLE_",
    "CLIPPY_",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
];

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    let out = PathBuf::from(variable("OUT_DIR"));
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let is_supported = variable("TARGET") == "x86_64-unknown-linux-gnu";
    let is_linted =
        variable("RUSTC_WORKSPACE_WRAPPER").rsplit('/').next().is_some_and(|name| name.contains("clippy"));
    let agent = match env::var_os(PREBUILT) {
        Some(path) => {
            println!("cargo::rerun-if-changed={}", path.display());
            std::fs::read(path).expect("ROCPD_AGENT_LIBRARY names a readable file")
        }
        None if is_supported && !is_linted => build(&out.join("agent"), &variable("TARGET")),
        None => Vec::new(),
    };
    std::fs::write(out.join("agent.so"), agent).expect("OUT_DIR is writable");
}

fn build(directory: &Path, target: &str) -> Vec<u8> {
    println!("cargo::rerun-if-changed=agent");
    println!("cargo::rerun-if-changed=spool");
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    for (name, _) in env::vars_os() {
        if OUTER_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo.args([
        "build",
        "--quiet",
        "--manifest-path",
        "agent/Cargo.toml",
        "--profile",
        "agent",
        "--target",
        target,
    ]);
    let status = cargo.arg("--target-dir").arg(directory).status().expect("cargo starts");
    assert!(status.success(), "the capture agent did not build");
    std::fs::read(directory.join(target).join("agent/librocpd_agent.so")).expect("cargo has built the agent")
}
