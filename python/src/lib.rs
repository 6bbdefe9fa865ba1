//! `rocpd._native`: the crates, as plain functions. The package in `python/rocpd` gives them their shape.
//!
//! Tables cross over through Arrow's C stream interface, options and other results as JSON, and
//! what has state as a handle. `_native.pyi` has the signatures.

mod analysis;
mod arrow;
mod call;
mod command;
mod convert;
mod diff;
mod error;
mod gather;
mod handle;
mod json;
mod module;
mod sql;
mod trace;

use pyo3::prelude::*;

/// Only the command line gives it a limit. A notebook may fork, and has more in its process than rocpd.
#[global_allocator]
static ALLOCATOR: rocpd_spill::Allocator = rocpd_spill::Allocator;

fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module::add_functions! { module:
        analysis::summary_part(trace, choices),
        analysis::add_summaries(parts, choices),
        analysis::overviews(trace),
        analysis::what_if(trace, scale, launch_overhead),
        analysis::rank_profiles(trace, step),
        analysis::match_ranks(profiles),
        command::run(args),
        command::expand_placeholders(text),
        command::short_name(name),
        command::show_duration(nanoseconds),
        command::remove_temporaries(),
        convert::export(trace, directory, job),
        convert::report(trace, timeline_only),
        diff::diff(base, new, sampling, gate),
        diff::regressed(comparison),
        diff::headline(comparison),
        diff::render(comparison, format),
        sql::connect(trace),
        sql::query_table(session, sql, parameters),
        sql::query_rows(session, sql, parameters),
        sql::next_rows(rows),
        trace::expand_inputs(items),
        trace::open_trace(paths, memory_limit),
        trace::within(trace, start, end, overlapping),
        trace::paths(trace),
        trace::recordings(trace),
        trace::notices(trace),
        trace::span(trace),
        trace::tables(trace),
        trace::count(trace, table),
        trace::read_table(trace, choice),
        trace::start_stream(trace, choice),
        trace::next_batch(stream),
    }
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
