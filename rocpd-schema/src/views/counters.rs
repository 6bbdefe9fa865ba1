//! Views of counter values: per dispatch, streamed during a dispatch, or sampled over time.

use super::common::*;
use super::host::{is_streamed, sample_owner, samples_without_value};
use super::{Aggregate, Expr, Link, Source, View};
use crate::Kind::Integer;
use crate::records::{Counter, CounterValue, KernelDispatch, Record, Region, Sample};

pub(super) fn views() -> Vec<View> {
    vec![
        View::rows("pmc_info", "a counter or a sampled metric", [pmc_info()]),
        View::rows(
            "pmc_events",
            "a counter's value on one hardware instance during a dispatch",
            [pmc_events()],
        ),
        View::rows(
            "counters_collection",
            "a counter's value for a dispatch, over all instances",
            [collection()],
        ),
        View::rows("spm_counters", "a value streamed during a dispatch", [spm_counters()]),
        View::rows(
            "region_counters",
            "a counter's value for a region, such as the bytes of a page migration",
            [region_counters()],
        ),
        View::rows("metrics", "a sampled value, such as power or temperature", [metrics()]),
        View::rows("sample_values", "a mark or a sampled value", [samples_without_value(), metric_samples()]),
    ]
}

fn counter() -> Link {
    Link::by_id(col("pmc_id"), Counter::TABLE)
}

fn dispatch() -> Link {
    Link::by_event(KernelDispatch::TABLE)
}

fn of_dispatch(columns: impl IntoIterator<Item = Named>) -> impl Iterator<Item = Named> {
    columns.into_iter().map(|(name, value)| (name, dispatch().get(value)))
}

fn values_of_dispatches() -> Source {
    Source::of(CounterValue::TABLE).timed_by(dispatch().column("start"), dispatch().column("end"))
}

fn has_dispatch() -> Expr {
    dispatch().column("id").present()
}

fn pmc_info() -> Source {
    Source::of(Counter::TABLE)
        .plain(&["id", "guid", "nid"])
        .columns([("pid", os_pid()), ("agent_abs_index", agent("agent_id").column("absolute_index"))])
        .plain(&["is_constant", "is_derived", "name", "description", "block", "expression"])
}

fn pmc_events() -> Source {
    values_of_dispatches()
        .filter(has_dispatch())
        .plain(&["id", "guid", "pmc_id", "event_id"])
        .column("category", category())
        .columns(of_dispatch([
            ("name", symbol().column("display_name")),
            ("nid", col("nid")),
            ("pid", os_pid()),
        ]))
        .linked(&dispatch(), &["dispatch_id"])
        .columns(of_dispatch(times()))
        .columns([("counter_name", counter().column("name")), ("counter_value", col("value"))])
}

