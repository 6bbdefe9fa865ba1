//! The longest dispatches of a trace and its busiest queue, by way of polars frames.
//!
//! `cargo run -p rocpd-frames --example longest_kernels -- examples/sample.db`

use rocpd_frames::ToPolars;
use rocpd_frames::polars::prelude::SortMultipleOptions;
use rocpd_query::{Session, Trace};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = Trace::open(std::env::args_os().skip(1))?;

    let kernels = trace.scan("kernels").columns(&["name", "duration"]).to_polars()?;
    let descending = SortMultipleOptions::default().with_order_descending(true);
    let longest = kernels.sort(["duration"], descending)?.head(Some(3));
    let (names, durations) = (longest.column("name")?.str()?, longest.column("duration")?.i64()?);
    for (name, duration) in names.iter().flatten().zip(durations.iter().flatten()) {
        println!("{duration:>10} ns  {name}");
    }

    let sql = "SELECT queue_id, sum(duration) AS busy_ns FROM kernels GROUP BY queue_id";
    let queues = Session::new(&trace)?.table(sql, Default::default())?.to_polars()?;
    let busiest = queues.column("busy_ns")?.i64()?.iter().flatten().max().unwrap_or(0);
    println!("The busiest of {} queues ran kernels for {busiest} ns.", queues.height());
    Ok(())
}
