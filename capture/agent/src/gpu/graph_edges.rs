//! Finds which node of a graph each kernel and copy of its first launch belongs to.
//!
//! Work is numbered in the order of submission, and HIP does not say which node it submits. But it
//! submits no node before those that it depends on, and puts a barrier before one that depends on
//! another queue. So the submissions are given to nodes one by one:
//!
//! ```text
//! graph     a ─► k ─► b        submitted   queue 1   a  k           b
//!           └──► k ─► c                    queue 2         wait  k     c
//! ```
//!
//! Either `k` fits the first at the time. If the lower is tried, `b` then depends on queue 2 with no
//! barrier before it, so the search goes back and takes the upper.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::runtime::{KernelName, KernelRole};

/// Bounds each search to some tens of milliseconds.
const MOST_STEPS: usize = 4_000_000;

/// What a node runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// Its grid is in work-items.
    Kernel {
        name: Option<KernelName>,
        grid: [u32; 3],
    },
    Copy,
    Fill,
    Nothing,
}

/// A graph as the program built it. Edges are pairs of indices of nodes.
#[derive(Default)]
pub struct Shape {
    tasks: Vec<Task>,
    pub edges: Vec<(usize, usize)>,
}

struct Submission {
    role: KernelRole,
    grid: [u32; 3],
    /// A copy engine's work has none.
    queue: Option<u32>,
    /// How many submissions had come before the latest barrier of its queue.
    waited_for: usize,
}

/// The kernels and copies of a launch, in the order of their ids.
#[derive(Default)]
pub struct Submissions {
    all: Vec<Submission>,
    waited_for: FxHashMap<u32, usize>,
}

impl Submissions {
    pub fn add(&mut self, role: KernelRole, grid: [u32; 3], queue: Option<u32>) {
        let waited_for = queue.and_then(|queue| self.waited_for.get(&queue)).copied().unwrap_or(0);
        self.all.push(Submission { role, grid, queue, waited_for });
    }

    pub fn add_wait(&mut self, queue: u32) {
        self.waited_for.insert(queue, self.all.len());
    }
}

impl Task {
    fn may_submit(self, role: KernelRole) -> bool {
        match (self, role) {
            (Self::Kernel { name, .. }, KernelRole::Program(seen)) => {
                name.zip(seen).is_none_or(|(a, b)| a == b)
            }
            (Self::Copy, KernelRole::Copy) | (Self::Fill, KernelRole::Fill) => true,
            _ => false,
        }
    }
}

impl Shape {
    /// Adds a node, and gives its index.
    pub fn add(&mut self, task: Task) -> usize {
        self.tasks.push(task);
        self.tasks.len() - 1
    }

    /// The edges, between the ids of `submissions`. A node that has none gets an id after them all.
    pub fn edges_between(&self, submissions: &Submissions) -> Option<Vec<(u32, u32)>> {
        let all = &submissions.all;
        let pieces =
            Demands::FALLING.into_iter().find_map(|demands| Search::new(self, all, demands).run())?;
        let mut spare_ids = all.len()..;
        let ends: Vec<(usize, usize)> = (pieces.iter())
            .map(|pieces| {
                pieces
                    .first()
                    .copied()
                    .zip(pieces.last().copied())
                    .or_else(|| spare_ids.next().map(|id| (id, id)))
            })
            .collect::<Option<_>>()?;
        let within = pieces.iter().flat_map(|pieces| pieces.windows(2).map(|pair| (pair[0], pair[1])));
        let between = self.edges.iter().map(|&(from, to)| (ends[from].1, ends[to].0));
        let edges: BTreeSet<_> = between.chain(within).map(|(from, to)| (from as u32, to as u32)).collect();
        Some(edges.into_iter().collect())
    }

    /// For each node that runs something, the nearest such nodes that it depends on.
    fn working_parents(&self) -> Vec<Vec<usize>> {
        let mut parents = vec![Vec::new(); self.tasks.len()];
        self.edges.iter().for_each(|&(from, to)| parents[to].push(from));
        let nearest = |node: usize| {
            let (mut seen, mut open) = (BTreeSet::new(), vec![node]);
            while let Some(node) = open.pop() {
                open.extend(
                    parents[node]
                        .iter()
                        .filter(|&&parent| seen.insert(parent) && self.tasks[parent] == Task::Nothing),
                );
            }
            seen.into_iter().filter(|&parent| self.tasks[parent] != Task::Nothing).collect()
        };
        (0..self.tasks.len())
            .map(|node| if self.tasks[node] == Task::Nothing { Vec::new() } else { nearest(node) })
            .collect()
    }
}

/// What must agree between a node and its submission, besides the name and the order.
#[derive(Clone, Copy)]
struct Demands {
    /// A program can change a node's grid after it has instantiated the graph.
    grids: bool,
    /// A wait on the host needs no barrier, and HIP leaves out one for work that has ended.
    barriers: bool,
}

