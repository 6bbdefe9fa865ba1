//! ROCTx marks and ranges.

use serde_json::json;

use super::bed::bed;

#[test]
fn ranges_have_true_spans_and_marks_rename_nothing() {
    let (db, _) = bed!().trace("", "hip_work markers");
    let ranges =
        "SELECT r.name, json_extract(r.extdata, '$.message') = r.name, parent.name, r.duration >= 150000000,
                         json_extract(r.extdata, '$.unclosed')
                  FROM regions r LEFT JOIN regions parent ON parent.stack_id = r.parent_stack_id
                  WHERE r.category = 'MARKER_CORE_RANGE_API' AND r.name <> 'unclosed' ORDER BY r.start";
    let expected = json!([
        ["outer", 1, null, 1, null],
        ["across \"threads\"", 1, "outer", 1, null],
        ["inner", 1, "outer", 1, null]
    ]);
    assert_eq!(db.rows(ranges), expected);
    let unclosed = "SELECT json_extract(r.extdata, '$.unclosed'), r.end = p.fini FROM regions r, processes p WHERE name = 'unclosed'";
    assert_eq!(db.rows(unclosed), json!([[1, 1]]));
    assert_eq!(
        db.list("SELECT json_extract(extdata, '$.message') FROM samples ORDER BY timestamp"),
        json!(["before HIP", "mark"])
    );
    assert_eq!(
        db.rows("SELECT name, region FROM kernels ORDER BY id"),
        json!([["produce", "outer"], ["consume", "inner"]])
    );
}

#[test]
fn markers_through_a_library_handle_count_once() {
    let bed = bed!();
    for (flags, marks) in [("", 1), ("--no-preload", 0)] {
        let (db, _) = bed.trace(flags, "hip_work markers_by_handle");
        assert_eq!(
            db.list("SELECT extdata FROM regions WHERE category LIKE 'MARKER%'"),
            json!([r#"{"message":"by handle"}"#])
        );
        assert_eq!(
            (db.count("samples"), db.value("SELECT region FROM kernels")),
            (marks, json!("by handle"))
        );
    }
}
