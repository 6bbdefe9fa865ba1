//! Where in the program something happened.
//!
//! Ranges, operators, Python frames and recorded call stacks all become frames of one tree, in which each
//! distinct stack is one [`Site`]. A thread's time is then a list of the instants at which its site changes.

mod nesting;

use std::sync::Arc;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

pub use self::nesting::Scope;
use super::vocabulary::Owner;
use crate::ids::*;

/// Ranges that are never closed nest without end. Past this depth, a frame takes the place of the innermost one.
pub const MOST_DEPTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FrameKind {
    Range,
    Function(Owner),
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub kind: FrameKind,
    pub name: TextId,
    /// What it has in common with its repeats: a range's name without its counter, or a function's bare name.
    pub family: TextId,
    pub shapes: Option<TextId>,
    pub file: Option<TextId>,
    pub line: Option<u32>,
}

impl Frame {
    pub fn named(kind: FrameKind, name: TextId, family: TextId) -> Self {
        Self { kind, name, family, shapes: None, file: None, line: None }
    }
}

/// What tells one site from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub parent: Option<SiteId>,
    pub frame: FrameId,
    pub thread: Option<ThreadId>,
    /// On a backward operator and all inside it, the site of the forward one.
    pub forward: Option<SiteId>,
}

/// The frames of a site's stack that answer "where?", kept so that no question walks the stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Innermost {
    pub range: Option<FrameId>,
    pub operator: Option<FrameId>,
    /// The operator that the program called: `item`, and not the `_local_scalar_dense` inside it.
    pub called_operator: Option<TextId>,
    source: Option<FrameId>,
    /// The one name that time here is laid on: a range, a line, or the operator that the program called.
    pub place: Option<TextId>,
    depth: u16,
}

/// A call whose line is known. The code that runs before it in the same range is named after that line.
#[derive(Clone, Copy, Debug)]
pub struct CallLine {
    pub thread: ThreadId,
    pub start: i64,
    pub around: Option<SiteId>,
    /// Such as `code before solver.cpp:42 (relax)`.
    pub before: TextId,
}

#[derive(Default)]
pub struct Sites {
    pub texts: Interner<TextId, Arc<str>>,
    pub frames: Interner<FrameId, Frame>,
    /// A site comes after its parent.
    pub tree: Interner<SiteId, Site>,
    innermost: Vec<Innermost>,
    /// For each thread, when its site changed and to what.
    changes: Vec<Vec<(i64, Option<SiteId>)>>,
    /// The site of each call whose stack was recorded, by correlation id.
    pub recorded: FxHashMap<i64, SiteId>,
    /// Those of these calls that have a line, by thread and start.
    pub call_lines: Vec<CallLine>,
}

impl Sites {
    /// Where a thread was at some time.
    pub fn at(&self, thread: ThreadId, time: i64) -> Option<SiteId> {
        let changes = self.changes.get(thread.index())?;
        changes[..changes.partition_point(|&(changed, _)| changed <= time)].last()?.1
    }

    /// Cuts `span` wherever the thread's site changes.
    pub fn during(&self, thread: ThreadId, span: Span) -> impl Iterator<Item = (Span, Option<SiteId>)> {
        let changes = self.changes.get(thread.index()).map_or(&[][..], Vec::as_slice);
        let (before, after) =
            changes.split_at(changes.partition_point(|&(changed, _)| changed <= span.start));
        let inside = after.iter().copied().take_while(move |&(changed, _)| changed < span.end);
        let mut current = (span.start, before.last().and_then(|&(_, site)| site));
        inside.chain([(span.end, None)]).map(move |next| {
            let (start, site) = std::mem::replace(&mut current, next);
            (Span { start, end: next.0 }, site)
        })
    }

    /// The name that a thread's own code goes by at some time, at which it is in `site`.
    pub fn place_of_code(&self, thread: ThreadId, time: i64, site: Option<SiteId>) -> Option<TextId> {
        let next = self
            .call_lines
            .get(self.call_lines.partition_point(|it| (it.thread, it.start) <= (thread, time)));
        let line = next.filter(|it| it.thread == thread && it.around == site);
        line.map(|it| it.before).or_else(|| self.innermost[site?].place)
    }

    pub fn innermost(&self, site: SiteId) -> &Innermost {
        &self.innermost[site]
    }

    pub fn name(&self, frame: FrameId) -> &str {
        &self.texts[self.frames[frame].name]
    }

    /// The innermost frame of the user's own code. For a backward operator, that is the forward one's.
    pub fn source(&self, site: SiteId) -> Option<&Frame> {
        let of_forward = self.tree[site].forward.and_then(|forward| self.innermost[forward].source);
        Some(&self.frames[of_forward.or(self.innermost[site].source)?])
    }

    /// The frames of a site, outermost first and joined by semicolons.
    pub fn stack(&self, site: SiteId) -> String {
        let outwards = std::iter::successors(Some(site), |&site| self.tree[site].parent);
        let mut frames: Vec<String> = outwards.map(|site| self.describe(self.tree[site].frame)).collect();
        frames.reverse();
        frames.join(";")
    }

    fn describe(&self, frame: FrameId) -> String {
        let (name, Frame { file, line, .. }) = (self.name(frame), self.frames[frame]);
        match (file, line) {
            (Some(file), Some(line)) => format!("{name} ({}:{line})", self.texts[file]),
            (Some(file), None) => format!("{name} ({})", self.texts[file]),
            (None, _) => name.to_owned(),
        }
    }

    /// The site that `frame` makes inside `parent`.
    pub fn enter(&mut self, mut site: Site) -> SiteId {
        if let Some(parent) = site.parent {
            site.forward = site.forward.or(self.tree[parent].forward);
            if usize::from(self.innermost[parent].depth) >= MOST_DEPTH {
                site.parent = self.tree[parent].parent;
            }
        }
        let id = self.tree.id(site);
        if id.index() == self.innermost.len() {
            let outer = site.parent.map(|parent| self.innermost[parent]).unwrap_or_default();
            let innermost = self.with_frame(outer, site.frame);
            self.innermost.push(innermost);
        }
        id
    }

    fn with_frame(&mut self, outer: Innermost, frame: FrameId) -> Innermost {
        let (Frame { kind, family, .. }, inner) =
            (self.frames[frame], Innermost { depth: outer.depth + 1, ..outer });
        match kind {
            FrameKind::Range => Innermost { range: Some(frame), place: Some(family), ..inner },
            FrameKind::Operator if outer.place.is_some() && outer.place == outer.called_operator => {
                Innermost { operator: Some(frame), ..inner }
            }
            FrameKind::Operator => Innermost {
                operator: Some(frame),
                called_operator: Some(family),
                place: Some(family),
                ..inner
            },
            FrameKind::Function(Owner::Platform) => inner,
            FrameKind::Function(_) if outer.source.is_some_and(|source| self.frames[source].kind > kind) => {
                inner
            }
            FrameKind::Function(_) => {
                let line = self.short_line(frame).into();
                Innermost { source: Some(frame), place: Some(self.texts.id(line)), ..inner }
            }
        }
    }

    /// Such as `train.py:12 (step)`.
    fn short_line(&self, frame: FrameId) -> String {
        let Frame { family, file, line, .. } = self.frames[frame];
        let file = file.and_then(|file| self.texts[file].rsplit('/').next()).unwrap_or_default();
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{file}{line} ({})", self.texts[family])
    }
}
