//! The fuzz targets. Each may be refused its input, and must not panic, hang or outgrow its memory.
//! Each returns whether the input was accepted.

mod damage;
mod imports;
mod jobs;

use std::sync::LazyLock;

use rocpd_query::{Trace, Window};

pub use damage::{database, spool};
pub use imports::{csv, pytorch};

const SAMPLE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sample.db");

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
