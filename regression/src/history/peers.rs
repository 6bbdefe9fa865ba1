//! Picks the run to gate, and the earlier runs that measured the same thing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::trend::LEAST_RUNS;
use super::{CheckOptions, Run};

pub struct Peers {
    /// Oldest first. The last is the one to gate.
    pub runs: Vec<Run>,
    pub notes: Vec<String>,
}

/// `all` is oldest first. The error says in words what run is lacking.
pub fn choose(all: &[Run], options: &CheckOptions) -> Result<Peers, String> {
    let CheckOptions { selection, .. } = options;
    let is_wanted =
        |run: &Run| selection.keeps(run) && options.run.as_ref().is_none_or(|name| is_named(run, name));
    let place = all.iter().rposition(is_wanted).ok_or_else(|| describe(options))?;
    let (earlier, gated) = (&all[..place], &all[place]);
    let first = match &options.since {
        Some(name) => {
            all.iter().position(|run| is_named(run, name)).ok_or_else(|| format!("named {name:?}"))?
        }
        None => 0,
    };

    let keys = if selection.labels.is_empty() { grouping_keys(all) } else { BTreeSet::new() };
    let is_alike = |run: &&Run| {
        selection.has_labels(run) && keys.iter().all(|&key| run.labels.get(key) == gated.labels.get(key))
    };
    let recent = &earlier[first.min(place)..];
    let mut branches = BTreeMap::<Option<&str>, Vec<&Run>>::new();
    recent
        .iter()
        .filter(is_alike)
        .for_each(|run| branches.entry(run.branch.as_deref()).or_default().push(run));

    let mut notes = Vec::new();
    let count = |branch| branches.get(&branch).map_or(0, Vec::len);
    let own = gated.branch.as_deref();
    let branch = match (&options.against, branches.keys().copied().max_by_key(|&branch| count(branch))) {
        (Some(against), _) => Some(against.as_str()),
        (None, Some(busiest)) if count(own) < LEAST_RUNS && count(busiest) >= LEAST_RUNS => {
            let name =
                busiest.map_or("those without a branch".to_owned(), |name| format!("those of {name:?}"));
            notes.push(format!("Its own branch has too few runs, so it is held against {name}."));
            busiest
        }
        (None, _) => own,
    };
    if count(branch) < LEAST_RUNS && recent.len() >= LEAST_RUNS {
        notes.push(
            "Runs of other branches or with other labels are left out; see --against and --label.".to_owned(),
        );
    }
    let peers = branches.remove(&branch).unwrap_or_default();
    let skipped = peers.len().saturating_sub(options.depth.max(options.window));
    Ok(Peers { runs: peers[skipped..].iter().copied().chain([gated]).cloned().collect(), notes })
}

/// An id or a commit, of which a hash may be cut short as git allows.
fn is_named(run: &Run, name: &str) -> bool {
    const LEAST_PREFIX: usize = 7;
    let fits = |whole: &String| whole == name || name.len() >= LEAST_PREFIX && whole.starts_with(name);
    fits(&run.id) || run.commit.as_ref().is_some_and(fits)
}

/// The labels that sort runs into series. One whose values never repeat, such as a build number, does not.
fn grouping_keys(all: &[Run]) -> BTreeSet<&str> {
    let mut seen = HashSet::new();
    all.iter()
        .flat_map(|run| &run.labels)
        .filter(|&label| !seen.insert(label))
        .map(|(key, _)| key.as_str())
        .collect()
}

fn describe(options: &CheckOptions) -> String {
    let name = options.run.iter().map(|name| format!("named {name:?}"));
    let branch = options.selection.branch.iter().map(|branch| format!("on the branch {branch:?}"));
    let labels = options.selection.labels.iter().map(|(key, value)| format!("labelled {key}={value}"));
    let words: Vec<String> = name.chain(branch).chain(labels).collect();
    if words.is_empty() { "yet".to_owned() } else { words.join(", ") }
}
