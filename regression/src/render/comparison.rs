//! What is said about a comparison.

use rocpd_convert::screen::{abbreviate, count};
use rocpd_query::ShortNames;

use super::document::Column::{Left, Right};
use super::document::{Document, Table};
use super::junit::Case;
use super::words::{self, counted, duration, growth};
use super::{Content, Format, Render};
use crate::{Comparison, KernelChange, KernelUse, Metric, Outcome, PartChange, PhaseChange, Side};

const KERNELS_SHOWN: usize = 10;
/// Even so a comment stays within what forges take.
const MOST_ROWS: usize = 50;
const PARTS_SHOWN: usize = 6;
/// A part of the critical path is shown if it changed by this share of the whole.
const LEAST_PART: f64 = 0.005;

impl Render for Comparison {
    fn headline(&self) -> String {
        let names = self.short_names();
        // The three times tend to fail together, and the last says it best.
        let time = self
            .times
            .iter()
            .rfind(|time| time.change.fails())
            .map(|time| (time.metric.to_string(), &time.change));
        let short = |name: &str| names.get(name).into_owned();
        let others = (self.phases.iter().map(|phase| (phase_title(phase), &phase.change)))
            .chain(self.kernels.iter().map(|kernel| (short(&kernel.name), &kernel.change)))
            .chain(self.retuned.iter().map(|kernel| (kernel.title(short), &kernel.change)));
        match self.outcome {
            Outcome::Regression => words::regression(
                time.into_iter().chain(others.filter(|(_, change)| change.fails())),
                self.memory.as_ref(),
            ),
            Outcome::NotComparable => words::not_comparable(&self.obstacles),
            Outcome::Pass => words::pass(self.changes()),
            Outcome::TooFewSamples => "No verdict: too few samples".to_owned(),
        }
    }

    fn render(&self, format: Format) -> String {
        self.write(format)
    }
}

impl Comparison {
    pub(super) fn unmatched(
        &self,
    ) -> impl Iterator<Item = (&'static str, Option<&KernelUse>, Option<&KernelUse>)> {
        let resized =
            self.resized.iter().map(|kernel| ("launch size changed", Some(&kernel.base), Some(&kernel.new)));
        let renamed =
            self.renamed.iter().map(|kernel| ("probably renamed", Some(&kernel.base), Some(&kernel.new)));
        let added = self.added.iter().map(|kernel| ("new", None, Some(kernel)));
        resized
            .chain(renamed)
            .chain(added)
            .chain(self.removed.iter().map(|kernel| ("removed", Some(kernel), None)))
    }

    /// What its screens and pages call its kernels.
    pub fn short_names(&self) -> ShortNames {
        let unmatched =
            self.unmatched().flat_map(|(_, base, new)| [base, new]).flatten().map(|kernel| &*kernel.name);
        ShortNames::of(self.kernels.iter().map(|kernel| &*kernel.name).chain(unmatched))
    }

    pub(super) fn unit(&self) -> &'static str {
        if self.per_step { "per step" } else { "per run" }
    }

    pub(super) fn part_name(&self, part: &PartChange, names: &ShortNames) -> String {
        if part.name.is_empty() {
            part.kind.clone()
        } else {
            format!("{}: {}", part.kind, names.get(&part.name))
        }
    }

    fn time_table(&self) -> Table {
        let rows = self
            .times
            .iter()
            .map(|time| words::cells([time.metric.to_string()], &time.change, self.threshold));
        let phases = self.phases.iter().map(|it| words::cells([phase_title(it)], &it.change, self.threshold));
        Table::new(&words::columns(&[Left("time")], "base"), MOST_ROWS, rows.chain(phases))
    }

    fn kernel_table(&self, names: &ShortNames) -> Table {
        let (failing, rest): (Vec<_>, Vec<_>) = self.kernels.iter().partition(|kernel| kernel.change.fails());
        let row = |kernel: &KernelChange| {
            let [base, new] = [&kernel.base, &kernel.new].map(|side| count(side.count));
            let counts = if base == new { base } else { format!("{base} → {new}") };
            let first = [
                names.get(&kernel.name).into_owned(),
                launch(kernel),
                format!("{:.1}%", 100.0 * kernel.share),
                counts,
            ];
            words::cells(first, &kernel.change, self.threshold)
        };
        let columns =
            words::columns(&[Left("kernel"), Left("launch"), Right("share"), Right("count")], "base");
        Table::new(
            &columns,
            failing.len().clamp(KERNELS_SHOWN, MOST_ROWS),
            failing.into_iter().chain(rest).map(row),
        )
    }

    fn part_table<'a>(
        &self,
        title: &str,
        parts: impl Iterator<Item = &'a PartChange>,
        names: &ShortNames,
    ) -> Table {
        let row = |part: &PartChange| {
            vec![
                self.part_name(part, names),
                duration(part.base_ns),
                duration(part.new_ns),
                growth(part.growth_ns()),
            ]
        };
        let title = format!("{title} {}", self.unit());
        Table::new(&[Left(&title), Right("base"), Right("new"), Right("change")], MOST_ROWS, parts.map(row))
    }

    /// The parts that changed most, either way, with the one that grew most first.
    fn path_table(&self, names: &ShortNames) -> Table {
        let length: f64 = self.critical_path.iter().map(|part| part.base_ns as f64).sum();
        let matters = |part: &&PartChange| part.growth_ns().unsigned_abs() as f64 >= LEAST_PART * length;
        let mut parts: Vec<&PartChange> = self.critical_path.iter().filter(matters).collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.growth_ns().unsigned_abs()));
        parts.truncate(PARTS_SHOWN);
        parts.sort_by_key(|part| std::cmp::Reverse(part.growth_ns()));
        self.part_table("critical path", parts.into_iter(), names)
    }

    fn unmatched_table(&self, names: &ShortNames) -> Table {
        let usage = |kernel: Option<&KernelUse>| match kernel.map(|kernel| (kernel, &kernel.launches[..])) {
            None | Some((_, [])) => String::new(),
            Some((kernel, [only])) => {
                format!("{} × {only}, {}", count(kernel.count), duration(kernel.total_ns))
            }
            Some((kernel, several)) => {
                format!("{} × {} sizes, {}", count(kernel.count), several.len(), duration(kernel.total_ns))
            }
        };
        let mut all: Vec<_> = self.unmatched().collect();
        all.sort_by_key(|(_, base, new)| {
            std::cmp::Reverse([base, new].into_iter().flatten().map(|kernel| kernel.total_ns).max())
        });
        let row = |(what, base, new): (&str, Option<&KernelUse>, Option<&KernelUse>)| {
            let mut both: Vec<String> = [base, new]
                .into_iter()
                .flatten()
                .map(|kernel| names.get(&kernel.name).into_owned())
                .collect();
            both.dedup();
            vec![both.join(" → "), what.to_owned(), usage(base), usage(new)]
        };
        Table::new(
            &[Left("unmatched kernel"), Left("what"), Right("base"), Right("new")],
            2 * KERNELS_SHOWN,
            all.into_iter().map(row),
        )
    }
}

