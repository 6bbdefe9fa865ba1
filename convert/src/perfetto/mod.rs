//! Perfetto's native format: a stream of track events, with exact times and no limit on its size.

mod annotations;
mod arrows;
mod attachments;
mod block;
mod counters;
mod dependencies;
mod extdata;
mod fields;
mod ids;
mod layers;
mod parts;
mod pass;
mod series;
mod slices;
mod tracks;
mod windows;
mod wire;

use std::num::NonZeroU64;

use rocpd_query::Trace;

use self::arrows::Arrows;
use self::block::{Encoded, Encoding};
use self::ids::FirstIds;
use self::layers::{Layer, Role};
use self::parts::Parts;
use self::pass::{Pass, Sink};
use self::tracks::Tracks;
use self::windows::Windows;
use crate::timeline::{OddTimes, Roster};
use crate::{Destination, Naming, Result, Staging};

/// How finely the bytes of a trace are weighed, as a share of the size of a part.
const GRAINS_PER_PART: u64 = 1024;
/// How often the windows are narrowed before a part is allowed to be too large.
const MOST_FITTINGS: usize = 5;

/// What goes into a Perfetto trace.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PerfettoOptions {
    /// How kernels and agents are named.
    #[serde(skip)]
    pub naming: Naming,
    /// Whether kernels go on a track for each hardware queue, not for each stream.
    pub group_by_queue: bool,
    /// Whether calls are annotated with their arguments.
    pub annotate_args: bool,
    /// Whether regions are annotated with their counter values. Kernels always are.
    pub annotate_pmc: bool,
    /// Whether the kernel driver's events are annotated with their fields. On by default.
    pub annotate_kfd: bool,
    /// Whether arrows lead from each producer to the work that its event released. On by default.
    pub dependencies: bool,
    /// Whether there are tracks for the critical path and for idle gaps.
    pub analysis: bool,
    /// Whether all ranks are put on the first one's clock, with arrows from the last to arrive at a collective.
    pub align_clocks: bool,
    /// Whether the packets are compressed.
    pub compress: bool,
    /// The most bytes, before compression, of one file. A larger trace is cut into windows of time.
    pub split_size: Option<NonZeroU64>,
}

impl Default for PerfettoOptions {
    fn default() -> Self {
        Self {
            naming: Naming::default(),
            group_by_queue: false,
            annotate_args: false,
            annotate_pmc: false,
            annotate_kfd: true,
            dependencies: true,
            analysis: false,
            align_clocks: false,
            compress: false,
            split_size: None,
        }
    }
}

/// Stages `<name>_results.pftrace`, or `<name>_results_001.pftrace` and so on if the trace is split.
///
/// Returns what the user should be told about the result.
pub fn write_perfetto(
    trace: &Trace,
    options: &PerfettoOptions,
    destination: &Destination,
    staging: &Staging,
) -> Result<Vec<String>> {
    let (export, arrows) = Export::prepare(trace, options)?;
    let (windows, mut notices) = match options.split_size {
        Some(limit) => export.fit(limit.get(), &arrows)?,
        None => Default::default(),
    };
    notices.extend(export.roster.alignment.iter().flat_map(|it| it.notices()).cloned());
    let mut parts = Parts::reserve(windows.count(), destination, staging)?;
    let encoding = Encoding { compress: options.compress, weighing_grain: None };
    notices.extend(export.run(&windows, encoding, arrows, &mut |block| parts.write(block))?);
    Ok(notices)
}

/// What all passes over the trace share.
struct Export {
    trace: Trace,
    roster: Roster,
    layers: Vec<Layer>,
    first_ids: FirstIds,
    has_calls: bool,
}

impl Export {
    /// The arrows between pieces of GPU work come apart, as each pass uses them up.
    fn prepare(trace: &Trace, options: &PerfettoOptions) -> Result<(Self, Arrows)> {
        let (mut roster, layers) = (Roster::read(trace, options.naming.agent_index)?, Layer::all(options));
        let first_ids = FirstIds::of(trace);
        let mut dependencies = Arrows::starting_at(first_ids.flow);
        if options.align_clocks {
            let alignment = rocpd_analysis::Job::of(trace)
                .keeping_no_graphs()
                .alignment()
                .map_err(rocpd_query::Error::from)?;
            alignment.waits().iter().for_each(|&[last, waiter]| dependencies.add_arrival(last, waiter));
            roster.alignment = Some(alignment.into());
        }
        if options.dependencies {
            dependencies::add_arrows(trace, &mut dependencies)?;
        }
        let mut has_calls = false;
        for layer in layers.iter().filter(|layer| layer.role == Role::Call) {
            has_calls = has_calls || trace.scan(layer.view).columns(&["id"]).batches()?.next().is_some();
        }
        let trace = rocpd_analysis::with_tables(trace.clone());
        Ok((Self { trace, roster, layers, first_ids, has_calls }, dependencies))
    }

    fn run(
        &self,
        windows: &Windows,
        encoding: Encoding,
        arrows: Arrows,
        sink: Sink<'_>,
    ) -> Result<Vec<String>> {
        let pass = Pass {
            trace: &self.trace,
            windows,
            encoding,
            tracks: Tracks::new(&self.roster, self.first_ids.track),
            arrows,
            has_calls: self.has_calls,
            metric_events: Vec::new(),
            odd_times: OddTimes::default(),
        };
        pass.run(&self.layers, sink)
    }

    /// Finds windows of at most `limit` bytes by trial, as each file repeats the names that it uses.
    fn fit(&self, limit: u64, arrows: &Arrows) -> Result<(Windows, Vec<String>)> {
        let encoding = Encoding { compress: false, weighing_grain: Some((limit / GRAINS_PER_PART) as usize) };
        let (mut windows, mut fitting) = (Windows::default(), 0);
        let mut budget = limit - limit / 20;
        loop {
            let (mut sizes, mut weights) = (vec![0; windows.count()], Vec::new());
            self.run(&windows, encoding, arrows.clone(), &mut |block: Encoded| {
                sizes[block.part] += block.bytes;
                weights.extend(block.weights);
                Ok(())
            })?;
            let largest = sizes.into_iter().max().unwrap_or_default();
            if largest <= limit {
                return Ok((windows, Vec::new()));
            }
            if fitting == MOST_FITTINGS {
                let notice =
                    format!("the trace cannot be cut as finely as asked; a part has {largest} bytes");
                return Ok((windows, vec![notice]));
            }
            if fitting > 0 {
                budget = budget.saturating_sub(largest - limit + limit / 20).max(budget / 2);
            }
            (windows, fitting) = (Windows::holding(budget, &mut weights), fitting + 1);
        }
    }
}
