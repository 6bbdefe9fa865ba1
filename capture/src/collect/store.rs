//! A database that records are added to, and what it says about the run in `rocpd_metadata`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocpd_schema::records::{self as rows, Metadata, Record as _};
use rocpd_schema::{Error, Guid, SchemaVersion, Table, Writer, quote_identifier};
use rocpd_spool::records::Entry;
use rocpd_spool::{Counter, Position, Status};

use super::call_stacks::CallStacks;
use super::calls::Functions;
use super::definitions::Known;
use super::ranges::Ranges;
use super::{Ending, Loss, Report, reader};

const STATE: &str = "capture_state";
const ENDING: &str = "capture_ending";
const POSITION: &str = "capture_position";
const DAMAGED: &str = "capture_lost_damaged_bytes";
const WAITING: &str = "capture_waiting_bytes";
const NOTICE: &str = "capture_notice";

/// The kinds of row that a [`Report`] counts.
#[derive(Clone, Copy)]
pub enum Tally {
    Kernel,
    Copy,
    Region,
    Mark,
    Event,
    Barrier,
    Allocation,
}

const TALLIES: [(&str, &Table); 7] = [
    ("kernel", rows::KernelDispatch::TABLE),
    ("copy", rows::MemoryCopy::TABLE),
    ("region", rows::Region::TABLE),
    ("mark", rows::Sample::TABLE),
    ("HIP event", rows::HipEvent::TABLE),
    ("barrier", rows::Barrier::TABLE),
    ("memory operation", rows::MemoryAllocation::TABLE),
];

pub struct Store {
    pub(super) writer: Writer,
    pub(super) path: PathBuf,
    pub(super) known: Known,
    pub(super) functions: Functions,
    pub(super) ranges: Ranges,
    pub(super) call_stacks: CallStacks,
    pub(super) tallies: [u64; TALLIES.len()],
    pub(super) last_region: i64,
    /// The latest time in any record.
    pub(super) last_ns: u64,
    tags: BTreeMap<String, String>,
    notices: Vec<String>,
    damaged_bytes: u64,
}

impl Store {
    /// Makes an empty database.
    pub fn create(path: &Path) -> Result<(), Error> {
        // Every page passes through the log, so larger ones halve the system calls.
        rusqlite::Connection::open(path)?
            .execute_batch("PRAGMA page_size = 8192; PRAGMA user_version = 0")?;
        let mut writer = Writer::create_extended(path, &Guid::random(), SchemaVersion::V3_0_4)?;
        writer.insert(&Metadata { tag: STATE, value: "running" })?;
        writer.insert(&Metadata { tag: POSITION, value: &Position::default().to_string() })?;
        writer.finish()
    }

    /// Goes on from the last commit. Gives `None` for a database that no collector has made.
    pub fn resume(writer: Writer, path: &Path) -> Result<Option<Self>, Error> {
        let mut store = Self {
            writer,
            path: path.into(),
            known: Known::default(),
            functions: Functions::default(),
            ranges: Ranges::default(),
            call_stacks: CallStacks::default(),
            tallies: Default::default(),
            last_region: 0,
            last_ns: 0,
            tags: BTreeMap::new(),
            notices: Vec::new(),
            damaged_bytes: 0,
        };
        let tags: Vec<(String, String)> =
            store.select("tag, value", Metadata::TABLE, |row| Ok((row.get(0)?, row.get(1)?)))?;
        store.notices = tags.iter().filter(|(tag, _)| tag == NOTICE).map(|(_, text)| text.clone()).collect();
        store.tags = tags.into_iter().collect();
        if !store.tags.contains_key(POSITION) {
            return Ok(None);
        }
        // The spool is not synced either: it is a crash of the machine that these give up.
        store.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")?;
        store.damaged_bytes = store.number(DAMAGED);
        for (index, (_, table)) in TALLIES.iter().enumerate() {
            store.tallies[index] = store.integers("COUNT(*)", table)?.iter().sum::<i64>() as u64;
        }
        store.last_region = store.integers("COALESCE(MAX(id), 0)", rows::Region::TABLE)?.iter().sum();
        store.reload_definitions()?;
        store.reload_ranges()?;
        store.reload_call_stacks()?;
        Ok(Some(store))
    }

