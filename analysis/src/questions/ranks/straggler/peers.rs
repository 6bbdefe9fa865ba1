//! Sorts the ranks into classes that do the same work.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Pace;
use crate::questions::ranks::joined::Joined;
use crate::questions::ranks::profile::Tally;
use crate::questions::ranks::sets::Sets;

/// Ranks run the same kernels if those that only one of them runs take less than this share of their time.
const SAME_WORK: f64 = 0.02;
/// A rank without a group is compared with one rank of so many classes.
const MOST_CLASSES: usize = 64;

impl Joined {
    /// The ranks of a group are peers, unless it spans the stages of a pipeline. A rank that has no
    /// such group is the peer of those that run the same kernels as often.
    pub(super) fn peers(&self, pace: &Pace) -> Vec<Vec<usize>> {
        let (count, ids) = (self.roster.members.len(), 0..self.collectives.len());
        let members = |id: usize| self.collectives.parts(id).iter().map(|&part| self.roster.member(part));
        let join_all = |sets: &mut Sets, id: usize| {
            members(id).zip(members(id).skip(1)).for_each(|(a, b)| _ = sets.join(a, b));
        };
        let (mut pipelines, mut classes) = (Sets::new(count), Sets::new(count));
        ids.clone().filter(|&id| self.is_link(id)).for_each(|id| join_all(&mut pipelines, id));
        let (mut is_grouped, mut seen) = (vec![false; count], FxHashSet::default());
        for id in ids.filter(|&id| !self.is_link(id)) {
            seen.clear();
            if members(id).all(|member| seen.insert(pipelines.find(member))) {
                join_all(&mut classes, id);
                members(id).for_each(|member| is_grouped[member] = true);
            }
        }
        let is_matched = |&member: &usize| {
            self.roster.members[member].parts.iter().any(|&part| self.collectives.of(part).is_some())
        };
        let matched: Vec<usize> = (0..count).filter(is_matched).collect();
        let mut models: Vec<usize> =
            matched.iter().copied().filter(|&it| is_grouped[it] && classes.find(it) == it).collect();
        for &member in matched.iter().filter(|&&member| !is_grouped[member]) {
            match models
                .iter()
                .rev()
                .take(MOST_CLASSES)
                .find(|&&model| self.do_same_work(member, model, pace))
            {
                Some(&model) => _ = classes.join(member, model),
                None => models.push(member),
            }
        }
        let mut lists = BTreeMap::<usize, Vec<usize>>::new();
        matched.into_iter().for_each(|member| lists.entry(classes.find(member)).or_default().push(member));
        lists.into_values().filter(|members| members.len() > 1).collect()
    }

    fn do_same_work(&self, a: usize, b: usize, pace: &Pace) -> bool {
        let [a, b] = [a, b].map(|member| &self.roster.members[member]);
        let is_covered = [(&a.it, &b.it), (&b.it, &a.it)].map(|(own, other)| {
            let scale = pace.steps(own) / pace.steps(other);
            let extra = |kernel: &Tally| {
                let others =
                    Tally::find(&other.usage.kernels, &kernel.name).map_or(0.0, |it| it.count as f64 * scale);
                kernel.duration_ns as f64 * (1.0 - others / kernel.count as f64).max(0.0)
            };
            let kernels = own.usage.kernels.iter();
            kernels.clone().map(extra).sum::<f64>()
                <= SAME_WORK * kernels.map(|it| it.duration_ns as f64).sum::<f64>()
        });
        self.teams[a.recording] == self.teams[b.recording] && is_covered == [true; 2]
    }
}
