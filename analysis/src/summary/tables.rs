//! Lays tallies out under the headers of AMD's tool.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use arrow_array::RecordBatch;
use rocpd_query::Kind::{Integer, Real, Text};
use rocpd_query::{BatchBuilder, Kind, ProcessInfo, Result, Value};
use serde::{Deserialize, Serialize};

use super::collect::ProcessKey;
use super::tally::Tally;
use super::{Domain, SCRATCH, Tallies};

const PROCESS: [(&str, Kind); 3] = [("Rank", Text), ("Process_Id", Integer), ("Hostname", Text)];
const STATISTICS: [(&str, Kind); 8] = [
    ("Name", Text),
    ("Calls", Integer),
    ("DURATION (nsec)", Integer),
    ("AVERAGE (nsec)", Real),
    ("PERCENT (INC)", Real),
    ("MIN (nsec)", Integer),
    ("MAX (nsec)", Integer),
    ("STD_DEV", Real),
];

/// What the tables say of a process.
#[derive(Serialize, Deserialize)]
pub struct Process {
    rank: Option<String>,
    hostname: Option<String>,
    output_file: Option<String>,
}

impl Process {
    pub fn keyed(
        ProcessInfo { guid, pid, rank, hostname, output_file, .. }: ProcessInfo,
    ) -> (ProcessKey, Self) {
        ((guid, pid), Self { rank, hostname, output_file })
    }
}

pub struct Processes {
    known: HashMap<ProcessKey, Process>,
    by_rank: bool,
    /// 1 if the `Rank` column is left out, else 0.
    first_column: usize,
}

struct Line<'a> {
    process: &'a Option<ProcessKey>,
    name: Option<String>,
    tally: Tally,
    /// The time that its percentage is of.
    whole: i128,
}

impl Processes {
    pub fn new(processes: Vec<(ProcessKey, Process)>, by_rank: bool) -> Self {
        let shows_rank = by_rank && processes.iter().any(|(_, process)| process.rank.is_some());
        Self { known: processes.into_iter().collect(), by_rank, first_column: usize::from(!shows_rank) }
    }

    pub fn files(&self) -> Result<RecordBatch> {
        let mut table =
            BatchBuilder::with_columns([&PROCESS[self.first_column..], &[("Filename", Text)]].concat());
        let mut processes: Vec<_> = self.known.iter().collect();
        processes.sort_by_key(|(key, _)| self.order(key));
        for (key, process) in processes {
            table.push(self.cells(key).chain([text(&process.output_file)]));
        }
        table.finish()
    }

    pub fn by_name(&self, tallies: &Tallies) -> Result<RecordBatch> {
        let wholes = per_process(tallies);
        let lines = tallies.iter().map(|((process, name), &tally)| Line {
            process,
            name: name.clone(),
            tally,
            whole: wholes[process].total,
        });
        self.statistics(lines.collect())
    }

    pub fn by_domain(&self, domains: &[Domain]) -> Result<RecordBatch> {
        let totals = || {
            domains
                .iter()
                .flat_map(|domain| per_process(&domain.tallies).into_iter().map(move |total| (domain, total)))
        };
        // Scratch memory is among the allocations already.
        let has_allocations = domains.iter().any(|domain| domain.name == "memory_allocations");
        let mut wholes = BTreeMap::<_, i128>::new();
        for (domain, (process, tally)) in totals() {
            let is_counted = domain.name != SCRATCH || !has_allocations;
            *wholes.entry((process, domain.side)).or_default() += if is_counted { tally.total } else { 0 };
        }
        let lines = totals().map(|(domain, (process, tally))| Line {
            process,
            name: Some(domain.name.to_uppercase()),
            tally,
            whole: wholes[&(process, domain.side)],
        });
        self.statistics(lines.collect())
    }

    fn statistics(&self, mut lines: Vec<Line<'_>>) -> Result<RecordBatch> {
        lines.sort_by_key(|line| {
            (line.process.as_ref().map(|key| self.order(key)), Reverse(line.tally.total))
        });
        let process = if self.by_rank { &PROCESS[self.first_column..] } else { &[] };
        let mut table = BatchBuilder::with_columns([process, &STATISTICS].concat());
        for Line { process, name, tally, whole } in &lines {
            table.push(process.iter().flat_map(|key| self.cells(key)).chain([
                text(name),
                Value::Integer(tally.calls as i64),
                Value::Integer(i64::try_from(tally.total).unwrap_or(i64::MAX)),
                Value::Real(tally.mean()),
                Value::Real(if *whole > 0 { tally.total as f64 / *whole as f64 * 100.0 } else { 0.0 }),
                Value::Integer(tally.min),
                Value::Integer(tally.max),
                tally.deviation().map_or(Value::Null, Value::Real),
            ]));
        }
        table.finish()
    }

    /// By pid, as in AMD's tool; equal pids go by rank.
    fn order<'a>(&self, key: &'a ProcessKey) -> (i64, Option<u64>, &'a str) {
        let rank = self.known.get(key).and_then(|process| process.rank.as_ref()?.parse().ok());
        (key.1, rank, &key.0)
    }

    fn cells(&self, key: &ProcessKey) -> impl Iterator<Item = Value<'_>> {
        let (rank, host) = self
            .known
            .get(key)
            .map_or((Value::Null, Value::Null), |known| (text(&known.rank), text(&known.hostname)));
        [rank, Value::Integer(key.1), host].into_iter().skip(self.first_column)
    }
}

fn per_process(tallies: &Tallies) -> BTreeMap<&Option<ProcessKey>, Tally> {
    let mut totals = BTreeMap::<_, Tally>::new();
    tallies.iter().for_each(|((process, _), tally)| totals.entry(process).or_default().add(tally));
    totals
}

fn text(text: &Option<String>) -> Value<'_> {
    text.as_deref().map_or(Value::Null, Value::Text)
}
