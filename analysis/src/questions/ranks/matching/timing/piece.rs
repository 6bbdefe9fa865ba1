//! The parts that are taken to be one collective so far, in sum.

use rocpd_query::Span;

#[derive(Clone, Copy)]
pub struct Piece {
    last_start: i64,
    pub mean_end: i64,
    /// From its first end to its last.
    ends: Span,
    pub parts: u32,
    /// Its least and its greatest member.
    pub members: (u32, u32),
    /// There is none if it is on several.
    node: Option<u32>,
}

impl Piece {
    pub fn of(span: Span, member: u32, node: u32) -> Self {
        let (ends, members) = (Span { start: span.end, end: span.end }, (member, member));
        Self { last_start: span.start, mean_end: span.end, ends, parts: 1, members, node: Some(node) }
    }

    pub fn with(self, other: Self) -> Self {
        let parts = self.parts + other.parts;
        let moved = other.mean_end.saturating_sub(self.mean_end) / i64::from(parts) * i64::from(other.parts);
        Self {
            last_start: self.last_start.max(other.last_start),
            mean_end: self.mean_end + moved,
            ends: self.ends.hull(other.ends),
            parts,
            members: (self.members.0.min(other.members.0), self.members.1.max(other.members.1)),
            node: self.node.filter(|&node| other.node == Some(node)),
        }
    }

    pub fn crosses_nodes(self) -> bool {
        self.node.is_none()
    }

    pub fn transfer(self) -> i64 {
        self.mean_end - self.last_start
    }

    /// How far apart the ends of the two would lie as one collective, if either shows it. Ranks of one
    /// node show nothing about the network.
    pub fn spread_with(self, other: Self) -> Option<i64> {
        let is_on_one_node = !self.with(other).crosses_nodes();
        let telling =
            [self, other].into_iter().filter(|it| it.parts > 1 && (is_on_one_node || it.crosses_nodes()));
        telling.map(|it| it.ends.duration()).max()
    }
}
