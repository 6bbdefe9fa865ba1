//! The targets for binary formats. Random bytes would never get past a header, so these damage a sound
//! file: each four bytes of their input are a place in it and a new value.

use std::error::Error;
use std::path::Path;
use std::sync::LazyLock;

use rocpd_analysis::{Scenario, TABLES};
use rocpd_convert::{CsvOptions, Destination, PerfettoOptions, Staging};
use rocpd_query::{Session, Trace};
use rocpd_tests::spool::{activity, definitions};

static SAMPLE: &[u8] = include_bytes!("../../examples/sample.db");

fn damaged(sound: &[u8], damage: &[u8], place: impl Fn(usize) -> usize) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for &[a, b, c, value] in damage.as_chunks().0 {
        bytes[place(u32::from_le_bytes([a, b, c, 0]) as usize)] = value;
    }
    bytes
}

/// Damages the sample trace, and reads it.
pub fn database(damage: &[u8]) -> bool {
    /// Most of a small trace is empty space and the text of its schema, which SQLite parses.
    static PLACES: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let is_schema = |page: &[u8]| {
            page.iter().filter(|byte| matches!(byte, b' '..=b'~' | b'\n')).count() * 10
                > page.iter().filter(|&&byte| byte != 0).count() * 9
        };
        let pages = SAMPLE.chunks(4096).enumerate().filter(|(_, page)| !is_schema(page));
        let places = pages.flat_map(|(number, _)| number * 4096..(number + 1) * 4096);
        // The head of a page decides much, so it is hit more often.
        places
            .flat_map(|at| {
                std::iter::repeat_n(at, if at % 4096 < 16 { 8 } else { usize::from(SAMPLE[at] != 0) })
            })
            .collect()
    });
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("damaged.db");
    std::fs::write(&path, damaged(SAMPLE, damage, |number| PLACES[number % PLACES.len()])).unwrap();
    read(&path, directory.path(), damage.len()).is_ok()
}

/// Damages the records of a spool, and collects them. What comes of it has to be a sound database.
pub fn spool(damage: &[u8]) -> bool {
    static SOUND: LazyLock<Vec<u8>> = LazyLock::new(|| [definitions(), activity(1), activity(2)].concat());
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("results.db");
    if rocpd_capture::collect_bytes(&damaged(&SOUND, damage, |number| number % SOUND.len()), &path).is_err() {
        return false;
    }
    let db = rusqlite::Connection::open(&path).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    assert!(!db.prepare("PRAGMA foreign_key_check").unwrap().exists([]).unwrap());
    read(&path, directory.path(), damage.len()).is_ok()
}

/// Does one of four things with a trace, by `choice`. All at once would make for few runs.
fn read(path: &Path, outputs: &Path, choice: usize) -> Result<(), Box<dyn Error>> {
    let trace = rocpd_analysis::with_tables(Trace::open([path])?);
    let (destination, staging) = (Destination::new(outputs, "out"), Staging::for_trace(&trace));
    match choice % 4 {
        0 => {
            trace.census()?;
            rocpd_convert::write_csv(&trace, &CsvOptions::default(), &destination, &staging)?;
            rocpd_analysis::summarize(&trace, &Default::default())?;
        }
        1 => _ = rocpd_convert::write_parquet(&trace, TABLES, &destination, &staging)?,
        2 => {
            let mut options = PerfettoOptions::default();
            (options.analysis, options.annotate_args) = (true, true);
            rocpd_convert::write_perfetto(&trace, &options, &destination, &staging)?;
        }
        _ => {
            rocpd_analysis::overviews(&trace)?;
            rocpd_analysis::ranks(&trace, None)?;
            rocpd_analysis::what_if(
                &trace,
                &Scenario { scale: vec!["*=0.5".parse()?], ..Scenario::default() },
            )?;
            let joined =
                "SELECT r.name, max(k.start) FROM kernels k JOIN regions r USING (guid, stack_id) GROUP BY 1";
            Session::new(&trace)?.execute(joined)?;
        }
    }
    Ok(())
}
