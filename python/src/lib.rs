//! `rocpd._native`: the crates, as plain functions. The package in `python/rocpd` gives them their shape.
//!
//! Tables cross over through Arrow's C stream interface, options and other results as JSON, and
//! what has state as an opaque object. `_native.pyi` has the signatures.

mod analysis;
mod arrow;
mod call;
mod command;
mod convert;
mod diff;
mod error;
mod gather;
mod history;
mod json;
mod sql;
mod trace;

use pyo3::prelude::*;

/// Only the command line gives it a limit. A notebook may fork, and has more in its process than rocpd.
#[global_allocator]
static ALLOCATOR: rocpd_spill::Allocator = rocpd_spill::Allocator;

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::analysis::{add_summaries, match_ranks, overviews, rank_profiles, summary_part, what_if};
    #[pymodule_export]
    use crate::command::{
        expand_placeholders, remove_temporaries, run, short_name, short_names, show_duration,
    };
    #[pymodule_export]
    use crate::convert::{export, report};
    #[pymodule_export]
    use crate::diff::{diff, headline, outcome, render};
    #[pymodule_export]
    use crate::history::{history_add, history_check, history_metrics, history_runs};
    #[pymodule_export]
    use crate::sql::{connect, next_rows, query_rows, query_table};
    #[pymodule_export]
    use crate::trace::{
        count, expand_inputs, facts, next_batch, notices, open_trace, paths, read_table, recordings, select,
        span, start_stream, tables, within,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
