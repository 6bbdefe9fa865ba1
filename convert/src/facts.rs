//! What a trace holds, one fact a line.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use rocpd_analysis::{Job, Problem};
use rocpd_query::{BatchBuilder, Columns, Kind, Result, Trace, Value};

use crate::screen;

/// The views that are counted, each with the base table whose suspect rows are its own.
const RECORDS: [(&str, Option<&str>); 12] = [
    ("kernels", Some("rocpd_kernel_dispatch")),
    ("memory_copies", Some("rocpd_memory_copy")),
    ("memory_allocations", Some("rocpd_memory_allocate")),
    ("graph_launches", Some("rocpd_graph_launch")),
    ("hip_events", Some("rocpd_hip_event")),
    ("ext_barrier", Some("ext_barrier")),
    ("regions", Some("rocpd_region")),
    ("markers", None),
    ("samples", Some("rocpd_sample")),
    ("metrics", None),
    ("pmc_events", None),
    ("spm_counters", None),
];

/// The table of `rocpd info`: each fact's `name`, its `value` as a count or nanoseconds, and its `text` for people.
pub fn facts(trace: &Trace) -> Result<RecordBatch> {
    let mut facts =
        BatchBuilder::with_columns([("name", Kind::Text), ("value", Kind::Integer), ("text", Kind::Text)]);
    let mut add = |name: &str, number: Option<u64>, text: String| {
        let number = number.map_or(Value::Null, |number| Value::Integer(number as i64));
        facts.push([Value::Text(name), number, Value::Text(&text)]);
    };
    let problems = Job::of(trace).problems()?;
    for (count, text) in Problem::in_brief(&problems) {
        add("problem", Some(count), text);
    }
    let (inputs, processes) = (trace.inputs(), trace.processes()?);
    let counted =
        |count: usize, names: Vec<String>| format!("{}: {}", screen::count(count as u64), some_of(names));
    let paths = inputs.iter().map(|input| input.path().display().to_string());
    add("files", Some(inputs.len() as u64), counted(inputs.len(), paths.collect()));
    let versions: BTreeSet<_> = trace.recordings().map(|recording| recording.version).collect();
    add("schema version", None, versions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
    let commands = distinct(processes.iter().filter_map(|process| process.command.as_deref()));
    let commands = commands.iter().map(|command| screen::abbreviate(command, 60)).collect();
    add("processes", Some(processes.len() as u64), counted(processes.len(), commands));
    let mut ranks = distinct(processes.iter().filter_map(|process| process.rank.as_deref()));
    ranks.sort_by_key(|rank| rank.parse::<u64>().ok());
    let hosts = distinct(processes.iter().filter_map(|process| process.hostname.as_deref()));
    for (name, values) in
        [("ranks", ranks), ("hosts", hosts)].into_iter().filter(|(_, values)| !values.is_empty())
    {
        add(name, Some(values.len() as u64), counted(values.len(), values));
    }
    let gpus = gpus(trace)?;
    add("GPUs", Some(gpus.len() as u64), counted(gpus.len(), distinct(gpus.iter().map(String::as_str))));
    if let Some(span) = trace.window().map(|window| window.span).or(trace.bounds()?) {
        add(
            "span",
            Some(span.duration() as u64),
            format!("{}, from {span}", screen::duration(span.duration() as f64)),
        );
    }

    let census = trace.census()?;
    let suspect_rows =
        |table| census.iter().find(|one| Some(one.table) == table).map_or(0, |one| one.suspect_rows);
    for (view, _) in RECORDS {
        let rows = trace.scan(view).count()?;
        if rows > 0 || matches!(view, "kernels" | "regions") {
            add(view, Some(rows), screen::count(rows));
        }
    }
    let suspects: Vec<_> =
        RECORDS.iter().map(|&(view, table)| (view, suspect_rows(table))).filter(|one| one.1 > 0).collect();
    let total: u64 = suspects.iter().map(|(_, rows)| rows).sum();
    let places: Vec<String> = suspects.iter().map(|(view, rows)| format!("{rows} in {view}")).collect();
    let contradicted: u64 = problems.iter().map(Problem::contradicted_rows).sum();
    let untimed = (total > 0).then(|| {
        format!(
            "{total} with zero or reversed times ({}): exported, but kept out of statistics",
            places.join(", ")
        )
    });
    let impossible = (contradicted > 0).then(|| {
        format!("{contradicted} with times that cannot be true: exported, but kept out of analyses")
    });
    let explained: Vec<String> = untimed.into_iter().chain(impossible).collect();
    let explained = if explained.is_empty() { "0".to_owned() } else { explained.join("; ") };
    add("suspect rows", Some(total + contradicted), explained);
    facts.finish()
}

/// The model of each GPU. The processes of one node all list its GPUs, which count once.
fn gpus(trace: &Trace) -> Result<Vec<String>> {
    let mut gpus = BTreeSet::new();
    for batch in trace.scan("agents").keep_text("type", |kind| kind == "GPU").batches()? {
        let batch = batch?;
        let (names, products) = (batch.texts("name")?, batch.texts("product_name")?);
        let places = batch.integers("nid")?.iter().zip(batch.integers("absolute_index")?);
        gpus.extend(places.enumerate().map(|(row, place)| {
            let words =
                [products.get(row), names.get(row)].into_iter().flatten().filter(|word| !word.is_empty());
            (place, distinct(words).join(" "))
        }));
    }
    Ok(gpus.into_iter().map(|(_, model)| model).collect())
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts.filter(|&text| seen.insert(text)).map(str::to_owned).collect()
}

fn some_of(names: Vec<String>) -> String {
    match &names[..] {
        [] => "-".to_owned(),
        [first, second, _, _, .., last] => format!("{first}, {second}, … {last}"),
        few => few.join(", "),
    }
}