/// The columns with which `counters_collection` and `spm_counters` both begin.
fn dispatch_and_counter(source: Source) -> Source {
    let grid = ["grid_size_x", "grid_size_y", "grid_size_z"];
    let workgroup = ["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"];
    let volume = |[x, y, z]: [&'static str; 3]| dispatch().get(col(x).times(col(y)).times(col(z)));
    source
        .plain(&["id", "guid"])
        .linked(&dispatch(), &["dispatch_id", "kernel_id"])
        .plain(&["event_id"])
        .linked(&event(), &["correlation_id", "stack_id", "parent_stack_id"])
        .columns(of_dispatch([("pid", os_pid()), ("tid", os_tid()), ("agent_id", col("agent_id"))]))
        .columns(of_dispatch(agent_indexes()))
        .linked(&dispatch(), &["queue_id"])
        .linked(&dispatch(), &grid)
        .column("grid_size", volume(grid))
        .columns(of_dispatch([
            ("kernel_name", symbol().column("display_name")),
            ("kernel_region", string("region_name_id")),
        ]))
        .linked(&dispatch(), &workgroup)
        .column("workgroup_size", volume(workgroup))
        .columns(of_dispatch([
            ("lds_block_size", col("group_segment_size")),
            ("scratch_size", col("private_segment_size")),
            ("vgpr_count", symbol().column("arch_vgpr_count")),
            ("accum_vgpr_count", symbol().column("accum_vgpr_count")),
            ("sgpr_count", symbol().column("sgpr_count")),
        ]))
        .columns([("counter_name", counter().column("name")), ("counter_symbol", counter().column("symbol"))])
        .linked(&counter(), &["component", "description", "block", "expression", "value_type"])
        .column("counter_id", col("pmc_id"))
}

/// The columns with which they both end.
fn origin(source: Source) -> Source {
    source
        .column("category", category())
        .linked(&dispatch(), &["nid"])
        .linked(&event(), &["extdata"])
        .column("code_object_id", dispatch().get(symbol().column("code_object_id")))
}

/// Counts add up over instances. Constants and percentages do not, so they are averaged. A kernel
/// that was replayed to collect more counters gives the mean of its passes.
fn value_over_instances() -> Expr {
    let is_level =
        counter().get(col("is_constant").or(col("units").is("%")).or(col("expression").starts_with("100*")));
    let pass = col("extdata").json("replay_pass", Integer).or_else(Expr::Integer(0));
    let divisor =
        is_level.choose(col("value").aggregate(Aggregate::Count), pass.aggregate(Aggregate::CountDistinct));
    col("value").aggregate(Aggregate::Sum).over(divisor)
}

fn collection() -> Source {
    let mut source = values_of_dispatches().filter(has_dispatch().and(col("sample_id").missing()));
    source.group_by = vec![col("event_id"), counter().column("name")];
    let source = dispatch_and_counter(source)
        .column("value", value_over_instances())
        .linked(&dispatch(), &["start", "end"])
        .linked(&counter(), &["is_constant", "is_derived"])
        .column("duration", dispatch().get(duration()));
    origin(source)
}

fn spm_counters() -> Source {
    let timestamp = || Link::by_id(col("sample_id"), Sample::TABLE).column("timestamp");
    // Schema 3.0.5 moved the location from the value to the counter.
    let location = |name| (name, col(name).or_else(counter().column(name)));
    let source = Source::of(CounterValue::TABLE).timed_by(timestamp(), timestamp());
    let source =
        dispatch_and_counter(source.filter(col("sample_id").present().and(has_dispatch().or(is_streamed()))))
            .columns(["xcc", "shader_engine"].map(location))
            .linked(&counter(), &["shader_array", "wgp"])
            .columns([location("instance"), ("value", col("value")), ("timestamp", timestamp())])
            .linked(&counter(), &["is_constant", "is_derived"]);
    origin(source)
}

fn region_counters() -> Source {
    let region = Link::by_event(Region::TABLE);
    Source::of(CounterValue::TABLE)
        .timed_by(region.column("start"), region.column("end"))
        .filter(region.column("id").present())
        .plain(&["guid"])
        .column("region_id", region.column("id"))
        .linked(&region, &["start", "end"])
        .plain(&["event_id"])
        .columns([("name", counter().column("name")), ("value", col("value"))])
}

/// rocprofiler-systems gives all the values and samples of one instant the same event.
fn metrics() -> Source {
    let sample = Link::by_event(Sample::TABLE);
    let own_sample = Link::by_id(col("sample_id"), Sample::TABLE);
    let timestamp = || own_sample.column("timestamp").or_else(sample.column("timestamp"));
    Source::of(CounterValue::TABLE)
        .timed_by(timestamp(), timestamp())
        .filter(sample.column("id").present().and(is_streamed().or(has_dispatch()).negated()))
        .plain(&["id", "guid"])
        .columns([("category", category()), ("name", counter().column("name"))])
        .columns(sample_owner().map(|(name, value)| (name, sample.get(value))))
        .columns(agent_indexes().map(|(name, value)| (name, counter().get(value))))
        .columns([("timestamp", timestamp()), ("value", col("value"))])
        .linked(&counter(), &["units"])
        .column("counter_id", col("pmc_id"))
        .plain(&["event_id"])
        .linked(&event(), &["stack_id"])
}

fn metric_samples() -> Source {
    let mut source = metrics();
    source.columns.retain(|column| !matches!(column.name, "id" | "counter_id" | "event_id"));
    source
}
