//! Real PyTorch traces and CSV sets, against figures that were worked out elsewhere.

use std::io::Read;

use rocpd_tests::needs;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[test]
fn counts_and_durations_equal_the_sources() {
    let shared = ["bert", "rocm62", "sdk-backend", "cuda-event-sync", "sglang-decode"];
    let shared =
        shared.into_iter().filter_map(|name| needs::shared(&format!("traces/pytorch/{name}.json.gz")));
    for path in
        shared.chain([needs::repository().join("examples/pytorch-upload.json.gz").display().to_string()])
    {
        let mut text = String::new();
        flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap()).read_to_string(&mut text).unwrap();
        let source: Value = serde_json::from_str(&text).unwrap();
        let tables: [(&str, &[&str]); 5] = [
            ("kernels", &["kernel", "gpu_memset"]),
            ("memory_copies", &["gpu_memcpy"]),
            ("regions", &["cuda_runtime", "cuda_driver", "user_annotation", "overhead"]),
            ("operators", &["cpu_op"]),
            ("python_frames", &["python_function"]),
        ];
        let expected = tables.map(|(_, categories)| {
            let events = source["traceEvents"].as_array().unwrap().iter();
            let durations = events.filter(|event| categories.iter().any(|it| event["cat"] == *it));
            let durations: Vec<i64> =
                durations.map(|event| (event["dur"].as_f64().unwrap() * 1e3).round() as i64).collect();
            json!([durations.len(), durations.iter().sum::<i64>()])
        });
        let selects =
            tables.map(|(table, _)| format!("SELECT COUNT(*), COALESCE(SUM(duration), 0) FROM {table}"));
        assert_eq!(Sandbox::new().query(&[&path], &selects.join(" UNION ALL ")), json!(expected), "{path}");
    }
}

#[test]
fn busy_time_is_what_tracelens_published() {
    const BUSY: &str = r#"
        WITH work AS (SELECT start, "end" FROM kernels UNION ALL SELECT start, "end" FROM memory_copies),
        reach AS (SELECT *, MAX("end") OVER (ORDER BY start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered FROM work)
        SELECT SUM(MAX(0, "end" - MAX(start, COALESCE(covered, 0)))) FROM reach"#;
    for (name, published_ns) in [("vllm-decode", 10_717_700), ("sglang-decode", 9_772_900), ("bert", 390_750)]
    {
        let Some(path) = needs::shared(&format!("traces/pytorch/{name}.json.gz")) else { return };
        let busy_ns = Sandbox::new().query(&[&path], BUSY)[0][0].as_i64().unwrap();
        // The figures are rounded to five or six digits.
        assert!((busy_ns - published_ns).abs() <= 50, "{name}: {busy_ns}");
    }
}

#[test]
fn twelve_real_passes_give_one_row() {
    let Some(path) = needs::shared("traces/csv/matmul-counters") else { return };
    let rows =
        Sandbox::new().query(&[&path], "SELECT TCC_HIT_sum, FETCH_SIZE, duration FROM kernel_counters");
    assert_eq!(rows, json!([[9_188_551.0, 1552.5625, 341_440]]));
}
