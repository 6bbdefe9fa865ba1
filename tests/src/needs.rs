//! Things from outside the repository. A test that lacks one says so and ends; in CI it fails.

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
        // Written past the test runner's capture, which would hide it for a test that passes.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let _ = writeln!(std::io::stderr(), "SKIPPED {test}: it needs {what}");
    }
    found
}

/// A path in the collection of real traces and reference outputs that `ROCPD_SHARED` names.
pub fn shared(relative: &str) -> Option<String> {
    let path = std::env::var("ROCPD_SHARED").ok().map(|root| format!("{root}/{relative}"));
    or_skip(path.filter(|path| Path::new(path).exists()), &format!("{relative} under ROCPD_SHARED"))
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
