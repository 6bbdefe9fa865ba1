//! Things from outside the repository. A test that lacks one says so and ends; in CI it fails.
//!
//! The real traces are other people's, so CI may lack them. They are required where `ROCPD_SHARED` is set.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// Passes `found` on. If it is `None`, reports that the running test is skipped for lack of `what`.
pub fn or_skip<T>(found: Option<T>, what: &str) -> Option<T> {
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI has to provide {what}");
        say_skipped(what);
    }
    found
}

fn say_skipped(what: &str) {
    // Written past the test runner's capture, which would hide it for a test that passes.
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: it needs {what}");
}

/// A path in the collection of real traces and reference outputs that `ROCPD_SHARED` names.
pub fn shared(relative: &str) -> Option<String> {
    let Some(root) = std::env::var("ROCPD_SHARED").ok().filter(|root| !root.is_empty()) else {
        say_skipped(&format!("{relative} under ROCPD_SHARED, which is not set"));
        return None;
    };
    let path = format!("{root}/{relative}");
    assert!(Path::new(&path).exists(), "ROCPD_SHARED is set, and {path} is missing");
    Some(path)
}

/// The Python that has the packages of `tests/requirements/`, which `scripts/test` sets up.
pub fn python() -> Option<PathBuf> {
    or_skip(std::env::var_os("ROCPD_TEST_PYTHON").map(PathBuf::from), "ROCPD_TEST_PYTHON; run scripts/test")
}

/// A program on `PATH`.
pub fn program(name: &str) -> Option<PathBuf> {
    let directories = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&directories).map(|directory| directory.join(name)).find(|path| path.is_file());
    or_skip(found, &format!("{name} on PATH"))
}