impl Demands {
    const FALLING: [Self; 4] = [
        Self { grids: true, barriers: true },
        Self { grids: true, barriers: false },
        Self { grids: false, barriers: true },
        Self { grids: false, barriers: false },
    ];
}

struct Search<'a> {
    tasks: &'a [Task],
    submissions: &'a [Submission],
    demands: Demands,
    parents: Vec<Vec<usize>>,
    children: Vec<Vec<usize>>,
    /// How many parents of each node have no submission yet.
    missing: Vec<usize>,
    /// The nodes that have none either, but whose parents all do.
    ready: BTreeSet<usize>,
    /// The submissions of each node. HIP may split a copy or a fill.
    pieces: Vec<Vec<usize>>,
    /// The node of each submission so far; HIP's housekeeping has none.
    owners: Vec<Option<usize>>,
    /// How many more submissions there are than nodes to take them.
    surplus: isize,
}

impl<'a> Search<'a> {
    fn new(shape: &'a Shape, submissions: &'a [Submission], demands: Demands) -> Self {
        let (tasks, parents) = (&shape.tasks[..], shape.working_parents());
        let mut children = vec![Vec::new(); tasks.len()];
        for (node, parents) in parents.iter().enumerate() {
            parents.iter().for_each(|&parent| children[parent].push(node));
        }
        let working = || (0..tasks.len()).filter(|&node| tasks[node] != Task::Nothing);
        let owned = submissions.iter().filter(|submission| !matches!(submission.role, KernelRole::Internal));
        Self {
            tasks,
            submissions,
            demands,
            children,
            missing: parents.iter().map(Vec::len).collect(),
            ready: working().filter(|&node| parents[node].is_empty()).collect(),
            pieces: vec![Vec::new(); tasks.len()],
            owners: Vec::new(),
            surplus: owned.count() as isize - working().count() as isize,
            parents,
        }
    }

    /// The submissions of each node, if all can be placed.
    fn run(mut self) -> Option<Vec<Vec<usize>>> {
        // For each submission so far, how many of its candidates have been tried.
        let (mut tried, mut steps) = (vec![0], 0);
        while self.owners.len() < self.submissions.len() {
            steps += 1 + self.ready.len();
            let count = tried.last_mut().filter(|_| steps < MOST_STEPS)?;
            match self.candidates().get(*count) {
                Some(&owner) => {
                    *count += 1;
                    self.give(owner);
                    tried.push(0);
                }
                None => {
                    tried.pop();
                    self.take_back()?;
                }
            }
        }
        self.ready.is_empty().then_some(self.pieces)
    }

    /// The nodes that the next submission may belong to, the likeliest first.
    fn candidates(&self) -> Vec<Option<usize>> {
        let next = &self.submissions[self.owners.len()];
        if matches!(next.role, KernelRole::Internal) {
            return vec![None];
        }
        let ends =
            |node: usize| self.parents[node].iter().filter_map(|&parent| self.pieces[parent].last().copied());
        let is_on_queue = |earlier: usize| self.submissions[earlier].queue == next.queue;
        let is_awaited = |earlier: usize| {
            let is_by_engine = next.queue.is_none() || self.submissions[earlier].queue.is_none();
            !self.demands.barriers || is_by_engine || is_on_queue(earlier) || earlier < next.waited_for
        };
        let has_other_grid =
            |node: usize| matches!(self.tasks[node], Task::Kernel { grid, .. } if grid != next.grid);
        let fits = |&node: &usize| {
            self.tasks[node].may_submit(next.role)
                && !(self.demands.grids && has_other_grid(node))
                && ends(node).all(is_awaited)
        };
        let mut nodes: Vec<usize> = self.ready.iter().copied().filter(fits).collect();
        // HIP keeps a chain on one queue.
        nodes.sort_by_cached_key(|&node| (has_other_grid(node), !ends(node).any(is_on_queue)));
        let is_split = |&node: &usize| {
            !matches!(next.role, KernelRole::Program(_)) && self.tasks[node].may_submit(next.role)
        };
        nodes.extend(self.owners.last().copied().flatten().filter(is_split).filter(|_| self.surplus > 0));
        nodes.into_iter().map(Some).collect()
    }

    fn give(&mut self, owner: Option<usize>) {
        self.owners.push(owner);
        let Some(node) = owner else { return };
        self.pieces[node].push(self.owners.len() - 1);
        if !self.ready.remove(&node) {
            self.surplus -= 1;
            return;
        }
        for &child in &self.children[node] {
            self.missing[child] -= 1;
            self.ready.extend((self.missing[child] == 0).then_some(child));
        }
    }

    /// Undoes the last [`give`](Self::give), if there was one.
    fn take_back(&mut self) -> Option<()> {
        let Some(node) = self.owners.pop()? else { return Some(()) };
        self.pieces[node].pop();
        if self.pieces[node].is_empty() {
            self.ready.insert(node);
            for &child in &self.children[node] {
                self.missing[child] += 1;
                self.ready.remove(&child);
            }
        } else {
            self.surplus += 1;
        }
        Some(())
    }
}
