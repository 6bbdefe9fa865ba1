//! Holds a table in memory in the order of a `GROUP BY`, which spares SQLite its sorter.
//!
//! That sorter copies and compares every row's text. Here a text is ranked once per batch, and
//! rows are sorted by integers.

use std::collections::BTreeMap;

use rocpd_schema::Value;

use crate::{Cells, Result, Scan};

pub struct Grouped {
    batches: Vec<Vec<Cells>>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The row's value in the column that is being sorted by. NULL comes first, as in SQLite.
    key: Option<i64>,
    batch: u32,
    row: u32,
}

impl Grouped {
    /// What a row takes besides its columns, with the room to sort it.
    pub const BYTES_PER_ROW: usize = 2 * size_of::<Entry>();

    /// `keys` are the places of integer or text columns.
    pub fn build(scan: Scan, keys: &[usize]) -> Result<Self> {
        let (mut batches, mut entries) = (Vec::new(), Vec::new());
        scan.run(Ok, |batch| -> Result<()> {
            let number = batches.len() as u32;
            entries.extend((0..batch.num_rows() as u32).map(|row| Entry { key: None, batch: number, row }));
            batches.push(Cells::of_batch(&batch)?);
            Ok(())
        })?;
        // Stable sorts, from the last key to the first.
        for &place in keys.iter().rev() {
            let ranks = rank_texts(batches.iter().map(|columns| &columns[place]));
            for entry in &mut entries {
                let (batch, row) = (entry.batch as usize, entry.row as usize);
                entry.key = match &batches[batch][place] {
                    Cells::Texts(texts) => texts.key(row).map(|key| ranks[batch][key]),
                    other => {
                        if let Value::Integer(number) = other.get(row) {
                            Some(number)
                        } else {
                            None
                        }
                    }
                };
            }
            entries.sort_by_key(|entry| entry.key);
        }
        Ok(Self { batches, entries })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn row(&self, entry: usize) -> (&[Cells], usize) {
        let entry = self.entries[entry];
        (&self.batches[entry.batch as usize], entry.row as usize)
    }
}

/// For each column, the place of each entry of its dictionary among the sorted texts of all.
fn rank_texts<'a>(columns: impl Iterator<Item = &'a Cells> + Clone) -> Vec<Vec<i64>> {
    let dictionary = |cells: &'a Cells| {
        let texts = if let Cells::Texts(texts) = cells { Some(texts) } else { None };
        texts.into_iter().flat_map(|texts| texts.dictionary())
    };
    let mut ranks: BTreeMap<&str, i64> = columns.clone().flat_map(dictionary).map(|text| (text, 0)).collect();
    ranks.values_mut().zip(0..).for_each(|(rank, place)| *rank = place);
    columns.map(|cells| dictionary(cells).map(|text| ranks[text]).collect()).collect()
}
