//! Reads one CSV file by the names of its columns, however a spreadsheet has saved it.

use std::io::{self, BufReader, Read};
use std::path::Path;

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::import::json::integer;
use crate::import::sorter::NONE;
use crate::import::{Fault, HEAD_BYTES, Result, open_text};
use crate::{InputProblem, Monitor};

/// How many lines may come above the header, such as a title or Excel's `sep=;`.
const MOST_TITLE_LINES: usize = 10;

/// What the rows of a file are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Agents,
    Regions,
    Kernels,
    Counters,
    StreamedCounters,
    Copies,
    Allocations,
    Scratch,
    GraphLaunches,
    HipEvents,
    Samples,
}

/// The columns that each kind of file has in every version. The first kind that fits counts.
const SIGNATURES: [(Kind, &[&str]); 11] = [
    (Kind::StreamedCounters, &["counter_name", "counter_value", "kernel_name", "agent_id", "timestamp"]),
    (Kind::Counters, &["counter_name", "counter_value", "kernel_name", "agent_id", "dispatch_id"]),
    (Kind::Kernels, &["kernel_name", "agent_id", "start_timestamp", "end_timestamp"]),
    (Kind::Regions, &["domain", "function", "start_timestamp", "end_timestamp"]),
    (Kind::Copies, &["direction", "source_agent_id", "start_timestamp", "end_timestamp"]),
    (Kind::Scratch, &["operation", "alloc_flags", "start_timestamp", "end_timestamp"]),
    (Kind::Allocations, &["operation", "allocation_size", "start_timestamp", "end_timestamp"]),
    (Kind::GraphLaunches, &["graph_exec_id", "kernel_dispatch_count", "start_timestamp", "end_timestamp"]),
    (Kind::HipEvents, &["operation", "event_handle", "start_timestamp", "end_timestamp"]),
    (Kind::Samples, &["guid", "domain", "name", "timestamp", "value"]),
    (Kind::Agents, &["node_id", "logical_node_id", "agent_type"]),
];

pub struct Header {
    pub kind: Kind,
    /// In lower case.
    pub names: Vec<String>,
    delimiter: u8,
    /// How many records come before it.
    position: usize,
}

impl Header {
    /// The header of a file that begins with `head`, if it is one of a trace.
    pub fn find(head: &[u8]) -> Option<Self> {
        [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
            let records = reader(head, delimiter).into_byte_records().take(MOST_TITLE_LINES + 1);
            records.map_while(|record| record.ok()).enumerate().find_map(|(position, record)| {
                let name = |cell| {
                    String::from_utf8_lossy(cell)
                        .trim()
                        .trim_matches('"')
                        .to_ascii_lowercase()
                        .replace(' ', "_")
                };
                let mut names: Vec<String> = record.iter().map(name).collect();
                while names.pop_if(|name| name.is_empty()).is_some() {}
                let has_all = |wanted: &[&str]| wanted.iter().all(|&it| names.iter().any(|name| name == it));
                let &(kind, _) = SIGNATURES.iter().find(|(_, wanted)| has_all(wanted))?;
                // A counter file that has lost a column would give each dispatch many times.
                let is_mutilated = kind == Kind::Kernels && names.iter().any(|it| it.starts_with("counter_"));
                (!is_mutilated).then_some(Self { kind, names, delimiter, position })
            })
        })
    }

    /// The first of `names` that the file has.
    pub fn column(&self, names: &[&str]) -> Column {
        Column(names.iter().find_map(|wanted| self.names.iter().position(|name| name == wanted)))
    }
}

fn reader<R: Read>(source: R, delimiter: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(64 << 10);
    builder.from_reader(source)
}

/// A column that a file may lack. Its cells are then empty.
#[derive(Clone, Copy)]
pub struct Column(pub Option<usize>);

/// Remembers the last byte read, which tells a whole last line from one that may be cut.
struct Watched<R> {
    source: R,
    last: u8,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.last = buffer[..count].last().copied().unwrap_or(self.last);
        Ok(count)
    }
}

