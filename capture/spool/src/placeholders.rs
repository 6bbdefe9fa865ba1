//! Expands rocprofv3's placeholders in output paths, with the facts of the running process.
//!
//! `%key%` and `{key}` take the keys `hostname`, `pid`, `ppid`, `pgid`, `psid`, `psize`, `job`, `rank`,
//! `size`, `nid`, `cwd`, `launch_date`, `launch_time`, `tag`, `argv`, `argt`, `args` and `arg<N>`.
//! `%h`, `%p`, `%j`, `%r` and `%s` are short for five of them. `%env{NAME}%`, `$env{NAME}` and
//! `%q{NAME}` are variables.

use std::ffi::CStr;

/// The variables in which launchers of parallel jobs put a process's rank, the most specific first.
pub const RANK_VARIABLES: &[&str] = &[
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MPI_RANK",
    "MPI_RANKID",
    "RANK",
    "SLURM_PROCID",
    "PBS_NODENUM",
    "MPI_LOCALRANKID",
];

/// Those in which they put the number of ranks.
pub const SIZE_VARIABLES: &[&str] =
    &["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_SIZE", "WORLD_SIZE", "SLURM_NTASKS"];

/// Replaces each placeholder in `text`. What replaces one is not looked at again, so none can loop.
pub fn expand(mut text: &str) -> String {
    let mut expanded = String::new();
    while let Some(first) = text.chars().next() {
        let (value, rest) = placeholder(text).unwrap_or_else(|| (first.into(), &text[first.len_utf8()..]));
        expanded += &value;
        text = rest;
    }
    expanded
}

/// This process's rank in a parallel job.
pub fn rank() -> Option<String> {
    number_in(RANK_VARIABLES)
}

/// The number of ranks in its job.
pub fn size() -> Option<String> {
    number_in(SIZE_VARIABLES)
}

/// This process's arguments, its name first.
pub fn command_line() -> Vec<String> {
    let bytes = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
}

/// The value of the placeholder that `text` starts with, and what follows it.
fn placeholder(text: &str) -> Option<(String, &str)> {
    let enclosed = |open: &str, close: &str| text.strip_prefix(open)?.split_once(close);
    let variable =
        enclosed("%env{", "}%").or_else(|| enclosed("$env{", "}")).or_else(|| enclosed("%q{", "}"));
    if let Some((name, rest)) = variable {
        return Some((std::env::var(name).unwrap_or_default(), rest));
    }
    let short = [("%h", "hostname"), ("%p", "pid"), ("%j", "job"), ("%r", "rank"), ("%s", "size")];
    let short = short.into_iter().find_map(|(short, key)| Some((key, text.strip_prefix(short)?)));
    let mut spellings = [enclosed("%", "%"), enclosed("{", "}"), short].into_iter().flatten();
    spellings.find_map(|(key, rest)| Some((fact(key)?, rest)))
}

fn fact(key: &str) -> Option<String> {
    let flattened = |words: &[String]| words.join("_").replace('/', "_");
    let arguments = || flattened(command_line().get(1..).unwrap_or_default());
    let tag =
        || command_line().first().and_then(|name| name.rsplit('/').next()).unwrap_or_default().to_owned();
    Some(match key {
        "hostname" => std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into(),
        "pid" => std::process::id().to_string(),
        "ppid" => std::os::unix::process::parent_id().to_string(),
        // SAFETY: `getpgid` has no preconditions.
        "pgid" => unsafe { libc::getpgid(0) }.to_string(),
        // SAFETY: `getsid` has no preconditions.
        "psid" => unsafe { libc::getsid(0) }.to_string(),
        "psize" => siblings().to_string(),
        "job" => number_in(&["SLURM_JOB_ID"]).unwrap_or("0".into()),
        "rank" => rank().unwrap_or("0".into()),
        "size" => size().unwrap_or("1".into()),
        "nid" => rank().or_else(|| fact("pid"))?,
        "cwd" => std::env::current_dir().ok()?.display().to_string(),
        "launch_date" => local_time(c"%F"),
        "launch_time" => local_time(c"%F_%H.%M"),
        "tag" => tag(),
        "argv" => flattened(&command_line()),
        "argt" => format!("{}_{}", tag(), arguments()).trim_end_matches('_').into(),
        "args" => arguments(),
        _ => command_line().get(key.strip_prefix("arg")?.parse::<usize>().ok()?)?.replace('/', "_"),
    })
}

/// How many children this process's parent has.
fn siblings() -> usize {
    let parent = std::os::unix::process::parent_id();
    let children = std::fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"));
    children.unwrap_or_default().split_whitespace().count().max(1)
}

fn number_in(variables: &[&str]) -> Option<String> {
    variables.iter().filter_map(|name| std::env::var(name).ok()).find(|value| value.parse::<u64>().is_ok())
}

fn local_time(format: &CStr) -> String {
    let mut text = [0u8; 64];
    // SAFETY: a `tm` may be all zeros, and `strftime` is told how much room it has.
    let length = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &time)
    };
    String::from_utf8_lossy(&text[..length]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_expands_and_other_text_stays() {
        let (pid, package) = (std::process::id(), env!("CARGO_PKG_NAME"));
        assert_eq!(expand("%pid%-{pid}-%p-%p%"), format!("{pid}-{pid}-{pid}-{pid}%"));
        assert_eq!(expand("%q{CARGO_PKG_NAME}/%env{CARGO_PKG_NAME}%"), format!("{package}/{package}"));
        assert_eq!(expand("100%é{unknown}%q{"), "100%é{unknown}%q{");
    }
}
