//! A history as a polars frame, and results through their JSON.

use rocpd_query::Trace;
use rocpd_regression::{Check, Format, Gate, History, Render, RunInfo, Sampling, Selection};
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};

#[test]
fn the_frame_and_the_json_hold_what_was_added() {
    let directory = tempfile::tempdir().unwrap();
    let history = History::new(directory.path().join("history"));
    for (time_us, duration) in [(2, 700), (1, 500)] {
        let path = directory.path().join(format!("{time_us}.db"));
        let mut trace = TraceBuilder::create(&path, TraceOptions::default());
        trace.kernel(Kernel::new("gemm", 100..100 + duration));
        trace.finish();
        let info = RunInfo { time_us: Some(time_us), ..RunInfo::default() };
        history.add(&Trace::open([path]).unwrap(), &Sampling::default(), &info).unwrap();
    }

    let frame = history.to_polars(&Selection::default()).unwrap();
    let is_gemm = frame.column("name").unwrap().str().unwrap().iter().map(|name| name == Some("gemm"));
    let gemm = frame.filter(&is_gemm.collect()).unwrap();
    assert_eq!(gemm.column("value_ns").unwrap().i64().unwrap().to_vec(), [Some(500), Some(700)]);

    let check = history.check(&Default::default(), &Gate::default()).unwrap();
    let read_back: Check = serde_json::from_str(&check.render(Format::Json)).unwrap();
    assert_eq!(read_back.render(Format::Console), check.render(Format::Console));
}
