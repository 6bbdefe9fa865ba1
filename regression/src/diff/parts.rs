//! Lines up the parts of GPU time and of the critical path, over the repeats of both sides.

use polars::prelude::{DataFrame, SortMultipleOptions, df};

use super::PartChange;
use crate::Result;
use crate::measure::{Measured, Part, Repeat};

/// Busy time, then idle time by cause.
pub fn gpu(sides: &[Measured; 2]) -> Result<Vec<PartChange>> {
    let order = SortMultipleOptions::new().with_order_descending_multi([false, true, false]);
    changes(&totals(sides, |repeat| &repeat.gpu)?.sort(["kind", "new_sum", "name"], order)?)
}

/// With the part that grew most first.
pub fn critical_path(sides: &[Measured; 2]) -> Result<Vec<PartChange>> {
    let order = SortMultipleOptions::new().with_order_descending_multi([true, false, false]);
    changes(&totals(sides, |repeat| &repeat.path)?.sort(["growth_sum", "kind", "name"], order)?)
}

/// One row for each part, with its mean over each side's repeats. A repeat that lacks it counts as 0.
fn totals([base, new]: &[Measured; 2], parts: fn(&Repeat) -> &Vec<Part>) -> Result<DataFrame> {
    let rows = |side: &Measured, (in_base, in_new): (f64, f64)| {
        let all: Vec<&Part> = side.repeats.iter().flat_map(parts).collect();
        let times = |weight: f64| -> Vec<f64> {
            all.iter().map(|part| weight * part.time_ns / side.repeats.len() as f64).collect()
        };
        df! {
            "kind" => all.iter().map(|part| part.kind).collect::<Vec<_>>(),
            "name" => all.iter().map(|part| &*part.name).collect::<Vec<_>>(),
            "base" => times(in_base),
            "new" => times(in_new),
            "growth" => times(in_new - in_base),
        }
    };
    let both = rows(base, (1.0, 0.0))?.vstack(&rows(new, (0.0, 1.0))?)?;
    #[expect(deprecated, reason = "what replaces it is polars' lazy engine, which is too costly to compile")]
    let totals = both.group_by(["kind", "name"])?.select(["base", "new", "growth"]).sum()?;
    Ok(totals)
}

fn changes(totals: &DataFrame) -> Result<Vec<PartChange>> {
    let (kinds, names) = (totals.column("kind")?.str()?, totals.column("name")?.str()?);
    let (base, new) = (totals.column("base_sum")?.f64()?, totals.column("new_sum")?.f64()?);
    let change = |row| PartChange {
        kind: kinds.get(row).unwrap_or_default().to_owned(),
        name: names.get(row).unwrap_or_default().to_owned(),
        base_ns: base.get(row).unwrap_or_default().round() as i64,
        new_ns: new.get(row).unwrap_or_default().round() as i64,
    };
    Ok((0..totals.height()).map(change).collect())
}
