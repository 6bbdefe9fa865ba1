//! Summaries and analyses. Those that span ranks come in two halves, so that a cluster can do the first.

use pyo3::prelude::*;
use rocpd_analysis::{
    Changes, KernelNames, Overview, RankProfile, Ranks, ScaleRule, Summary, SummaryOptions, SummaryPart,
    WhatIf,
};
use rocpd_query::Monitor;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::arrow::Table;
use crate::call::call;
use crate::error::Result;
use crate::gather::Gather;
use crate::json::Json;
use crate::trace::Opened;

#[derive(Deserialize)]
pub struct SummaryChoices {
    by_rank: bool,
    domains: bool,
    categories: Vec<String>,
    #[serde(with = "Spelling")]
    kernel_names: KernelNames,
}

#[derive(Deserialize)]
#[serde(remote = "KernelNames", rename_all = "lowercase")]
enum Spelling {
    Display,
    Mangled,
    Truncated,
}

impl SummaryChoices {
    fn options(self) -> SummaryOptions {
        let mut options = SummaryOptions::default();
        (options.by_rank, options.domain_summary) = (self.by_rank, self.domains);
        (options.region_categories, options.kernel_names) = (self.categories, self.kernel_names);
        options
    }
}

/// The tallies of `trace`, for [`add_summaries`].
#[pyfunction]
pub fn summary_part(py: Python<'_>, trace: &Opened, choices: Json<SummaryChoices>) -> PyResult<String> {
    call(py, trace.monitor(), || Ok(serde_json::to_string(&SummaryPart::of(trace, &choices.0.options())?)?))
}

/// The tables with their names, and the number of suspect rows that they leave out.
#[pyfunction]
pub fn add_summaries(
    py: Python<'_>,
    parts: Vec<String>,
    choices: Json<SummaryChoices>,
) -> PyResult<(Vec<(String, Table)>, u64)> {
    call(py, &Monitor::default(), || {
        let summary = Summary::of(parse_each::<SummaryPart>(&parts)?, &choices.0.options())?;
        let tables = summary.tables.into_iter().map(|(name, rows)| Ok((name, Table(Gather::one(&rows)?))));
        Ok((tables.collect::<Result<_>>()?, summary.suspect_rows))
    })
}

#[pyfunction]
pub fn overviews(py: Python<'_>, trace: &Opened, step: Option<&str>) -> PyResult<Json<Vec<Overview>>> {
    let job = &trace.job;
    call(py, trace.monitor(), || {
        Ok(Json(step.map_or_else(|| job.overviews(), |step| job.overviews_by(step))?))
    })
}

#[derive(Deserialize)]
pub struct WhatIfChoices {
    scale: Vec<(String, f64)>,
    scale_host: Vec<(String, f64)>,
    launch_overhead: bool,
    apply: Vec<String>,
    rank: Option<String>,
    step: Option<String>,
    collectives: Vec<String>,
}

#[pyfunction]
pub fn what_if(py: Python<'_>, trace: &Opened, choices: Json<WhatIfChoices>) -> PyResult<Json<WhatIf>> {
    call(py, trace.monitor(), || {
        let rules = |rules: &[(String, f64)]| -> Result<Vec<ScaleRule>> {
            rules.iter().map(|(pattern, factor)| Ok(ScaleRule::new(pattern, *factor)?)).collect()
        };
        let (Json(choices), mut changes) = (choices, Changes::default());
        (changes.scale, changes.scale_host) = (rules(&choices.scale)?, rules(&choices.scale_host)?);
        changes.apply = choices.apply.iter().map(|kind| Ok(kind.parse()?)).collect::<Result<_>>()?;
        changes.no_launch_overhead = !choices.launch_overhead;
        (changes.rank, changes.step) = (choices.rank, choices.step);
        Ok(Json(trace.job.with_collectives(&choices.collectives)?.what_if(&changes)?))
    })
}

/// What [`match_ranks`] needs to know of `trace`.
#[pyfunction]
pub fn rank_profiles(
    py: Python<'_>,
    trace: &Opened,
    step: Option<&str>,
    collectives: Vec<String>,
) -> PyResult<String> {
    call(py, trace.monitor(), || {
        Ok(serde_json::to_string(&trace.job.with_collectives(&collectives)?.rank_profiles(step)?)?)
    })
}

#[pyfunction]
pub fn match_ranks(py: Python<'_>, profiles: Vec<String>) -> PyResult<Json<Ranks>> {
    call(py, &Monitor::default(), || {
        Ok(Json(Ranks::of(parse_each::<Vec<RankProfile>>(&profiles)?.into_iter().flatten().collect())))
    })
}

fn parse_each<T: DeserializeOwned>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().map(|text| Ok(serde_json::from_str(text)?)).collect()
}
