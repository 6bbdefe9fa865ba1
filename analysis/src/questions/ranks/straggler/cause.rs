//! Says what takes longer on the straggler than on its peers.

use serde::Serialize;

use super::Pace;
use super::saving::Mending;
use crate::questions::path::HOST_CODE;
use crate::questions::ranks::joined::Joined;
use crate::questions::ranks::profile::{Member, Tally, Usage};
use crate::time::{median, total};

const MOST_CAUSES: usize = 5;
/// A cause is worth naming if it has one part in so many of the whole difference.
const NOTABLE_ONE_IN: i64 = 20;
/// So many peers are enough for a median.
const MOST_PEERS: usize = 31;

/// Something that takes longer on the straggler. Times are for one step, or for the run if it has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Culprit {
    /// What it is.
    pub kind: CulpritKind,
    /// Its name. Host time that no range or call accounts for is `host code`.
    pub name: String,
    /// Its time on the straggler. For the host, that is its time on the rank's own critical path.
    pub duration_ns: i64,
    /// The median of that on the peers.
    pub peer_duration_ns: i64,
}

/// What a [`Culprit`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CulpritKind {
    /// A kernel or a copy.
    Kernel,
    /// The host's work in a marker range or a call.
    Host,
}

impl Culprit {
    /// How much longer it takes than on the peers.
    pub fn excess_ns(&self) -> i64 {
        self.duration_ns - self.peer_duration_ns
    }
}

impl Joined {
    /// Also returns the change that would make `member` as fast as its `peers`, and the time that it is about.
    pub(super) fn causes(&self, member: usize, peers: &[usize], pace: &Pace) -> (Vec<Culprit>, Mending, i64) {
        let own = &self.roster.members[member].it;
        let peers = peers
            .iter()
            .step_by(peers.len().div_ceil(MOST_PEERS).max(1))
            .map(|&peer| &self.roster.members[peer].it);
        let compare = |kind, name: &str, time: &dyn Fn(&Usage) -> i64| {
            let of = |it: &Member| {
                (time(&it.usage) as f64 / pace.steps(it) * pace.steps(own) / own.periods.len() as f64) as i64
            };
            let peer_duration_ns = median(&mut peers.clone().map(of).collect::<Vec<_>>()).unwrap_or(0);
            Culprit { kind, name: name.to_owned(), duration_ns: of(own), peer_duration_ns }
        };
        let by_name = |kind, list: fn(&Usage) -> &[Tally]| -> Vec<Culprit> {
            let time =
                |usage: &Usage, name: &str| Tally::find(list(usage), name).map_or(0, |it| it.duration_ns);
            list(&own.usage)
                .iter()
                .map(|it| compare(kind, &it.name, &|usage| time(usage, &it.name)))
                .collect()
        };
        let kernels =
            compare(CulpritKind::Kernel, "", &|usage| total(usage.kernels.iter().map(|it| it.duration_ns)));
        let host = compare(CulpritKind::Host, HOST_CODE, &|usage| usage.host_ns);
        let share =
            |it: &Culprit| (it.excess_ns() as f64 / it.duration_ns.max(1) as f64).clamp(0.0, 1.0) as f32;
        let mending = Mending { kernels: share(&kernels), host: share(&host) };
        let explained = kernels.excess_ns().max(0) + host.excess_ns().max(0);
        let least = explained / NOTABLE_ONE_IN;

        // Ranks may pick different kernels for the same work, so single kernels count only if their sum does.
        let mut causes = match kernels.excess_ns() > least {
            true => by_name(CulpritKind::Kernel, |usage| &usage.kernels),
            false => Vec::new(),
        };
        causes.sort_by_key(|it| -it.excess_ns());
        causes.truncate(MOST_CAUSES);
        let notable = causes.iter().filter(|it| it.excess_ns() > least).count();
        causes.truncate(notable.max(1));
        if host.excess_ns() > least {
            // Ranges nest. The smallest that has most of the difference says the most.
            let mut places = by_name(CulpritKind::Host, |usage| &usage.calls);
            places.extend(by_name(CulpritKind::Host, |usage| &usage.ranges));
            places.retain(|it| it.excess_ns() > host.excess_ns() / 2);
            let is_first = host.excess_ns() > kernels.excess_ns();
            let place = places.into_iter().min_by_key(|it| it.duration_ns).unwrap_or(host);
            causes.insert(if is_first { 0 } else { causes.len() }, place);
        }
        (causes, mending, explained)
    }
}
