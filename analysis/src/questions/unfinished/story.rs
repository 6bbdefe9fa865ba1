//! Tells in a few sentences what a program was waiting for.

use rocpd_query::ShortNames;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Obstacle, obstacles};
use crate::Analysis;
use crate::model::records::Pending;

const SECOND_NS: i64 = 1_000_000_000;
/// How many roots, and how many calls, get a sentence.
const MOST_TOLD: usize = 3;
const MOST_STOPS_OF_A_CYCLE: usize = 8;

impl Analysis {
    /// What had not ended and why, unless all had.
    pub(crate) fn hang(&self) -> Option<String> {
        let pending = Some(&self.records().pending[..]).filter(|pending| !pending.is_empty())?;
        let story =
            Story { analysis: self, names: self.short_names(), pending, obstacles: obstacles(pending) };
        let sentences: Vec<String> =
            story.deadlock().into_iter().chain(story.roots()).chain(story.calls()).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

struct Story<'a> {
    analysis: &'a Analysis,
    names: ShortNames,
    pending: &'a [Pending],
    obstacles: Vec<Obstacle>,
}

impl Story<'_> {
    fn with_obstacle(&self, obstacle: Obstacle) -> impl Iterator<Item = usize> {
        (0..self.pending.len()).filter(move |&place| self.obstacles[place] == obstacle)
    }

    fn name(&self, it: &Pending) -> String {
        match &*it.kind {
            "kernel" => self.with_line(&self.names.get(&it.name), it),
            "barrier" => self.with_line("a barrier", it),
            _ => self.with_line(&it.name, it),
        }
    }

    /// Adds the line that it came from, if that is known.
    fn with_line(&self, name: &str, it: &Pending) -> String {
        let site = self.analysis.site_of_pending(it);
        match self.analysis.file_of(site).zip(self.analysis.line_of(site)) {
            Some((file, line)) => format!("{name} ({}:{line})", file.rsplit('/').next().unwrap_or(file)),
            None => name.to_owned(),
        }
    }

    /// The places on one cycle, each waiting for the next.
    fn cycle(&self) -> Option<Vec<usize>> {
        let (mut path, mut steps) = (Vec::new(), FxHashMap::default());
        let mut place = self.with_obstacle(Obstacle::Deadlock).next()?;
        while !steps.contains_key(&place) {
            steps.insert(place, path.len());
            path.push(place);
            let mut awaited = self.pending[place].waits_for.iter().copied();
            place = awaited.find(|&awaited| self.obstacles[awaited] == Obstacle::Deadlock)?;
        }
        Some(path.split_off(steps[&place]))
    }

    fn deadlock(&self) -> Option<String> {
        let mut cycle: Vec<&Pending> = self.cycle()?.into_iter().map(|place| &self.pending[place]).collect();
        let enters_queue =
            |&step: &usize| cycle[step].queue_id != cycle[(step + cycle.len() - 1) % cycle.len()].queue_id;
        let start = (0..cycle.len()).filter(enters_queue).min_by_key(|&step| cycle[step].queue_id);
        cycle.rotate_left(start.unwrap_or(0));
        // A queue's part of the cycle goes by a kernel, if it has one.
        let stop = |part: &[&Pending]| {
            let it = part.iter().find(|it| !it.is_barrier()).unwrap_or(&part[0]);
            self.name(it) + &place(it)
        };
        let parts: Vec<_> = cycle.chunk_by(|a, b| a.queue_id == b.queue_id).collect();
        let mut stops: Vec<String> =
            parts.iter().take(MOST_STOPS_OF_A_CYCLE).map(|part| stop(part)).collect();
        let first = stops.remove(0);
        let untold = parts.len() - stops.len() - 1;
        stops.extend((untold > 0).then(|| format!("a chain of {untold} more")));
        stops.push(if stops.is_empty() { "work behind it in its own queue".into() } else { first.clone() });
        Some(format!("A deadlock: {first} waits for {}.", stops.join(", which waits for ")))
    }

    /// The running work, and what waits for it.
    fn roots(&self) -> Vec<String> {
        let roots: Vec<usize> =
            self.with_obstacle(Obstacle::None).filter(|&it| !self.pending[it].is_call()).collect();
        let tell = |&root: &usize| {
            let it = &self.pending[root];
            let (time, place) = (rough(it.duration()), place(it));
            let state = match it.is_barrier() {
                true => format!(
                    "{} has waited for {time}{place}, for the host or for work that is not traced",
                    self.with_line("A barrier", it)
                ),
                false => format!("{} has run for {time}{place}", self.name(it)),
            };
            format!("{state}{}.", self.followers(root).map(|text| format!("; {text}")).unwrap_or_default())
        };
        let untold = roots.len().checked_sub(MOST_TOLD).filter(|&count| count > 0);
        let rest = untold.map(|count| format!("The table unfinished has {count} more that are running."));
        roots.iter().take(MOST_TOLD).map(tell).chain(rest).collect()
    }

    fn followers(&self, root: usize) -> Option<String> {
        let waiting = self.with_obstacle(Obstacle::Root(root)).map(|place| &self.pending[place]);
        let work: Vec<&Pending> = waiting.filter(|it| !it.is_call() && !it.is_barrier()).collect();
        // That the rest of its own queue waits is no news.
        let first = work.iter().find(|it| it.queue_id != self.pending[root].queue_id).or(work.first())?;
        let verb = if work.len() == 1 { "waits".into() } else { format!("and {} more wait", work.len() - 1) };
        Some(format!("{}{} {verb} for it", self.name(first), place(first)))
    }

    /// The outermost calls that wait for the GPU, or that have lasted long.
    fn calls(&self) -> Vec<String> {
        let inner: FxHashSet<usize> =
            self.pending.iter().flat_map(|it| it.waits_for.iter().copied()).collect();
        let tell = |(place, it): (usize, &Pending)| match self.obstacles[place] {
            Obstacle::Root(root) if !self.pending[root].is_call() => {
                Some(format!("waits in {}", self.name(it)))
            }
            Obstacle::Deadlock => Some(format!("waits in {}", self.name(it))),
            _ if it.duration() < SECOND_NS => None,
            _ => Some(format!("has been in {} for {}", self.name(it), rough(it.duration()))),
        };
        let outermost =
            self.pending.iter().enumerate().filter(|(place, it)| it.is_call() && !inner.contains(place));
        let mut told = FxHashSet::default();
        let distinct = outermost.filter_map(tell).filter(|text| told.insert(text.clone()));
        distinct.take(MOST_TOLD).map(|text| format!("The host {text}.")).collect()
    }
}

fn place(it: &Pending) -> String {
    match (it.queue_id, it.stream_id) {
        (Some(queue), _) => format!(" on queue {queue}"),
        (None, Some(stream)) => format!(" on stream {stream}"),
        (None, None) => String::new(),
    }
}

/// The agent looks only a few times a second, so more digits would say nothing.
fn rough(nanoseconds: i64) -> String {
    match nanoseconds / SECOND_NS {
        0 => format!("{} ms", nanoseconds / 1_000_000),
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds / 60),
    }
}
