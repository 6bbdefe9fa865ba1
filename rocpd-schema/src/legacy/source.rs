//! Reads the tables of an `.rpd` file, of which old and new tracers each lack some.

use std::borrow::Cow;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result, Row, Statement};

use crate::Guid;

/// The names under which queries see the tables, and the columns that they can count on.
const RELATIONS: [(&str, &str, &str); 7] = [
    ("api", "rocpd_api", "id pid tid start end apiName_id args_id"),
    ("op", "rocpd_op", "id gpuId queueId start end description_id opType_id"),
    ("link", "rocpd_api_ops", "api_id op_id"),
    ("string", "rocpd_string", "id string"),
    (
        "launch",
        "rocpd_kernelapi",
        "api_ptr_id stream gridX gridY gridZ workgroupX workgroupY workgroupZ groupSegmentSize \
         privateSegmentSize",
    ),
    ("copy", "rocpd_copyapi", "api_ptr_id stream size width height kind dst src"),
    ("monitor", "rocpd_monitor", "id deviceType deviceId monitorType start value"),
];

/// Gives each operation its call and its process. The tracer numbers the rows of its nth session
/// from n << 32 on, which tells the process of an operation whose call was not recorded.
const OWNERS: &str = ",
    first_link AS (SELECT op_id, MIN(api_id) AS api_id FROM link GROUP BY op_id),
    session AS (SELECT id >> 32 AS number, MIN(pid) AS pid FROM api GROUP BY 1)
    INSERT INTO temp.owner
    SELECT op.id, api.id, CAST(COALESCE(api.pid, session.pid, (SELECT MIN(pid) FROM api), 0) AS INTEGER)
    FROM op
    LEFT JOIN first_link ON first_link.op_id = op.id
    LEFT JOIN api ON api.id = first_link.api_id
    LEFT JOIN session ON session.number = op.id >> 32";

/// The busiest process on the GPU comes first.
const PROCESSES: &str = r#"
    SELECT pid, MIN(first_call), MAX(last_call), MIN(start), MAX("end")
    FROM (
        SELECT COALESCE(CAST(pid AS INTEGER), 0) AS pid, MIN(id) AS first_call, MAX(id) AS last_call,
            MIN(NULLIF(start, 0)) AS start, MAX("end") AS "end", 0 AS operations
        FROM api GROUP BY 1
        UNION ALL
        SELECT pid, NULL, NULL, MIN(NULLIF(start, 0)), MAX("end"), COUNT(*)
        FROM temp.owner JOIN op ON op.id = op_id GROUP BY pid
    )
    GROUP BY pid ORDER BY SUM(operations) DESC, pid"#;

pub(super) struct Source<'db> {
    db: &'db Connection,
    /// A `WITH` clause that defines the [`RELATIONS`] and `argument_text`.
    relations: String,
    digest: Digest,
}

#[derive(Default)]
pub(super) struct SourceProcess {
    pub pid: i64,
    /// The least and the greatest id of its calls.
    pub calls: (i64, i64),
    pub start: Option<i64>,
    pub end: Option<i64>,
}

