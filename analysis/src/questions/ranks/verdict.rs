//! The findings about a job's ranks, in sentences.

use rocpd_query::ShortNames;

use super::notices::listed;
use super::{Culprit, CulpritKind, Lateness, Rank, Ranks};

/// A saving under one part in so many of the job is none to speak of.
const NOTABLE_ONE_IN: i64 = 500;
const NAMED_CAUSES: usize = 3;

impl Rank {
    /// What people call it, such as `rank 5 (node1, GPU 1)`.
    pub fn title(&self) -> String {
        let who = match &self.rank {
            Some(rank) => format!("rank {rank}"),
            None => format!("process {}", self.pid.unwrap_or(0)),
        };
        let host = self.hostname.clone().filter(|name| !matches!(name.as_str(), "" | "unknown"));
        let place: Vec<String> = host.into_iter().chain(self.gpu.map(|gpu| format!("GPU {gpu}"))).collect();
        if place.is_empty() { who } else { format!("{who} ({})", place.join(", ")) }
    }
}

impl Ranks {
    /// Sentences that name the straggler, its cause and its cost, or say that there is none. They are
    /// empty if nothing was matched. `time` puts nanoseconds into words.
    pub fn verdict(&self, time: impl Fn(i64) -> String) -> Vec<String> {
        let mut sentences = match (self.straggler.and_then(|place| self.ranks.get(place)), &self.lateness) {
            (Some(rank), Some(lateness)) => self.accuse(rank, lateness, &time),
            _ if self.matched_collectives > 0 => {
                vec![format!(
                    "No rank stands out from its peers in {} collectives.",
                    self.matched_collectives
                )]
            }
            _ => Vec::new(),
        };
        let latest = self.ranks.iter().max_by_key(|rank| rank.late_end_ns);
        if let Some(rank) = latest.filter(|rank| rank.late_end_ns > self.elapsed_ns / NOTABLE_ONE_IN) {
            sentences.push(format!(
                "Collectives end late on {}: {} after the other ranks' on average, {} in all.",
                rank.title(),
                time(rank.late_end_ns / rank.collectives.max(1) as i64),
                time(rank.late_end_ns)
            ));
        }
        sentences
    }

    fn accuse(&self, rank: &Rank, lateness: &Lateness, time: &impl Fn(i64) -> String) -> Vec<String> {
        let (each, saving) = (if rank.steps > 0 { " a step" } else { "" }, lateness.saving_ns);
        let is_costly = saving > self.elapsed_ns / NOTABLE_ONE_IN;
        let mut sentences = vec![format!(
            "{} {}: it came last to {} of {} collectives, and takes {}{each} longer than its peers for its own work.",
            if is_costly { "The others wait for" } else { "The slowest is" },
            rank.title(),
            rank.last_arrivals,
            rank.collectives,
            time(lateness.excess_ns)
        )];
        let names = ShortNames::of(lateness.causes.iter().map(|cause| cause.name.as_str()));
        let cause = |it: &Culprit| {
            let (own, peers) = (time(it.duration_ns), time(it.peer_duration_ns));
            match it.kind {
                CulpritKind::Kernel => format!("{} takes {own}{each} against {peers}", names.get(&it.name)),
                CulpritKind::Host => {
                    format!("the host spends {own}{each} in \"{}\" against {peers}", it.name)
                }
            }
        };
        let causes: Vec<String> = lateness.causes.iter().take(NAMED_CAUSES).map(cause).collect();
        sentences.extend((!causes.is_empty()).then(|| format!("Why: {}.", causes.join("; "))));
        sentences.push(match is_costly {
            true => format!(
                "Making it as fast as its peers would save {} ({:.1}% of the job).",
                time(saving),
                100.0 * saving as f64 / self.elapsed_ns.max(1) as f64
            ),
            false => {
                "Mending it alone would save next to nothing, as the job waits for others meanwhile.".into()
            }
        });
        if !lateness.also_slow.is_empty() {
            let number = |&place: &usize| self.ranks[place].rank.clone().unwrap_or(place.to_string());
            sentences
                .push(format!("Also slow: {}.", listed(lateness.also_slow.iter().map(number).collect())));
        }
        sentences
    }
}
