//! A rank's parts in collectives: its collective kernels, with all that the trace says of them.

use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Member;
use super::outline::Leads;
use super::requests::{Request, Requests};
use crate::ids::*;
use crate::model::vocabulary::{Operation, Purpose};
use crate::{Analysis, Result};

/// One collective kernel. Its numbers count within its recording, until the ranks are joined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub start: i64,
    pub end: i64,
    pub correlation: i64,
    pub dispatch_id: i64,
    /// Its `id` in `kernels`.
    pub row: i64,
    /// Its place among the kernels and copies of its recording.
    pub work: u32,
    pub member: u32,
    pub kind: u32,
    /// The place in the program that launched it. The parts of one site are taken to have one group.
    pub site: u32,
    /// How many compute kernels its GPU was given before it.
    pub kernels_before: u32,
    /// What its start followed.
    pub leads: Leads,
}

impl Part {
    pub fn span(&self) -> Span {
        Span { start: self.start, end: self.end }
    }
}

/// What many parts have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kind {
    pub name: String,
    pub stream_id: i64,
    pub operation: Option<Operation>,
    /// What the tracer recorded of the calls that it runs.
    pub requests: Vec<Request>,
}

impl Kind {
    pub fn communicator(&self) -> Option<&str> {
        self.requests.first()?.communicator.as_deref()
    }

    pub fn group_size(&self) -> Option<i64> {
        self.requests.first()?.group_size
    }

    pub fn bytes(&self) -> Option<i64> {
        let sum = |received: bool| {
            let of_way =
                self.requests.iter().filter(|it| (it.operation == Some(Operation::Recv)) == received);
            of_way.filter_map(|request| request.bytes).reduce(i64::saturating_add)
        };
        sum(false).max(sum(true))
    }

    pub fn is_rooted(&self) -> bool {
        self.operation.is_some_and(Operation::is_rooted)
    }

    /// Whether one rank's part can be over before another's has begun.
    pub fn may_end_apart(&self) -> bool {
        self.is_rooted() || self.operation.is_some_and(Operation::is_point_to_point)
    }

    /// Whether nothing that the trace says keeps two such parts out of one collective.
    pub fn goes_with(&self, other: &Self) -> bool {
        self.operation.zip(other.operation).is_none_or(|(a, b)| a.goes_with(b))
            && self.communicator().zip(other.communicator()).is_none_or(|(a, b)| a == b)
    }
}

/// The nearest compute kernel on one side of a part, and how many collectives lie between.
type Neighbour = (Option<NameId>, u32);

/// Where a part ran, and its neighbours before and after.
type Context = (PlaceId, [Neighbour; 2]);

/// A part at the start of a trace lacks a neighbour on `side`. It takes that of a part that is like
/// it otherwise. Of several, the one that is followed longest by the same has its place in the step.
fn complete_start(contexts: &mut [Context], side: usize) {
    const MOST_COMPARED: usize = 256;
    let key = |(place, neighbours): Context| (place, neighbours[1 - side], neighbours[side].1);
    let mut known = FxHashMap::default();
    for at in (0..contexts.len()).rev() {
        let own = contexts[at];
        let alike = |other: usize| {
            let following = contexts[at + 1..].iter().zip(&contexts[other + 1..]);
            following.take(MOST_COMPARED).take_while(|(a, b)| a == b).count()
        };
        let is_like =
            |&other: &usize| contexts[other].1[side].0.is_some() && key(contexts[other]) == key(own);
        let neighbour =
            || contexts[(at..contexts.len()).filter(is_like).max_by_key(|&it| alike(it))?].1[side].0;
        if own.1[side].0.is_none() {
            contexts[at].1[side].0 = *known.entry(key(own)).or_insert_with(neighbour);
        }
    }
}

impl Analysis {
    /// The parts of all `members`, in the order of their launches.
    pub(super) fn parts(&self, members: &[Member]) -> Result<(Vec<Part>, Vec<Kind>)> {
        if members.iter().all(|member| member.rank.collectives == 0) {
            return Ok(Default::default());
        }
        let records = self.records();
        let is_collective = |id: WorkId| records.purpose(&records.work[id]) == Purpose::Collective;
        let mut kernels: Vec<WorkId> = WorkId::all(records.work.len()).collect();
        kernels.retain(|&id| is_collective(id) || records.purpose(&records.work[id]) == Purpose::Compute);
        kernels.sort_by_key(|&id| (records.work[id].dispatch_id(), records.work[id].start));
        let collectives: Vec<WorkId> = kernels.iter().copied().filter(|&id| is_collective(id)).collect();
        let mut requests = Requests::read(self, &collectives)?;
        let before = self.neighbours(kernels.iter().copied());
        let after = self.neighbours(kernels.iter().copied().rev()).into_iter().rev();
        let mut contexts: Vec<Context> = (collectives.iter().zip(&before).zip(after))
            .map(|((&id, before), after)| (records.work[id].place, [before.0, after.0]))
            .collect();
        for side in [0, 1] {
            complete_start(&mut contexts, side);
            contexts.reverse();
        }

        let (mut kinds, mut kind_numbers, mut sites) =
            (Vec::new(), FxHashMap::default(), FxHashMap::default());
        let mut parts = Vec::with_capacity(collectives.len());
        for ((&id, (_, kernels_before)), (_, neighbours)) in collectives.iter().zip(before).zip(contexts) {
            let (work, place) = (&records.work[id], records.place(id));
            let (operation, requests) = requests.take(id);
            let kind =
                *kind_numbers.entry((work.name, work.place, operation, requests)).or_insert_with_key(|key| {
                    let name = records.work_name(id).to_owned();
                    let operation = operation.or_else(|| Operation::of_kernel(&name));
                    kinds.push(Kind { name, stream_id: place.stream_id, operation, requests: key.3.clone() });
                    kinds.len() - 1
                });
            let channel =
                kinds[kind].requests.first().and_then(|it| Some((it.communicator.clone()?, it.peer)));
            let context = channel.is_none().then_some(neighbours);
            let next_site = sites.len() as u32;
            let gpu = Some(records.gpu_index(place.gpu));
            parts.push(Part {
                start: work.start,
                end: work.end,
                correlation: work.correlation,
                dispatch_id: work.dispatch_id().unwrap_or(0),
                row: work.row,
                work: id.index() as u32,
                member: members.iter().position(|member| member.rank.gpu == gpu).unwrap_or(0) as u32,
                kind: kind as u32,
                site: *sites
                    .entry((place.gpu, place.stream_id, work.name, operation, channel, context))
                    .or_insert(next_site),
                kernels_before,
                leads: Leads::default(),
            });
        }
        Ok((parts, kinds))
    }

    /// For each collective among `kernels`, the compute kernel that its GPU had last, and how many it has had.
    fn neighbours(&self, kernels: impl Iterator<Item = WorkId>) -> Vec<(Neighbour, u32)> {
        /// A longer run of collectives is a loop, and so one site.
        const LONGEST_RUN: u32 = 4;
        let records = self.records();
        let mut latest: Vec<(Neighbour, u32)> = vec![((None, 0), 0); records.gpus.len()];
        let mut found = Vec::new();
        for id in kernels {
            let (work, (neighbour, count)) = (&records.work[id], &mut latest[records.place(id).gpu]);
            if records.purpose(work) == Purpose::Collective {
                found.push((*neighbour, *count));
                neighbour.1 = LONGEST_RUN.min(neighbour.1 + 1);
            } else {
                (*neighbour, *count) = ((Some(work.name), 0), *count + 1);
            }
        }
        found
    }
}
