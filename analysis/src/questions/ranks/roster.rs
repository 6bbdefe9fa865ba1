//! The profiles of all recordings, with their ranks and parts numbered throughout.

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::RankProfile;
use super::profile::{Kind, Leads, Member, Part};
use crate::notice;

pub struct Roster {
    /// In the order of their guids.
    pub recordings: Vec<Recording>,
    /// In the order of their ranks.
    pub members: Vec<Seat>,
    pub parts: Vec<Part>,
    pub kinds: Vec<Kind>,
    /// The parts of each site, in the order of their launches.
    pub sites: Vec<Vec<u32>>,
    /// The members of each node, which share a clock.
    pub nodes: Vec<Vec<usize>>,
    pub notices: Vec<String>,
}

pub struct Recording {
    pub span: Span,
    pub last_leads: Leads,
    /// Its first member.
    pub member: usize,
}

/// A member, and where it stands in the job.
pub struct Seat {
    pub it: Member,
    pub recording: usize,
    pub node: usize,
    /// Its rank, or its place if no process has a rank.
    pub label: Option<String>,
    /// Its parts, in the order of their launches.
    pub parts: Vec<u32>,
    pub sites: Vec<u32>,
}

impl Seat {
    pub fn hostname(&self) -> Option<&str> {
        self.it.rank.hostname.as_deref().filter(|name| !matches!(*name, "" | "unknown"))
    }
}

impl Roster {
    pub fn of(mut profiles: Vec<RankProfile>) -> Self {
        profiles.sort_by(|a, b| a.guid.cmp(&b.guid));
        let mut roster = Self {
            recordings: Vec::new(),
            members: Vec::new(),
            parts: Vec::with_capacity(profiles.iter().map(|profile| profile.parts.len()).sum()),
            kinds: Vec::new(),
            sites: Vec::new(),
            nodes: Vec::new(),
            notices: notice::merge(profiles.iter().map(|profile| profile.notices.clone())),
        };
        profiles.into_iter().for_each(|profile| roster.add(profile));
        roster.seat_by_rank();
        roster
    }

    fn add(&mut self, mut profile: RankProfile) {
        let (recording, first_member) = (self.recordings.len(), self.members.len());
        let [first_part, first_kind, first_site] =
            [self.parts.len(), self.kinds.len(), self.sites.len()].map(|count| count as u32);
        let seat = |it| Seat { it, recording, node: 0, label: None, parts: Vec::new(), sites: Vec::new() };
        self.members.extend(profile.members.into_iter().map(seat));
        for (mut part, number) in profile.parts.into_iter().zip(first_part..) {
            (part.kind, part.site) = (part.kind + first_kind, part.site + first_site);
            part.leads.renumber(first_part);
            let member = &mut self.members[first_member + part.member as usize];
            // Sites are numbered as they first occur.
            if part.site as usize == self.sites.len() {
                self.sites.push(Vec::new());
                member.sites.push(part.site);
            }
            member.parts.push(number);
            self.sites[part.site as usize].push(number);
            self.parts.push(part);
        }
        self.kinds.append(&mut profile.kinds);
        profile.last_leads.renumber(first_part);
        self.recordings.push(Recording { span: profile.span, last_leads: profile.last_leads, member: 0 });
    }

    fn seat_by_rank(&mut self) {
        self.members.sort_by_cached_key(|Seat { it: Member { rank, .. }, .. }| {
            let number = rank.rank.as_ref().and_then(|rank| rank.parse::<u64>().ok());
            (number.is_none(), number, rank.hostname.clone(), rank.pid, rank.gpu)
        });
        let has_ranks = self.members.iter().any(|member| member.it.rank.rank.is_some());
        let (mut nodes, mut gpus) = (FxHashMap::default(), 0..);
        for (place, member) in self.members.iter_mut().enumerate() {
            // A recording that does not name its host may have run anywhere.
            let host = member.hostname().map(str::to_owned).ok_or(member.recording);
            member.node = *nodes.entry(host).or_insert_with(|| {
                self.nodes.push(Vec::new());
                self.nodes.len() - 1
            });
            self.nodes[member.node].push(place);
            member.label = match has_ranks {
                true => member.it.rank.rank.clone(),
                false => member.it.rank.gpu.and_then(|_| gpus.next()).map(|number: u32| number.to_string()),
            };
            member.parts.iter().for_each(|&part| self.parts[part as usize].member = place as u32);
        }
        for (place, member) in self.members.iter().enumerate().rev() {
            self.recordings[member.recording].member = place;
        }
    }

    /// The members of a node that have collectives.
    pub fn participants(&self, node: usize) -> impl Iterator<Item = usize> {
        self.nodes[node].iter().copied().filter(|&it| !self.members[it].parts.is_empty())
    }

    #[inline]
    pub fn part(&self, part: u32) -> &Part {
        &self.parts[part as usize]
    }

    #[inline]
    pub fn kind(&self, part: u32) -> &Kind {
        &self.kinds[self.part(part).kind as usize]
    }

    #[inline]
    pub fn member(&self, part: u32) -> usize {
        self.part(part).member as usize
    }

    #[inline]
    pub fn node(&self, part: u32) -> usize {
        self.members[self.member(part)].node
    }
}
