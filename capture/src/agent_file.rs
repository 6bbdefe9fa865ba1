//! Makes a file of the embedded agent.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::Error;

static AGENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.so"));
const HEADER: &str = include_str!("../include/rocpd.h");
pub const FILE_NAME: &str = "librocpd_agent.so";

/// The path of the agent in the user's cache, where it is put if need be.
///
/// The cache comes before the temporary directory because a cluster's nodes usually share it.
pub fn agent_path() -> Result<PathBuf, Error> {
    if AGENT.is_empty() {
        return Err(Error::Unsupported);
    }
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let temporary = [std::env::temp_dir(), "/tmp".into()].map(|root| root.join(format!("rocpd-{}", user())));
    let mut failures = Vec::new();
    for directory in cache.map(|cache| cache.join("rocpd")).into_iter().chain(temporary) {
        match install(&directory) {
            Ok(path) => return Ok(path),
            Err(error) => failures.push(format!("{}: {error}", directory.display())),
        }
    }
    failures.dedup();
    Err(Error::NoPlaceForAgent(failures.join("; ")))
}

/// Writes the agent and its C header to `directory`, and gives their paths.
pub fn export_agent(directory: &Path) -> Result<[PathBuf; 2], Error> {
    if AGENT.is_empty() {
        return Err(Error::Unsupported);
    }
    let paths = [FILE_NAME, "rocpd.h"].map(|name| directory.join(name));
    for (path, content) in paths.iter().zip([AGENT, HEADER.as_bytes()]) {
        write(path, content).map_err(Error::at(path))?;
    }
    Ok(paths)
}

fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

fn install(directory: &Path) -> io::Result<PathBuf> {
    if directory.as_os_str().as_bytes().iter().any(|byte| b" :\"\\$".contains(byte)) {
        return Err(io::Error::other("LD_PRELOAD cannot spell that path"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    // Programs will run what lies here, so nobody else may be able to put it there.
    let metadata = fs::metadata(directory)?;
    if metadata.uid() != user()
        || fs::symlink_metadata(directory)?.uid() != user()
        || metadata.mode() & 0o002 != 0
    {
        return Err(io::Error::other("others can write there"));
    }
    if forbids_execution(directory)? {
        return Err(io::Error::other("it is mounted noexec"));
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(AGENT);
    let path = directory.join(format!("agent-{:016x}", hasher.finish())).join(FILE_NAME);
    if !fs::read(&path).is_ok_and(|content| content == AGENT) {
        write(&path, AGENT)?;
    }
    Ok(path)
}

fn forbids_execution(directory: &Path) -> io::Result<bool> {
    /// `ST_NOEXEC`.
    const NO_EXECUTION: u64 = 8;
    let path = std::ffi::CString::new(directory.as_os_str().as_bytes())?;
    // SAFETY: a `statvfs` may be all zeros, and the call fills it.
    Ok(unsafe {
        let mut facts: libc::statvfs = std::mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut facts) == 0 && facts.f_flag & NO_EXECUTION != 0
    })
}

/// Replaces the file in one step: a running program may have the old one mapped.
fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(directory)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}
