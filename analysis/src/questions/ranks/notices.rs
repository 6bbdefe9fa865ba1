//! What limits the join of a job's ranks, in words.

use std::collections::BTreeSet;

use super::Rank;
use super::joined::Joined;

/// So many ranks are named in a notice.
const MOST_NAMED: usize = 8;
/// No job has a rank with a higher number.
const MOST_RANKS: u64 = 1 << 20;

impl Joined {
    pub(super) fn notices(&self, ranks: &[Rank]) -> Vec<String> {
        let mut notices = self.roster.notices.clone();
        if self.active(|_| true).len() < 2 {
            notices.push(
                "fewer than two ranks ran collectives, so who waits for whom is unknown; give every rank's file to -i, \
                 and name kernels that are not RCCL's with --collective"
                    .into(),
            );
            return notices;
        }
        notices.extend(self.gaps());
        let unrelated = self.active(|member| ranks[member].clock_offset_ns.is_none());
        if !unrelated.is_empty() && self.collectives.len() > 0 {
            notices.push(format!(
                "no collective relates the clock of {} to the first rank's",
                listed(unrelated)
            ));
        }
        notices
    }

    /// The waiting that is not seen as such, and that no prediction shortens.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let (mut notices, members, missing) = (Vec::new(), &self.roster.members, self.missing_ranks());
        if !missing.is_empty() {
            notices.push(format!(
                "there is no trace of {}, so waiting for {} looks like transfer",
                listed(missing.iter().map(u64::to_string).collect()),
                if missing.len() == 1 { "it" } else { "them" }
            ));
        }
        if let count @ 1.. = self.unmatched.iter().sum::<u64>() {
            notices.push(format!(
                "{count} of {} collective kernels, on {}, could not be matched with another rank's and count as \
                 transfer; a rank is missing, the traces cover different steps, or a node's clock is misjudged",
                members.iter().map(|member| member.it.rank.collectives).sum::<u64>(),
                listed(self.active(|member| self.unmatched[member] > 0))
            ));
        }
        notices
    }

    /// The labels of the members that ran collectives and pass `test`.
    fn active(&self, test: impl Fn(usize) -> bool) -> Vec<String> {
        let members = self.roster.members.iter().enumerate();
        let chosen = members.filter(|&(place, member)| member.it.rank.collectives > 0 && test(place));
        chosen.map(|(_, member)| member.label.clone().unwrap_or("?".into())).collect()
    }

    /// The numbers below the highest, or below the size of a group, that no recording has.
    fn missing_ranks(&self) -> Vec<u64> {
        let members = &self.roster.members;
        let numbers: BTreeSet<u64> =
            members.iter().filter_map(|member| member.it.rank.rank.as_ref()?.parse().ok()).collect();
        // A process that drives several GPUs stands for several ranks of a group.
        let largest_group =
            self.roster.kinds.iter().filter_map(|kind| u64::try_from(kind.group_size()?).ok()).max();
        let size = largest_group.filter(|&size| size > members.len() as u64).unwrap_or(0);
        let Some(&highest) = numbers.last() else { return Vec::new() };
        (0..highest.max(size).min(MOST_RANKS)).filter(|number| !numbers.contains(number)).collect()
    }
}

/// As in `ranks 1, 2 and 5`.
pub fn listed(mut ranks: Vec<String>) -> String {
    if ranks.len() > MOST_NAMED {
        let others = ranks.drain(MOST_NAMED - 1..).count();
        ranks.push(format!("{others} others"));
    }
    match &ranks[..] {
        [] => "no rank".into(),
        [only] => format!("rank {only}"),
        [first @ .., last] => format!("ranks {} and {last}", first.join(", ")),
    }
}