    /// A database that release 0.1 has begun lacks the later tables.
    pub(super) fn has(&self, table: &Table) -> bool {
        self.writer.recording().tables.iter().any(|stored| stored.table.name == table.name)
    }

    /// The quoted name of `table` in this file.
    pub(super) fn name(&self, table: &Table) -> String {
        quote_identifier(&format!("{}{}", table.name, self.writer.recording().suffix))
    }

    pub(super) fn select<T>(
        &mut self,
        columns: &str,
        table: &Table,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let sql = format!("SELECT {columns} FROM {}", self.name(table));
        Ok(self.writer.connection()?.prepare(&sql)?.query_map([], read)?.collect::<Result<_, _>>()?)
    }

    pub(super) fn integers(&mut self, column: &str, table: &Table) -> Result<Vec<i64>, Error> {
        self.select(column, table, |row| row.get(0))
    }

    pub fn execute(&mut self, sql: &str) -> Result<(), Error> {
        Ok(self.writer.connection()?.execute_batch(sql)?)
    }

    /// Changes rows as a part of the next commit.
    pub(super) fn update(&mut self, sql: &str, values: impl rusqlite::Params) -> Result<(), Error> {
        let db = self.writer.connection()?;
        if db.is_autocommit() {
            db.execute_batch("BEGIN IMMEDIATE")?;
        }
        db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    pub fn copy_to(&mut self, path: &Path) -> Result<(), Error> {
        self.writer.connection()?.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        Ok(())
    }

    fn number(&self, tag: &str) -> u64 {
        self.tags.get(tag).and_then(|value| value.parse().ok()).unwrap_or(0)
    }

    fn set(&mut self, tag: &str, value: impl ToString) -> Result<(), Error> {
        let value = value.to_string();
        match self.tags.insert(tag.into(), value.clone()) {
            None => self.writer.insert(&Metadata { tag, value: &value }),
            Some(old) if old == value => Ok(()),
            Some(_) => self.update(
                &format!("UPDATE {} SET value = ? WHERE tag = ?", self.name(Metadata::TABLE)),
                [&value, tag],
            ),
        }
    }

    /// How far the spool had been read at the last commit.
    pub fn position(&self) -> Position {
        self.tags.get(POSITION).and_then(|text| Position::parse(text)).unwrap_or_default()
    }

    /// The ending that an earlier collector has seen.
    pub fn stored_ending(&self) -> Option<Ending> {
        Ending::parse(self.tags.get(ENDING)?)
    }

    pub fn notice(&mut self, text: &str) -> Result<(), Error> {
        /// The agent has a dozen; a damaged spool could have any number.
        const MOST: usize = 100;
        if self.notices.len() >= MOST || self.notices.iter().any(|notice| notice == text) {
            return Ok(());
        }
        self.notices.push(text.into());
        self.writer.insert(&Metadata { tag: NOTICE, value: text })
    }

    /// Counts bytes of the spool that could not be read.
    pub fn skip(&mut self, bytes: usize) {
        self.damaged_bytes = self.damaged_bytes.saturating_add(bytes as u64);
    }

    /// Adds the records of a block.
    pub fn add_all(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        while let Some(record) = Entry::decode(&mut bytes) {
            self.add(&record)?;
        }
        self.skip(bytes.len());
        Ok(())
    }

    fn describe(&mut self, state: &str, status: &Status, ending: &Ending) -> Result<(), Error> {
        self.set(STATE, state)?;
        if *ending != Ending::Running || self.stored_ending().is_none() {
            self.set(ENDING, ending)?;
        }
        self.set(DAMAGED, self.damaged_bytes)?;
        Counter::ALL
            .iter()
            .zip(status.counters)
            .try_for_each(|(counter, value)| self.set(counter.name(), value))
    }

    /// Makes all rows so far visible, together with the `position` that they lead up to.
    pub fn commit(&mut self, position: Position, status: &Status, ending: &Ending) -> Result<(), Error> {
        self.store_open_ranges()?;
        self.set(POSITION, position)?;
        self.describe("running", status, ending)?;
        self.writer.commit()
    }

    /// Commits for the last time.
    pub fn finish(&mut self, position: Position, status: &Status, ending: &Ending) -> Result<(), Error> {
        self.last_ns = self.last_ns.max(status.time_ns);
        self.close_process()?;
        self.store_open_ranges()?;
        self.extend_open_ranges()?;
        self.drop_finished_pending()?;
        self.set(POSITION, position)?;
        self.set(WAITING, 0)?;
        self.describe(if ending.is_orderly() { "complete" } else { "unfinished" }, status, ending)?;
        if !ending.is_orderly() || !self.losses().is_empty() {
            self.drop_dangling_dependencies()?;
        }
        self.writer.commit()
    }

    pub fn mark_incomplete(
        &mut self,
        status: &Status,
        ending: &Ending,
        waiting_bytes: u64,
    ) -> Result<(), Error> {
        self.describe("incomplete", status, ending)?;
        self.set(WAITING, waiting_bytes)?;
        self.writer.commit()
    }

    /// Where records were lost, a dependency may name a row that is not there.
    fn drop_dangling_dependencies(&mut self) -> Result<(), Error> {
        let (dependencies, barriers) =
            (self.name(rows::BarrierDependency::TABLE), self.name(rows::Barrier::TABLE));
        self.update(
            &format!("DELETE FROM {dependencies} WHERE barrier_id NOT IN (SELECT id FROM {barriers})"),
            [],
        )?;
        let producers = [
            ("DISPATCH", rows::KernelDispatch::TABLE),
            ("BARRIER", rows::Barrier::TABLE),
            ("COPY", rows::MemoryCopy::TABLE),
        ];
        producers.into_iter().try_for_each(|(kind, table)| {
            let sql = format!(
                "UPDATE {dependencies} SET producer_kind = 'UNKNOWN', producer_id = NULL \
                 WHERE producer_kind = ? AND producer_id NOT IN (SELECT id FROM {})",
                self.name(table)
            );
            self.update(&sql, [kind])
        })
    }

    fn losses(&self) -> Vec<(Loss, u64)> {
        let tags = [
            (Loss::Overrun, Counter::Overrun.name()),
            (Loss::Unwritten, Counter::Unwritten.name()),
            (Loss::Unfinished, Counter::Unfinished.name()),
            (Loss::Untimed, Counter::Untimed.name()),
            (Loss::Damaged, DAMAGED),
        ];
        tags.into_iter().map(|(loss, tag)| (loss, self.number(tag))).filter(|&(_, count)| count > 0).collect()
    }

    /// Closes the database.
    pub fn report(self, database: PathBuf, ending: Ending) -> Report {
        let rows = TALLIES.iter().map(|(name, _)| *name).zip(self.tallies).collect();
        Report { database, ending, rows, losses: self.losses(), rank: self.known.rank, notices: self.notices }
    }
}

/// Collects `bytes` into the database at `path`, which is made if it is missing, once as a file of a
/// spool and once as the records of a sound block. For fuzzing: it may fail, but must not panic or hang.
pub fn collect_bytes(bytes: &[u8], path: &Path) -> Result<(), Error> {
    if !path.exists() {
        Store::create(path)?;
    }
    let Some(mut store) = Store::resume(Writer::open(path)?, path)? else { return Ok(()) };
    reader::consume(bytes, true, false, &mut store)?;
    store.add_all(bytes)?;
    store.finish(Position::default(), &Status::decode(bytes).unwrap_or_default(), &Ending::Unknown)
}
