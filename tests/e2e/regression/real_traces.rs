//! The gate on real traces, none of which has steps: as they are, and with their clock slowed down.

use rocpd_tests::needs;
use rusqlite::Connection;

use super::program::{assert_near, failures, gate, measure};
use crate::sandbox::Sandbox;

/// Copies `trace` to `slow.db`, in which everything takes a fifth longer.
fn slow_down(sandbox: &Sandbox, trace: &str) {
    sandbox.write("slow.db", std::fs::read(trace).unwrap());
    let db = Connection::open(sandbox.path("slow.db")).unwrap();
    let timed = "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND c.name = 'end'";
    let tables: Vec<String> =
        db.prepare(timed).unwrap().query_map([], |row| row.get(0)).unwrap().flatten().collect();
    for table in tables {
        db.execute_batch(&format!(
            r#"UPDATE "{table}" SET start = start + start / 5, "end" = "end" + "end" / 5"#
        ))
        .unwrap();
    }
}

#[test]
fn a_trace_passes_against_itself_and_fails_when_slowed_down() {
    for name in ["wave2d-streams.db", "systems-no-uuid.db", "api-only.db", "legacy-graphs.rpd"] {
        let Some(trace) = needs::shared(&format!("traces/{name}")) else { return };
        let sandbox = Sandbox::new();
        slow_down(&sandbox, &trace);
        assert_eq!(gate(&sandbox, &["diff", "--base", &trace, "--new", &trace])["outcome"], "pass", "{name}");
        let slower = gate(&sandbox, &["diff", "--base", &trace, "--new", "slow.db"]);
        assert!(failures(&slower).contains(&"steady"), "{name}: {slower:#}");
        assert_near(&measure(&slower, "steady")["change"], 0.2, 0.001);
    }
}

#[test]
fn a_handful_of_kernels_gives_no_verdict() {
    for name in ["kernels-only.db", "event-sample.db"] {
        let Some(trace) = needs::shared(&format!("traces/{name}")) else { return };
        let sandbox = Sandbox::new();
        slow_down(&sandbox, &trace);
        assert_eq!(
            gate(&sandbox, &["diff", "--base", &trace, "--new", "slow.db"])["outcome"],
            "too_few_samples"
        );
    }
}
