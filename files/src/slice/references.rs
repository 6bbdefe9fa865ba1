//! Which columns hold the id of a row in which table.

use crate::assembly::SourceTable;

/// For columns that files do not always declare as foreign keys: the ending of a name, and the table that it means.
const CONVENTIONS: [(&str, &str); 8] = [
    ("name_id", "rocpd_string"),
    ("category_id", "rocpd_string"),
    ("event_id", "rocpd_event"),
    ("sample_id", "rocpd_sample"),
    ("region_id", "rocpd_region"),
    ("kernel_id", "rocpd_info_kernel_symbol"),
    ("barrier_id", "ext_barrier"),
    ("frame_id", "ext_stack_frame"),
];

/// Whether `column` of `from` holds ids of `to`. What the file declares comes before any convention.
pub(super) fn refers(from: &SourceTable, column: &str, to: &SourceTable) -> bool {
    if let Some((_, table)) = from.foreign_keys.iter().find(|(key, _)| key == column) {
        // Some writers leave the suffix out of their foreign keys.
        return table.eq_ignore_ascii_case(&to.stored_name) || to.is_named(table);
    }
    if column == "parent_id" {
        return std::ptr::eq(from, to);
    }
    let means =
        |ending: &str| column.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('_'));
    CONVENTIONS.iter().any(|&(ending, table)| means(ending) && to.is_named(table))
}
