//! What Perfetto's own trace processor makes of a file.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rocpd_tests::needs;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const SLICES: &str = "
    SELECT s.id, s.name, s.category, s.ts, s.dur, s.depth, s.track_id, coalesce(thread.name, t.name) AS track,
        coalesce(thread.upid, p.upid) AS process,
        (SELECT json_group_object(substr(key, 7), coalesce(int_value, real_value, string_value))
            FROM args WHERE arg_set_id = s.arg_set_id AND key GLOB 'debug.*') AS notes
    FROM slice s JOIN track t ON t.id = s.track_id
    LEFT JOIN thread_track tt ON tt.id = t.id LEFT JOIN thread USING (utid)
    LEFT JOIN process_track p ON p.id = t.id
    ORDER BY s.id";
const ARROWS: &str = "SELECT slice_out, slice_in FROM flow";
const POINTS: &str = "
    SELECT t.name, t.unit, c.ts, c.value FROM counter c JOIN counter_track t ON t.id = c.track_id ORDER BY c.id";
const PROCESSES: &str = "SELECT upid, pid, name FROM process WHERE pid > 0";
/// Perfetto counts some losses under the severity `info`, so all are read, and the harmless ones named.
const COMPLAINTS: &str = "
    SELECT name, value FROM stats
    WHERE value != 0 AND name NOT IN ('guess_trace_type_duration_ns', 'parse_trace_duration_ns')";

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    pub name: String,
    pub category: String,
    pub start: i64,
    pub duration: i64,
    pub depth: i64,
    pub track: String,
    /// Tells the lanes of one track apart.
    pub lane: i64,
    /// A key of [`Timeline::processes`].
    pub process: i64,
    /// The debug annotations, as an object.
    pub notes: Value,
}

#[derive(Debug, Default)]
pub struct Timeline {
    /// In order of time.
    pub slices: Vec<Slice>,
    arrows: Vec<(usize, usize)>,
    /// The points of each counter track.
    pub counters: BTreeMap<String, Vec<(i64, f64)>>,
    pub units: BTreeMap<String, String>,
    /// The pid and the name of each.
    pub processes: BTreeMap<i64, (i64, String)>,
}

impl Timeline {
    /// Converts `input` and loads the result. `None` if the test has to be skipped.
    #[track_caller]
    pub fn of(sandbox: &Sandbox, input: &str, flags: &[&str]) -> Option<Self> {
        sandbox.ok(&[&["convert", "-f", "pftrace", "-d", ".", "-i", input], flags].concat());
        Self::load(&sandbox.path("out_results.pftrace"))
    }

    /// Fails the test if Perfetto has any complaint about the file.
    #[track_caller]
    pub fn load(path: &Path) -> Option<Self> {
        let reply = ask(json!([path, SLICES, ARROWS, POINTS, PROCESSES, COMPLAINTS]))?;
        assert_eq!(reply["error"], Value::Null);
        let rows = |query: usize| reply["tables"][query].as_array().unwrap().iter();
        assert_eq!(reply["tables"][4], json!([]), "Perfetto's complaints");
        let number = |row: &Value, column: &str| row[column].as_i64().unwrap();
        let text = |row: &Value, column: &str| row[column].as_str().unwrap_or_default().to_owned();
        let mut timeline = Self::default();
        for row in rows(0) {
            assert_eq!(number(row, "id"), timeline.slices.len() as i64);
            timeline.slices.push(Slice {
                name: text(row, "name"),
                category: text(row, "category"),
                start: number(row, "ts"),
                duration: number(row, "dur"),
                depth: number(row, "depth"),
                track: text(row, "track"),
                lane: number(row, "track_id"),
                process: number(row, "process"),
                notes: serde_json::from_str(&text(row, "notes")).unwrap(),
            });
        }
        timeline.arrows = rows(1)
            .map(|row| (number(row, "slice_out") as usize, number(row, "slice_in") as usize))
            .collect();
        for row in rows(2) {
            let point = (number(row, "ts"), row["value"].as_f64().unwrap());
            timeline.counters.entry(text(row, "name")).or_default().push(point);
            timeline.units.insert(text(row, "name"), text(row, "unit"));
        }
        timeline.processes =
            rows(3).map(|row| (number(row, "upid"), (number(row, "pid"), text(row, "name")))).collect();
        Some(timeline)
    }

    /// The one slice with this name.
    #[track_caller]
    pub fn slice(&self, name: &str) -> &Slice {
        let found: Vec<&Slice> = self.slices.iter().filter(|slice| slice.name == name).collect();
        assert_eq!(found.len(), 1, "slices named {name}");
        found[0]
    }

    /// The name, start and duration of every slice, sorted.
    pub fn spans(&self) -> Vec<(String, i64, i64)> {
        sorted(self.slices.iter().map(|slice| (slice.name.clone(), slice.start, slice.duration)))
    }

    pub fn arrows(&self) -> impl Iterator<Item = (&Slice, &Slice)> {
        self.arrows.iter().map(|&(from, to)| (&self.slices[from], &self.slices[to]))
    }

    /// The names at both ends of every arrow, sorted.
    pub fn arrow_names(&self) -> Vec<(&str, &str)> {
        sorted(self.arrows().map(|(from, to)| (from.name.as_str(), to.name.as_str())))
    }
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort();
    items
}

/// The script ends by itself when this process does, and its input with it.
fn ask(request: Value) -> Option<Value> {
    static SERVER: Mutex<Option<Child>> = Mutex::new(None);
    let (python, _node) = (needs::python()?, needs::program("node")?);
    let mut server = SERVER.lock().unwrap_or_else(PoisonError::into_inner);
    let server = server.get_or_insert_with(|| {
        let script = needs::repository().join("tests/e2e/timelines/trace_processor.py");
        Command::new(python).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    });
    writeln!(server.stdin.as_mut().unwrap(), "{request}").unwrap();
    let mut reply = String::new();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut reply).unwrap();
    Some(serde_json::from_str(&reply).expect("the trace processor has ended"))
}
