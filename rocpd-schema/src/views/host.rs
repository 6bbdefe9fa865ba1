//! Views of what happens on host threads: calls, their arguments, markers and samples.

use super::common::*;
use super::{Expr, Link, Source, View};
use crate::Kind::{Integer, Real, Text};
use crate::records::{Arg, CounterValue, Record, Region, Sample, Stream, Track};

pub(super) fn views() -> Vec<View> {
    vec![
        View::rows("regions", "an API call or a marker range", [regions()]),
        View::rows("samples", "a mark, or an instant at which a metric was sampled", [samples()]),
        View::rows("sample_regions", "a sample, as a region of no length", [sample_regions()]),
        View::rows("regions_and_samples", "a region or a sample", [regions(), sample_regions()]),
        View::rows("markers", "a ROCTx range or mark, named by its message", [marker_ranges(), marks()]),
        View::rows("args", "an argument, with the call that it belongs to", [args()]),
        View::rows("region_args", "an argument of a region; `id` is the region's", [region_args()]),
        View::rows("events_args", "an argument, with its event", [events_args()]),
        View::rows(
            "stream_args",
            "an argument that names a stream, where the writer says so",
            [stream_args()],
        ),
    ]
}

fn track() -> Link {
    Link::by_id(col("track_id"), Track::TABLE)
}

/// The node, process and thread of a sample.
pub(super) fn sample_owner() -> [Named; 3] {
    owner().map(|(name, value)| (name, track().get(value)))
}

fn message() -> Expr {
    event().get(col("extdata").json("message", Text))
}

/// rocprofv3 spells the category in capitals, rocprofiler-systems in its own way.
fn is_marker() -> Expr {
    let name = || string("category_id");
    event().get(name().starts_with("MARKER_").or(name().starts_with("rocm_marker")))
}

/// What a user calls the row: a marker's message, else its name.
fn label(name: Expr) -> Expr {
    is_marker().choose(message(), Expr::Null(Text)).or_else(name)
}

fn with_event(source: Source, name: Expr) -> Source {
    source
        .plain(&["event_id"])
        .columns(correlation())
        .linked(&event(), &["extdata", "call_stack", "line_info"])
        .hidden("label", label(name))
}

fn regions() -> Source {
    let source = Source::of(Region::TABLE)
        .plain(&["id", "guid"])
        .columns([("category", category()), ("name", string("name_id"))])
        .columns(owner())
        .columns(times());
    with_event(source, string("name_id"))
}

fn sample_name() -> Expr {
    track().get(string("name_id"))
}

/// The sample of a streamed counter shares its dispatch's event, and belongs to `spm_counters`.
pub(super) fn is_streamed() -> Expr {
    category().is("KERNEL_DISPATCH")
}

fn sample_head() -> Source {
    Source::of(Sample::TABLE)
        .filter(is_streamed().negated())
        .plain(&["id", "guid"])
        .columns([("category", category()), ("name", sample_name())])
        .columns(sample_owner())
}

fn instant() -> [Named; 3] {
    [("start", col("timestamp")), ("end", col("timestamp")), ("duration", Expr::Integer(0))]
}

fn samples() -> Source {
    with_event(sample_head().plain(&["timestamp"]), sample_name())
}

/// The samples that are no metric's, with the columns of `sample_values`.
pub(super) fn samples_without_value() -> Source {
    let has_value = Link::by_event(CounterValue::TABLE).column("id").present();
    Source::of(Sample::TABLE)
        .filter(is_streamed().or(has_value).negated())
        .plain(&["guid"])
        .columns([("category", category()), ("name", label(sample_name()))])
        .columns(sample_owner())
        .columns(agent_indexes().map(|(name, value)| (name, Expr::Null(value.kind(Sample::TABLE)))))
        .columns([("timestamp", col("timestamp")), ("value", Expr::Null(Real)), ("units", Expr::Null(Text))])
        .linked(&event(), &["stack_id"])
}

fn sample_regions() -> Source {
    with_event(sample_head().columns(instant()), sample_name())
}

/// A marker row without a message, named after `api_prefix`, is a call such as `roctxProfilerPause`.
fn marker_head(source: Source, kind: &'static str, name: Expr, api_prefix: &'static str) -> Source {
    let text = message().or_else(name.clone());
    source
        .filter(is_marker().and(message().present().or(name.starts_with(api_prefix).negated())))
        .plain(&["id", "guid"])
        .columns([
            ("kind", Expr::Text(kind)),
            ("category", category()),
            ("name", text.clone()),
            ("message", text),
        ])
}

fn marker_ranges() -> Source {
    marker_head(Source::of(Region::TABLE), "range", string("name_id"), "roctx")
        .columns(owner())
        .columns(times())
        .plain(&["event_id"])
        .columns(correlation())
}

fn marks() -> Source {
    marker_head(Source::of(Sample::TABLE), "mark", sample_name(), "MARKER_")
        .columns(sample_owner())
        .columns(instant())
        .plain(&["event_id"])
        .columns(correlation())
}

fn call() -> Link {
    Link::by_event(Region::TABLE)
}

fn arguments_in_time() -> Source {
    Source::of(Arg::TABLE).timed_by(call().column("start"), call().column("end"))
}

fn args() -> Source {
    arguments_in_time()
        .plain(&["guid"])
        .column("region_id", call().column("id"))
        .column("function", call().get(string("name_id")))
        .columns([("pid", call().get(os_pid())), ("tid", call().get(os_tid()))])
        .linked(&call(), &["start", "end"])
        .plain(&["event_id"])
        .linked(&event(), &["stack_id"])
        .plain(&["position", "type", "name", "value"])
}

fn region_args() -> Source {
    arguments_in_time()
        .filter(call().column("id").present())
        .linked(&call(), &["id"])
        .plain(&["guid"])
        .linked(&call(), &["nid"])
        .column("pid", call().get(os_pid()))
        .plain(&["type", "name", "value"])
}

fn events_args() -> Source {
    Source::of(Arg::TABLE)
        .plain(&["event_id"])
        .column("category", category())
        .linked(&event(), &["stack_id", "parent_stack_id", "correlation_id"])
        .columns([("arg_position", col("position")), ("arg_type", col("type"))])
        .columns([("arg_name", col("name")), ("arg_value", col("value"))])
        .linked(&event(), &["call_stack", "line_info"])
        .plain(&["extdata"])
        .hidden("guid", col("guid"))
}

fn stream_args() -> Source {
    let stream_id = col("extdata").json("stream_id", Integer);
    let stream = Link::by_id(stream_id.clone(), Stream::TABLE);
    Source::of(Arg::TABLE)
        .filter(stream_id.clone().present())
        .column("argument_id", col("id"))
        .plain(&["event_id"])
        .columns([("arg_position", col("position")), ("arg_type", col("type")), ("arg_value", col("value"))])
        .column("stream_id", stream_id)
        .linked(&stream, &["nid"])
        .columns([("pid", stream.get(os_pid())), ("stream_name", stream.column("name"))])
        .linked(&stream, &["extdata"])
        .hidden("guid", col("guid"))
}
