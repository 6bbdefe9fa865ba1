//! Tells which sets are counter passes of one program.
//!
//! A GPU counts only a few things at a time, so rocprofv3 runs a program once for each group of
//! counters. Two sets are such passes if they hold the same dispatches and not the same counters. Sets
//! with the same counters are ranks or repeats, and stay apart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::set::{Member, Set};
use super::table::{Kind, Table};
use crate::import::Result;
use crate::import::output::Fingerprint;
use crate::{Monitor, in_order};

/// The sets that become one input. The first gives the timeline, and the others only their counters.
#[derive(Debug)]
pub(crate) struct Run(Vec<Set>);

impl From<Set> for Run {
    fn from(set: Set) -> Self {
        Self(vec![set])
    }
}

impl Run {
    pub fn name(&self) -> &Path {
        self.0[0].name()
    }

    /// Every file of every pass.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().flat_map(Set::paths)
    }

    pub(super) fn pid(&self) -> Option<i64> {
        self.0[0].pid
    }

    /// The files that are read, each with the number of its pass.
    pub(super) fn files(&self) -> impl Iterator<Item = (i64, &Member)> {
        let all =
            || (0..).zip(&self.0).flat_map(|(pass, set)| set.files.iter().map(move |file| (pass, file)));
        let agents = all().find(|(_, file)| file.kind == Some(Kind::Agents));
        let is_read = |&(pass, file): &(i64, &Member)| match file.kind {
            Some(Kind::Agents) => false,
            Some(Kind::Counters) | None => true,
            Some(_) => pass == 0,
        };
        agents.into_iter().chain(all().filter(is_read))
    }
}

/// What one set counted.
#[derive(Default)]
struct Survey {
    counters: BTreeSet<Vec<u8>>,
    agents: BTreeSet<Vec<u8>>,
    /// A fingerprint of the id, kernel and sizes of each dispatch.
    dispatches: BTreeSet<Fingerprint>,
}

/// Joins the passes among numbered `sets`. Returns each run under its first number, and what to tell the user.
pub(crate) fn runs(
    sets: Vec<(usize, Set)>,
    monitor: &Monitor,
) -> crate::Result<(BTreeMap<usize, Run>, Vec<String>)> {
    let has_passes = sets.iter().filter_map(|(_, set)| counter_file(set)).count() > 1;
    let mut groups: Vec<Group> = Vec::new();
    let look = |(place, set): (usize, Set)| {
        let file = counter_file(&set).filter(|_| has_passes);
        let survey =
            file.map(|file| survey(file, monitor).map_err(|fault| fault.blame(&file.named))).transpose()?;
        Ok::<_, crate::Error>(Group {
            place,
            sets: vec![set],
            passes: survey.iter().map(|it| it.counters.clone()).collect(),
            survey,
        })
    };
    in_order(sets, look, |new| {
        // Of several ranks that ran the same kernels, the one on the same GPU is meant.
        let is_elsewhere = |group: &&mut Group| {
            group.survey.as_ref().map(|it| &it.agents) != new.survey.as_ref().map(|it| &it.agents)
        };
        match groups.iter_mut().filter(|group| group.takes(&new)).min_by_key(is_elsewhere) {
            Some(group) => {
                group.sets.extend(new.sets);
                group.passes.extend(new.passes);
            }
            None => groups.push(new),
        }
        Ok(())
    })?;
    let notices = misalignment(&groups).into_iter().collect();
    Ok((groups.into_iter().map(Group::into_run).collect(), notices))
}

struct Group {
    place: usize,
    sets: Vec<Set>,
    /// That of its first set, if that is a pass.
    survey: Option<Survey>,
    /// The counters of each set.
    passes: BTreeSet<BTreeSet<Vec<u8>>>,
}

impl Group {
    fn takes(&self, new: &Self) -> bool {
        let (Some(own), Some(other)) = (&self.survey, &new.survey) else { return false };
        own.dispatches == other.dispatches && self.passes.is_disjoint(&new.passes)
    }

    fn into_run(mut self) -> (usize, Run) {
        // The pass that traced most beside its counters gives the timeline.
        let traced = |set: &Set| set.files.iter().filter(|file| file.kind != Some(Kind::Agents)).count();
        self.sets.sort_by_key(|set| std::cmp::Reverse(traced(set)));
        (self.place, Run(self.sets))
    }
}

/// What `rocpd convert` wrote is a recording already, with its passes joined.
fn counter_file(set: &Set) -> Option<&Member> {
    set.files.iter().find(|file| file.kind == Some(Kind::Counters) && !file.has_guid)
}

fn survey(file: &Member, monitor: &Monitor) -> Result<Survey> {
    let mut table = Table::open(&file.path, monitor)?;
    let [counter, agent, kernel] =
        ["counter_name", "agent_id", "kernel_name"].map(|it| table.header.column(&[it]));
    let numbers = ["dispatch_id", "grid_size", "workgroup_size"].map(|it| table.header.column(&[it]));
    let mut survey = Survey::default();
    while table.advance()? {
        for (seen, column) in [(&mut survey.counters, counter), (&mut survey.agents, agent)] {
            if !seen.contains(table.text(column)) {
                seen.insert(table.text(column).to_vec());
            }
        }
        let mut print = Fingerprint::default();
        print.add_text(table.text(kernel));
        numbers.iter().try_for_each(|&column| table.integer(column).map(|number| print.add([number])))?;
        survey.dispatches.insert(print);
    }
    Ok(survey)
}

/// Names the first two sets that have other counters, and would be one recording if their dispatches agreed.
fn misalignment(groups: &[Group]) -> Option<String> {
    let counted: Vec<_> = groups.iter().filter_map(|group| Some((group, group.survey.as_ref()?))).collect();
    let pairs = counted
        .iter()
        .enumerate()
        .flat_map(|(at, one)| counted[at + 1..].iter().map(move |other| (one, other)));
    let ((one, first), (other, second)) =
        pairs.into_iter().find(|((one, _), (other, _))| one.passes.is_disjoint(&other.passes))?;
    Some(format!(
        "the counter passes {} and {} do not line up, and stay apart: they have {} and {} dispatches, \
         of which {} agree in id, kernel and size",
        one.sets[0].name().display(),
        other.sets[0].name().display(),
        first.dispatches.len(),
        second.dispatches.len(),
        first.dispatches.intersection(&second.dispatches).count(),
    ))
}