pub struct Table<'a> {
    pub header: Header,
    path: &'a Path,
    reader: Reader<Watched<Box<dyn Read>>>,
    record: ByteRecord,
    previous: ByteRecord,
    /// How many bytes have been read up to the end of `record`.
    record_end: u64,
}

impl<'a> Table<'a> {
    pub fn open(path: &'a Path, monitor: &Monitor) -> Result<Self> {
        let (mut source, mut head) = (open_text(path, monitor)?, Vec::new());
        source.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(Fault::reading)?;
        let Some(header) = Header::find(&head) else {
            let problem =
                "expected the header of one of rocprofv3's CSV files, with all its columns".to_owned();
            let malformed = InputProblem::Malformed { place: "line 1".to_owned(), problem };
            return Err(if head.is_empty() { InputProblem::Empty } else { malformed }.into());
        };
        let source: Box<dyn Read> = Box::new(io::Cursor::new(head).chain(source));
        let mut reader = reader(Watched { source, last: b'\n' }, header.delimiter);
        let mut record = ByteRecord::new();
        for _ in 0..=header.position {
            reader.read_byte_record(&mut record).map_err(unreadable)?;
        }
        Ok(Self { header, path, reader, record, previous: ByteRecord::new(), record_end: 0 })
    }

    /// Moves to the next row that is not empty, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            std::mem::swap(&mut self.record, &mut self.previous);
            if !self.reader.read_byte_record(&mut self.record).map_err(unreadable)? {
                std::mem::swap(&mut self.record, &mut self.previous);
                return if self.is_cut_in_last_cell() {
                    Err(self.malformed(CUT_OFF.to_owned()))
                } else {
                    Ok(false)
                };
            }
            self.record_end = self.reader.position().byte();
            if self.record.iter().all(|cell| cell.trim_ascii().is_empty()) {
                continue;
            }
            let (found, expected) = (self.record.len(), self.header.names.len());
            if found < expected || self.record.iter().skip(expected).any(|cell| !cell.is_empty()) {
                let is_last =
                    found < expected && !self.reader.read_byte_record(&mut self.previous).unwrap_or(true);
                let cause = if is_last { format!(", so {CUT_OFF}") } else { String::new() };
                return Err(
                    self.malformed(format!("the row has {found} cells and the header {expected}{cause}"))
                );
            }
            return Ok(true);
        }
    }

    /// A file may end without a line break, but then not in a missing number or in half a time.
    fn is_cut_in_last_cell(&self) -> bool {
        let [start, end] =
            ["start_timestamp", "end_timestamp"].map(|name| self.text(self.header.column(&[name])));
        let ends_in_number = !matches!(self.header.kind, Kind::Agents | Kind::Samples);
        let lacks_last = ends_in_number && self.text(Column(Some(self.header.names.len() - 1))).is_empty();
        let is_filled = self.record.iter().any(|cell| !cell.trim_ascii().is_empty());
        let is_header = start.first().is_some_and(u8::is_ascii_alphabetic);
        !matches!(self.reader.get_ref().last, b'\n' | b'\r')
            && is_filled
            && !is_header
            && (lacks_last || end.len() < start.len())
    }

    pub fn text(&self, column: Column) -> &[u8] {
        column.0.and_then(|index| self.record.get(index)).unwrap_or_default()
    }

    /// What `rocpd convert` wrote keeps its spaces, as they belong to a marker's message.
    pub fn trimmed(&self, column: Column) -> &[u8] {
        if self.header.names[0] == "guid" { self.text(column) } else { self.text(column).trim_ascii() }
    }

    /// The number in a cell, or `NONE` if it is empty.
    pub fn integer(&self, column: Column) -> Result<i64> {
        let text = self.text(column).trim_ascii();
        if text.is_empty() {
            return Ok(NONE);
        }
        whole_number(text).ok_or_else(|| {
            let is_rounded =
                text.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e')) && self.real(column).is_ok();
            let why = match is_rounded {
                true => ROUNDED,
                false if has_grouped_digits(text) => GROUPED,
                false => "which is not a whole number",
            };
            self.bad_cell(column, why)
        })
    }

    /// As [`integer`](Self::integer), but 0 if the file lacks the column, and an error if only the cell is empty.
    pub fn time(&self, column: Column) -> Result<i64> {
        match self.integer(column)? {
            NONE if column.0.is_some() => {
                Err(self.bad_cell(column, "where a time belongs; is the file cut off?"))
            }
            NONE => Ok(0),
            time => Ok(time),
        }
    }

    /// Fails if the row leaves `column` empty, as one of totals or of units does.
    pub fn require(&self, column: Column) -> Result<()> {
        if column.0.is_some() && self.text(column).trim_ascii().is_empty() {
            return Err(self.bad_cell(column, "so the row is no record; remove it if it was added"));
        }
        Ok(())
    }

    /// A comma is the decimal mark only in a file that does not separate its cells with it.
    pub fn real(&self, column: Column) -> Result<Option<f64>> {
        let text = String::from_utf8_lossy(self.text(column).trim_ascii());
        if text.is_empty() {
            return Ok(None);
        }
        let with_comma = || text.replacen(',', ".", 1).parse().ok().filter(|_| self.header.delimiter != b',');
        let value = text.parse().ok().or_else(with_comma);
        value.map(Some).ok_or_else(|| self.bad_cell(column, "which is not a plain number"))
    }

    fn bad_cell(&self, column: Column, why: &str) -> Fault {
        let name = column.0.map_or("", |index| &self.header.names[index]);
        let value: String = String::from_utf8_lossy(self.text(column)).chars().take(40).collect();
        self.malformed(format!("{name} is {value:?}, {why}"))
    }

    fn malformed(&self, problem: String) -> Fault {
        InputProblem::Malformed { place: format!("line {}", self.line()), problem }.into()
    }

    /// The line on which the record ends. The reader's own count lags after empty lines and CRLF.
    fn line(&self) -> u64 {
        let (mut feeds, mut returns) = (0, 0);
        if let Ok(text) = open_text(self.path, &Monitor::default()) {
            let before_line_end = BufReader::new(text.take(self.record_end.saturating_sub(1)));
            for byte in before_line_end.bytes().map_while(|byte| byte.ok()) {
                feeds += u64::from(byte == b'\n');
                returns += u64::from(byte == b'\r');
            }
        }
        feeds.max(returns) + 1
    }
}

/// A spreadsheet's format for numbers turns 4 into `4.00` or `4,00`. Three zeros may be a thousand.
pub fn whole_number(text: &[u8]) -> Option<i64> {
    integer(text).or_else(|| {
        let (whole, decimals) = text.split_at(text.iter().rposition(|byte| matches!(byte, b'.' | b','))?);
        let are_zeros = decimals.len() != ".000".len() && decimals[1..].iter().all(|&digit| digit == b'0');
        integer(whole).filter(|_| are_zeros)
    })
}

/// Whether some mark sets off three digits at a time, as in `1,024` or `2.073.121`.
fn has_grouped_digits(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let mut groups = text.split(|mark: char| !mark.is_ascii_digit()).map(str::len);
    matches!((groups.next(), groups.next()), (Some(1..=3), Some(3)))
}

const CUT_OFF: &str = "the file is cut off; copy or record it again";
const ROUNDED: &str =
    "so a spreadsheet has rounded it and its digits are lost; use the file as rocprofv3 wrote it";
const GROUPED: &str = "whose digits a spreadsheet has grouped; save it without thousands separators";

fn unreadable(error: csv::Error) -> Fault {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => Fault::reading(error),
        other => Fault::reading(io::Error::other(format!("{other:?}"))),
    }
}
