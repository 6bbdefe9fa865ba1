//! The TOML file of budgets.

use std::path::Path;

use serde::Deserialize;

use super::quantity::{parse_bytes, parse_percentage, parse_time_ns};
use super::{Budget, Gate, KernelPattern, MemoryBudget};
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    threshold: Option<Percentage>,
    min_share: Option<Percentage>,
    elapsed: Option<TimeTable>,
    step: Option<TimeTable>,
    memory: Option<MemoryTable>,
    #[serde(default)]
    kernel: Vec<KernelTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with threshold, max or ignore")]
struct TimeTable {
    threshold: Option<Percentage>,
    max: Option<Time>,
    #[serde(default)]
    ignore: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with threshold, max or ignore")]
struct MemoryTable {
    threshold: Option<Percentage>,
    max: Option<Size>,
    #[serde(default)]
    ignore: bool,
}

// Flattening a `TimeTable` into this would let misspelt keys through.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[kernel]] table with a name")]
struct KernelTable {
    name: String,
    threshold: Option<Percentage>,
    max: Option<Time>,
    #[serde(default)]
    ignore: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Percentage(f64);

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Time(i64);

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Size(i64);

fn spelled(value: toml::Value) -> String {
    if let toml::Value::String(text) = value { text } else { value.to_string() }
}

impl TryFrom<toml::Value> for Percentage {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        parse_percentage(&spelled(value)).map(Self)
    }
}

impl TryFrom<toml::Value> for Time {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        parse_time_ns(&spelled(value)).map(Self)
    }
}

impl TryFrom<toml::Value> for Size {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        parse_bytes(&spelled(value)).map(Self)
    }
}

impl From<TimeTable> for Budget {
    fn from(TimeTable { threshold, max, ignore }: TimeTable) -> Self {
        Self { threshold: threshold.map(|share| share.0), max_ns: max.map(|time| time.0), ignore }
    }
}

pub fn read(path: &Path) -> Result<Gate> {
    let text = rocpd_query::read_text_file(path)?;
    let file: File = toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        Error::Budgets {
            path: path.to_owned(),
            line,
            problem: error.message().replacen(" field `", " key `", 1),
        }
    })?;

    let kernel = |KernelTable { name, threshold, max, ignore }| {
        (KernelPattern::new(name), TimeTable { threshold, max, ignore }.into())
    };
    let defaults = Gate::default();
    Ok(Gate {
        threshold: file.threshold.map_or(defaults.threshold, |share| share.0),
        min_share: file.min_share.map_or(defaults.min_share, |share| share.0),
        elapsed: file.elapsed.map(Budget::from),
        step: file.step.map(Budget::from),
        memory: file.memory.filter(|table| !table.ignore).map(|table| MemoryBudget {
            threshold: table.threshold.map(|share| share.0),
            max_bytes: table.max.map(|size| size.0),
        }),
        kernels: file.kernel.into_iter().map(kernel).collect(),
    })
}
