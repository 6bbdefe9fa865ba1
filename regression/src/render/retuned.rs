//! What is said about kernels that were built or launched differently.

use rocpd_convert::screen::bytes;
use rocpd_query::ShortNames;

use super::document::Column::{Left, Right};
use super::document::Table;
use super::words;
use crate::{Change, Comparison, KernelUse, ResourceChange, Retuned, Verdict};

const ROWS_SHOWN: usize = 10;
const RESOURCE_LINES: usize = 3;

impl Retuned {
    /// As `gemm → gemm_v2`, or just `gemm` if only the launch size changed.
    pub(super) fn title(&self, spell: impl Fn(&str) -> String) -> String {
        let side = |uses: &[KernelUse]| match uses {
            [] => String::new(),
            [only] => spell(&only.name),
            [first, rest @ ..] => format!("{} and {} more", spell(&first.name), rest.len()),
        };
        let (base, new) = (side(&self.base), side(&self.new));
        if base == new { base } else { format!("{base} → {new}") }
    }
}

impl Comparison {
    pub(super) fn retuned_table(&self, names: &ShortNames) -> Table {
        let (failing, rest): (Vec<_>, Vec<_>) =
            self.retuned.iter().filter(|it| it.change.gated).partition(|it| it.change.fails());
        let row = |it: &Retuned| {
            let first = [it.title(|name| names.get(name).into_owned()), format!("{:.1}%", 100.0 * it.share)];
            words::cells(first, &it.change, self.threshold)
        };
        let columns = words::columns(&[Left("retuned kernel"), Right("share")], "base");
        Table::new(&columns, ROWS_SHOWN, failing.into_iter().chain(rest).map(row))
    }

    /// A sentence for each slower kernel whose registers, LDS or scratch changed.
    pub(super) fn resource_changes(&self, names: &ShortNames) -> Vec<String> {
        let matched = self.kernels.iter().map(|it| (&it.name, &it.change, &it.resources));
        let retuned =
            self.retuned.iter().filter_map(|it| Some((&it.new.first()?.name, &it.change, &it.resources)));
        let is_slower = |change: &Change| change.verdict == Verdict::Slower || change.fails();
        let sentences = matched
            .chain(retuned)
            .filter(|(_, change, resources)| is_slower(change) && !resources.is_empty())
            .map(|(name, _, resources)| {
                let changes: Vec<String> = resources.iter().map(describe).collect();
                format!("The resources of {} changed: {}.", names.get(name), changes.join(", "))
            });
        sentences.take(RESOURCE_LINES).collect()
    }
}

fn describe(ResourceChange { name, base, new }: &ResourceChange) -> String {
    let size = |what: &str| format!("{what} {} → {}", bytes(*base as f64), bytes(*new as f64));
    let registers = |what: &str| format!("{what} registers {base} → {new}");
    match &**name {
        "vgpr_count" => registers("VGPR"),
        "accum_vgpr_count" => registers("AGPR"),
        "sgpr_count" => registers("SGPR"),
        "lds_size" => size("LDS"),
        _ => size("scratch"),
    }
}
