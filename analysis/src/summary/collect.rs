//! Tallies the rows of a view by some of its text columns, in one pass on all cores.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use rocpd_query::{Columns, Result, Texts, Trace, is_suspect};
use rustc_hash::FxHashMap;

use super::tally::Tally;

/// A guid and a pid: pids repeat across ranks.
pub type ProcessKey = (String, i64);

/// The rows of one process, or of all, that agree in `N` text columns.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Group<const N: usize> {
    pub process: Option<ProcessKey>,
    pub texts: [Option<String>; N],
}

pub struct Collector<'a> {
    pub trace: &'a Trace,
    pub by_process: bool,
    pub suspect_rows: u64,
}

impl Collector<'_> {
    pub fn collect<const N: usize>(
        &mut self,
        view: &str,
        by: [&str; N],
    ) -> Result<BTreeMap<Group<N>, Tally>> {
        let by_process = self.by_process;
        let process: &[&str] = if by_process { &["guid", "pid"] } else { &[] };
        let mut all: BTreeMap<Group<N>, Tally> = BTreeMap::new();
        self.trace.scan(view).columns(&[&by[..], &["start", "end"], process].concat()).run(
            |batch| tally_batch(&batch, by, by_process),
            |(groups, suspect_rows)| {
                self.suspect_rows += suspect_rows;
                groups.into_iter().for_each(|(group, tally)| all.entry(group).or_default().add(&tally));
                Ok(())
            },
        )?;
        Ok(all)
    }
}

/// Also counts the suspect rows, which it leaves out.
fn tally_batch<const N: usize>(
    batch: &RecordBatch,
    by: [&str; N],
    by_process: bool,
) -> Result<(Vec<(Group<N>, Tally)>, u64)> {
    let columns: Vec<Texts> = by.iter().map(|name| batch.texts(name)).collect::<Result<_>>()?;
    let (starts, ends) = (batch.integers("start")?.values(), batch.integers("end")?.values());
    let process = if by_process { Some((batch.texts("guid")?, batch.integers("pid")?)) } else { None };
    // For each pid and set of dictionary keys: its first row, and its durations.
    let mut groups = FxHashMap::<_, (usize, Vec<i64>)>::default();
    let mut suspect_rows = 0;
    for (row, (&start, &end)) in starts.iter().zip(ends).enumerate() {
        if is_suspect(start, end) {
            suspect_rows += 1;
            continue;
        }
        let keys: [usize; N] = std::array::from_fn(|column| columns[column].key(row).unwrap_or(usize::MAX));
        let pid = process.as_ref().map(|(_, pids)| pids.value(row));
        groups.entry((pid, keys)).or_insert((row, Vec::new())).1.push(end - start);
    }
    let named = groups.into_values().map(|(row, durations)| {
        let process = (process.as_ref())
            .map(|(guids, pids)| (guids.get(row).unwrap_or_default().to_owned(), pids.value(row)));
        let texts = std::array::from_fn(|column| columns[column].get(row).map(str::to_owned));
        (Group { process, texts }, Tally::of(&durations))
    });
    Ok((named.collect(), suspect_rows))
}
