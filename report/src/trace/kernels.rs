//! The table of kernels.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::activity::{Activity, ItemId, TrackKind};
use super::places::{Place, Places};
use super::room::Room;

#[derive(Serialize)]
pub struct KernelTable {
    /// With the most time first.
    rows: Vec<Row>,
    total_ns: i64,
    /// The kernels that there is no room for, and their time.
    unlisted: usize,
    unlisted_ns: i64,
}

#[derive(Serialize)]
struct Row {
    name: String,
    calls: usize,
    total_ns: i64,
    /// Its time on the critical path.
    critical_ns: i64,
    min_ns: i64,
    median_ns: i64,
    max_ns: i64,
    place: Option<Place>,
}

impl KernelTable {
    pub fn of(activity: &Activity, places: &Places<'_>, room: Room) -> Self {
        let mut on_path = FxHashMap::<u32, i64>::default();
        for (_, item) in activity.items(|kind| kind == TrackKind::Path) {
            let sum = on_path.entry(item.name).or_default();
            *sum = sum.saturating_add(item.span.duration());
        }
        let row = |(&name, ids): (&&str, &Vec<ItemId>)| {
            let mut durations: Vec<i64> = ids.iter().map(|&id| activity.item(id).span.duration()).collect();
            let median_ns = *durations.select_nth_unstable(ids.len() / 2).1;
            Some(Row {
                name: name.to_owned(),
                calls: ids.len(),
                total_ns: durations.iter().copied().fold(0, i64::saturating_add),
                critical_ns: on_path.get(&activity.item(*ids.first()?).name).copied().unwrap_or(0),
                min_ns: *durations.iter().min()?,
                median_ns,
                max_ns: *durations.iter().max()?,
                place: places.of_kernel(name, median_ns),
            })
        };
        let mut rows: Vec<Row> = places.kernels.iter().filter_map(row).collect();
        rows.sort_by(|a, b| (Reverse(a.total_ns), &a.name).cmp(&(Reverse(b.total_ns), &b.name)));
        let total = |rows: &[Row]| rows.iter().map(|row| row.total_ns).fold(0, i64::saturating_add);
        let total_ns = total(&rows);
        let unlisted = rows.split_off(room.kernel_rows(rows.iter().map(|row| &*row.name)));
        Self { rows, total_ns, unlisted: unlisted.len(), unlisted_ns: total(&unlisted) }
    }
}
