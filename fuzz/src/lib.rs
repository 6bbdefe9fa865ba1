//! The fuzz targets. Each may be refused its input, and must not panic, hang or outgrow its memory.
//! Each returns whether the input was accepted.

use std::sync::LazyLock;

use rocpd_convert::{CsvOptions, Destination, Staging};
use rocpd_query::{Trace, Window};

const SAMPLE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sample.db");
static SAMPLE: &[u8] = include_bytes!("../../examples/sample.db");

/// Damages the sample trace, then exports, summarises and analyses it.
///
/// Random bytes would never get past the header, so each four of them are a place and a new value.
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
    let mut bytes = SAMPLE.to_vec();
    for &[a, b, c, value] in damage.as_chunks().0 {
        bytes[PLACES[u32::from_le_bytes([a, b, c, 0]) as usize % PLACES.len()]] = value;
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("damaged.db");
    std::fs::write(&path, bytes).unwrap();
    let read = || -> Result<(), Box<dyn std::error::Error>> {
        let trace = rocpd_analysis::with_tables(Trace::open([&path])?);
        let (destination, staging) = (Destination::new(directory.path(), "out"), Staging::for_trace(&trace));
        trace.census()?;
        rocpd_convert::write_csv(&trace, &CsvOptions::default(), &destination, &staging)?;
        rocpd_convert::write_parquet(&trace, rocpd_analysis::TABLES, &destination, &staging)?;
        rocpd_analysis::summarize(&trace, &Default::default())?;
        Ok(())
    };
    read().is_ok()
}

/// Collects a spool into a database.
pub fn spool(bytes: &[u8]) -> bool {
    let directory = tempfile::tempdir().unwrap();
    rocpd_capture::collect_bytes(bytes, &directory.path().join("results.db")).is_ok()
}

/// Parses an `index.yaml`. The files that it lists are not looked for.
pub fn index(text: &[u8]) -> bool {
    rocpd_query::parse_package_index(&String::from_utf8_lossy(text)).is_ok()
}

/// Applies a window, given as `START,END`, to the sample trace.
pub fn window(text: &[u8]) -> bool {
    static TRACE: LazyLock<Trace> = LazyLock::new(|| Trace::open([SAMPLE_PATH]).unwrap());
    let text = String::from_utf8_lossy(text);
    let mut bounds = text.split(',').map(|bound| bound.parse().ok());
    let (start, end) = (bounds.next().flatten(), bounds.next().flatten());
    let window = Window { start, end, overlapping: text.len().is_multiple_of(2) };
    TRACE.within(&window).and_then(|trace| trace.scan("kernels").count()).is_ok()
}

/// Parses the rule of a what-if, and tries it on a kernel's name.
pub fn scale_rule(text: &[u8]) -> bool {
    let rule = String::from_utf8_lossy(text).parse::<rocpd_analysis::ScaleRule>();
    rule.map(|rule| rule.matches("void blas::gemm<float>(float const**, int [4])")).is_ok()
}

/// Expands the placeholders in an output name.
pub fn placeholders(text: &[u8]) -> bool {
    !rocpd_capture::expand_placeholders(&String::from_utf8_lossy(text)).is_empty()
}
