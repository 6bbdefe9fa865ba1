//! Decides which files are opened together.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::import::csv::{self, Run, Set};
use crate::{Monitor, Result};

/// What becomes one [`Input`](super::Input).
pub(crate) enum Source {
    File(PathBuf),
    Csv(Run),
}

/// The sources of expanded `paths`, in their order, and what the user should be told about them.
pub(crate) fn sources(paths: Vec<PathBuf>, monitor: &Monitor) -> Result<(Vec<Source>, Vec<String>)> {
    let (mut sources, mut sets) = (BTreeMap::new(), Vec::new());
    for (place, path) in paths.into_iter().enumerate() {
        match Set::of(&path) {
            Some(set) => sets.push((place, set)),
            None => drop(sources.insert(place, Source::File(path))),
        }
    }
    let (runs, notices) = csv::runs(sets, monitor)?;
    sources.extend(runs.into_iter().map(|(place, run)| (place, Source::Csv(run))));
    Ok((sources.into_values().collect(), notices))
}