fn phase_title(phase: &PhaseChange) -> String {
    format!("time per {} step", phase.name)
}

fn launch(kernel: &KernelChange) -> String {
    kernel.launch.map_or("minor sizes".to_owned(), |launch| launch.to_string())
}

fn describe(title: &str, side: &Side) -> String {
    let mut facts = vec![match &side.files[..] {
        [only] => abbreviate(only, 60),
        files => counted(files.len(), "file"),
    }];
    facts.extend((side.repeats > 1).then(|| counted(side.repeats, "repeat")));
    let slowest = side
        .slowest_rank
        .as_ref()
        .map_or(String::new(), |rank| format!(" (slowest: {})", abbreviate(rank, 20)));
    facts.extend((side.ranks > 1).then(|| counted(side.ranks, "rank") + &slowest));
    facts.extend(side.step_name.as_ref().map(|name| {
        format!(
            "{} (\"{}\") after {} of warm-up",
            counted(side.steps, "step"),
            abbreviate(name, 40),
            side.warmup_steps
        )
    }));
    format!("{title} {}", facts.join(", "))
}

impl Content for Comparison {
    const SUITE: &str = "rocpd diff";

    fn document(&self) -> Document {
        let names = self.short_names();
        let sides = [describe("base:", &self.base), describe("new: ", &self.new)];
        let (limit, confidence) = (words::threshold(self.threshold), words::threshold(self.confidence));
        let method = (self.comparisons > 0).then(|| {
            format!(
                "Threshold {limit}. Intervals have {confidence} confidence, jointly for {}.",
                counted(self.comparisons, "gated measure")
            )
        });
        Document {
            headline: self.headline(),
            lead: (words::further_obstacles(&self.obstacles).chain(self.explanation()))
                .chain(self.resource_changes(&names))
                .chain(sides)
                .collect(),
            tables: vec![
                self.time_table(),
                self.kernel_table(&names),
                self.retuned_table(&names),
                self.unmatched_table(&names),
                words::memory_table(self.memory.as_ref(), "base"),
                self.path_table(&names),
                self.part_table(
                    "GPU time",
                    self.gpu.iter().filter(|part| part.base_ns > 0 || part.new_ns > 0),
                    &names,
                ),
            ],
            notes: method.into_iter().chain(self.notes.iter().cloned()).collect(),
        }
    }

    fn cases(&self) -> Vec<Case> {
        let times = self.times.iter().map(|it| Case::of_time(it.metric, it.metric.to_string(), &it.change));
        let phases = self
            .phases
            .iter()
            .map(|it| Case::of_time(Metric::Phase, format!("phase {}", it.name), &it.change));
        let kernels = self.kernels.iter().map(|kernel| {
            Case::of_time(Metric::Kernel, format!("{} [{}]", kernel.name, launch(kernel)), &kernel.change)
        });
        let retuned = self.retuned.iter().map(|it| {
            Case::of_time(Metric::Kernel, format!("{} [retuned]", it.title(str::to_owned)), &it.change)
        });
        let memory = self.memory.iter().map(Case::of_memory);
        times.chain(phases).chain(kernels).chain(retuned).chain(memory).flatten().collect()
    }
}