impl<'db> Source<'db> {
    pub fn open(db: &'db Connection) -> Result<Self> {
        // From schema 3 on, arguments have a table of their own.
        let texts = if columns(db, "rocpd_ustring")?.is_empty() { "rocpd_string" } else { "rocpd_ustring" };
        let all = || RELATIONS.into_iter().chain([("argument_text", texts, "id string")]);
        let definitions: Vec<String> = all().map(|relation| define(db, relation)).collect::<Result<_>>()?;
        let mut source =
            Self { db, relations: format!("WITH {}", definitions.join(",\n")), digest: Digest::EMPTY };
        let mut digest = Digest::EMPTY;
        for (name, ..) in all() {
            let mut statement = source.prepare(&format!("SELECT * FROM {name}"))?;
            let width = statement.column_count();
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                (0..width).try_for_each(|column| row.get_ref(column).map(|value| digest.add(value)))?;
            }
        }
        source.digest = digest;
        db.execute_batch("DROP TABLE IF EXISTS temp.owner; CREATE TEMP TABLE owner (op_id, api_id, pid)")?;
        source.prepare(OWNERS)?.execute([])?;
        db.execute_batch("CREATE INDEX temp.owner_pid ON owner (pid)")?;
        Ok(source)
    }

    /// Prepares a query over the [`RELATIONS`], `argument_text` and `temp.owner`.
    pub fn prepare(&self, sql: &str) -> Result<Statement<'db>> {
        self.db.prepare(&format!("{} {sql}", self.relations))
    }

    /// There is at least one, even in a file without rows.
    pub fn processes(&self) -> Result<Vec<SourceProcess>> {
        let process = |row: &Row<'_>| {
            Ok(SourceProcess {
                pid: integer(row, 0).unwrap_or_default(),
                calls: (integer(row, 1).unwrap_or_default(), integer(row, 2).unwrap_or_default()),
                start: integer(row, 3),
                end: integer(row, 4),
            })
        };
        let processes: Vec<_> = self.prepare(PROCESSES)?.query_map([], process)?.collect::<Result<_>>()?;
        Ok(if processes.is_empty() { vec![SourceProcess::default()] } else { processes })
    }

    /// A version 8 UUID made from the whole file's content and the process.
    pub fn guid(&self, process: &SourceProcess) -> Guid {
        let mut digest = self.digest;
        digest.add(ValueRef::Integer(process.pid));
        let (fixed, version, variant) = (0xf << 76 | 0b11 << 62, 0x8 << 76, 0b10 << 62);
        Guid::from_bits(digest.0 & !fixed | version | variant)
    }

    /// An agent index for the CPU that no GPU has.
    pub fn host_index(&self) -> Result<i64> {
        let sql = "SELECT CASE WHEN MIN(gpuId) <= 0 THEN MAX(gpuId) + 1 END FROM op";
        self.prepare(sql)?.query_row([], |row| Ok(integer(row, 0).unwrap_or_default()))
    }

    pub fn has_string(&self, text: &str) -> Result<bool> {
        self.prepare("SELECT 1 FROM string WHERE string = ?")?.exists([text])
    }
}

/// The columns of a plain table. A view or a virtual table has none, as reading it would run the file's code.
fn columns(db: &Connection, table: &str) -> Result<Vec<String>> {
    let sql = "SELECT 1 FROM main.sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = ?";
    let mut names = Vec::new();
    if db.prepare(sql)?.exists([table])? {
        db.pragma(Some("main"), "table_info", table, |row| row.get("name").map(|name| names.push(name)))?;
    }
    Ok(names)
}

fn define(db: &Connection, (name, table, wanted): (&str, &str, &str)) -> Result<String> {
    let stored = columns(db, table)?;
    let term = |column: &str| {
        let is_stored = stored.iter().any(|name| name.eq_ignore_ascii_case(column));
        format!("{}\"{column}\"", if is_stored { "" } else { "NULL AS " })
    };
    let list = wanted.split_whitespace().map(term).collect::<Vec<_>>().join(", ");
    let rows = if stored.is_empty() { "WHERE 0".to_owned() } else { format!("FROM main.{table}") };
    Ok(format!("{name} AS NOT MATERIALIZED (SELECT {list} {rows})"))
}

/// A cell as an integer. The tracer leaves an empty string where it has no value.
pub(super) fn integer(row: &Row<'_>, column: usize) -> Option<i64> {
    match row.get_ref(column).ok()? {
        ValueRef::Integer(number) => Some(number),
        ValueRef::Real(number) => Some(number as i64),
        _ => text(row, column)?.trim().parse().ok(),
    }
}

pub(super) fn text<'row>(row: &'row Row<'_>, column: usize) -> Option<Cow<'row, str>> {
    match row.get_ref(column).ok()? {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(number.to_string().into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    }
}

/// 128-bit FNV-1a. The standard library's hashers may change between releases, and guids must not.
#[derive(Clone, Copy)]
struct Digest(u128);

impl Digest {
    const EMPTY: Self = Self(0x6c62272e07bb014262b821756295c58d);
    const PRIME: u128 = 0x0000000001000000000000000000013b;

    fn add(&mut self, value: ValueRef<'_>) {
        match value {
            ValueRef::Null => self.add_bytes(&[]),
            ValueRef::Integer(number) => self.add_bytes(&number.to_le_bytes()),
            ValueRef::Real(number) => self.add_bytes(&number.to_le_bytes()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => self.add_bytes(bytes),
        }
    }

    fn add_bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes.iter().chain(&[0xff]) {
            self.0 = (self.0 ^ u128::from(byte)).wrapping_mul(Self::PRIME);
        }
    }
}
