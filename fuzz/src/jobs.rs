//! What is done with a trace that has been opened.

use std::error::Error;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::UNIX_EPOCH;

use rocpd_analysis::{Scenario, TABLES};
use rocpd_convert::{CsvOptions, Destination, PerfettoOptions, Staging};
use rocpd_query::{Session, Trace};

type Outcome = Result<(), Box<dyn Error>>;

/// Between them, these read every table of records. A run scans one in `VIEW_STRIDE` of them.
const VIEWS: [&str; 12] = [
    "kernels",
    "regions",
    "args",
    "memory_copies",
    "memory_allocations",
    "hip_events",
    "markers",
    "graph_launches",
    "counters_collection",
    "operators",
    "python_frames",
    "metrics",
];
const VIEW_STRIDE: u64 = 6;

/// Each takes several times as long as to open the trace, so one run in `RUNS_PER_JOB` does each.
const JOBS: [fn(&Trace, &Destination) -> Outcome; 6] = [csv, parquet, perfetto, overview, what_if, join];
const RUNS_PER_JOB: u64 = 128;

/// A number that any change of `input` draws anew. Were it one of its bytes, the fuzzer would favour the slow jobs.
pub fn lot(input: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    hasher.finish()
}

/// Opens the trace at `path`, and does with it what `lot` decides.
pub fn read(path: &Path, outputs: &Path, lot: u64) -> Outcome {
    // A database that has just changed would make rocpd search all processes for its writer.
    File::open(path)?.set_modified(UNIX_EPOCH)?;
    let trace = Trace::open([path])?;
    if let Some(job) = JOBS.get((lot % RUNS_PER_JOB) as usize) {
        return job(&rocpd_analysis::with_tables(trace), &Destination::new(outputs, "out"));
    }
    for view in VIEWS.iter().skip((lot % VIEW_STRIDE) as usize).step_by(VIEW_STRIDE as usize) {
        trace.scan(view).run(|_| Ok::<_, rocpd_query::Error>(()), Ok)?;
    }
    Ok(())
}

fn csv(trace: &Trace, destination: &Destination) -> Outcome {
    trace.census()?;
    rocpd_convert::write_csv(trace, &CsvOptions::default(), destination, &Staging::for_trace(trace))?;
    rocpd_analysis::summarize(trace, &Default::default())?;
    Ok(())
}

fn parquet(trace: &Trace, destination: &Destination) -> Outcome {
    rocpd_convert::write_parquet(trace, TABLES, destination, &Staging::for_trace(trace))?;
    Ok(())
}

fn perfetto(trace: &Trace, destination: &Destination) -> Outcome {
    let mut options = PerfettoOptions::default();
    (options.analysis, options.annotate_args) = (true, true);
    rocpd_convert::write_perfetto(trace, &options, destination, &Staging::for_trace(trace))?;
    Ok(())
}

fn overview(trace: &Trace, _: &Destination) -> Outcome {
    rocpd_analysis::overviews(trace)?;
    Ok(())
}

fn what_if(trace: &Trace, _: &Destination) -> Outcome {
    rocpd_analysis::ranks(trace, None)?;
    rocpd_analysis::what_if(trace, &Scenario { scale: vec!["*=0.5".parse()?], ..Scenario::default() })?;
    Ok(())
}

fn join(trace: &Trace, _: &Destination) -> Outcome {
    let sql = "SELECT r.name, max(k.start) FROM kernels k JOIN regions r USING (guid, stack_id) GROUP BY 1";
    Ok(Session::new(trace)?.execute(sql)?)
}
