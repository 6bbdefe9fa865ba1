//! The variables that make a program load the agent.

use std::ffi::OsString;

use rocpd_spool::Settings;

use crate::{Error, agent_path};

const DIRECT_DOORBELL: &str = "DEBUG_CLR_DIRECT_DOORBELL";

/// The variables with which a program that inherits this process's environment is traced.
/// See [`trace`](crate::trace) for `preload`.
pub fn environment(settings: &Settings, preload: bool) -> Result<Vec<(&'static str, OsString)>, Error> {
    extend(settings, preload, |name| std::env::var_os(name))
}

pub(super) fn extend(
    settings: &Settings,
    preload: bool,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> Result<Vec<(&'static str, OsString)>, Error> {
    let agent = agent_path()?;
    // Last in each list, so that what the program had keeps its place.
    let appended = |name: &'static str, separator: &str| {
        let mut list = inherited(name).unwrap_or_default();
        if !list.to_string_lossy().contains(&*agent.to_string_lossy()) {
            list.push(if list.is_empty() { "" } else { separator });
            list.push(&agent);
        }
        (name, list)
    };
    // Without the second, AMD's builds skip their tools if the program links rocprofiler-sdk.
    let mut variables = vec![appended("HSA_TOOLS_LIB", " "), ("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1".into())];
    variables.extend(preload.then(|| appended("LD_PRELOAD", ":")));
    // A traced queue would hang with this. Only a preloaded agent comes in time to unset it.
    let bypasses_queues = !preload && inherited(DIRECT_DOORBELL).is_some_and(|value| value != "0");
    variables.extend(bypasses_queues.then(|| (DIRECT_DOORBELL, "0".into())));
    // The program may change its directory. A placeholder at the start may stand for an absolute path.
    let mut settings = settings.clone();
    if !crate::expand_placeholders(&settings.directory.to_string_lossy()).starts_with('/') {
        settings.directory = std::path::absolute(std::path::Path::new(".").join(&settings.directory))
            .map_err(Error::at(&settings.directory))?;
    }
    let given = settings.variables().into_iter().filter(|(_, value)| !value.is_empty());
    variables.extend(given.map(|(name, value)| (name, value.into())));
    Ok(variables)
}

/// `text` as one word of a POSIX shell.
///
/// ```
/// assert_eq!(rocpd_capture::shell_word("it's"), r"'it'\''s'");
/// ```
pub fn shell_word(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "%+,-./:=@_".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
