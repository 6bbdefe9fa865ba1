//! The two promises of a release: what it stored keeps opening, and what was written against it keeps working.
//!
//! `docs/development.md` says how to record the next release.

mod stored;
mod surface;

use std::path::PathBuf;

fn directory() -> PathBuf {
    rocpd_tests::needs::repository().join("tests/e2e/released")
}
