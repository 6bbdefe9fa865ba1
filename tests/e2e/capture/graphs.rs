//! Launches of HIP graphs.

use serde_json::json;

use super::bed::{DB, bed};

#[test]
fn each_node_keeps_its_id_across_launches() {
    let (db, _) = bed!().trace("", "hip_work fork_join_graph 4");
    let nodes = "SELECT graph_exec_id, graph_node_id, name, COUNT(*), MIN(duration) > 900000 FROM kernels GROUP BY 1, 2, 3";
    let expected = [(0, "spin"), (1, "spin_left"), (2, "spin_right"), (3, "spin")];
    assert_eq!(db.rows(nodes), json!(expected.map(|(node, name)| json!([1, node, name, 4, 1]))));
    let launches = "SELECT r.name, graph_exec_id, kernel_dispatch_count, COUNT(*) FROM graph_launches
                    JOIN regions r USING (stack_id) GROUP BY 1, 2, 3";
    assert_eq!(db.rows(launches), json!([["hipGraphLaunch", 1, 4, 4]]));
    assert_eq!(db.count("hip_events"), 0, "a captured record or wait submits nothing");
}

#[test]
fn the_fork_and_the_join_are_observed_dependencies() {
    let bed = bed!();
    bed.trace("", "hip_work fork_join_graph 1");
    let sql = "SELECT DISTINCT kind, evidence, producer_name, consumer_name FROM dependencies
               WHERE kind <> 'host_sync' AND consumer_name IS NOT NULL ORDER BY producer_name";
    let expected =
        json!([["barrier", "observed", "spin", "spin_right"], ["barrier", "observed", "spin_right", "spin"]]);
    assert_eq!(bed.sandbox.query(&[DB], sql), expected);
}

#[test]
fn every_packet_of_a_long_batch_is_named_and_timed() {
    let bed = bed!().with("DEBUG_HIP_GRAPH_BATCH_SIZE", "1024").with("ROC_AQL_QUEUE_SIZE", "4096");
    let (db, _) = bed.trace("--kernel-trace", "hip_work long_graph 1500 4");
    let nodes = "SELECT name, graph_node_id % 2, COUNT(*), COUNT(DISTINCT start), COUNT(DISTINCT graph_node_id) FROM kernels GROUP BY 1, 2";
    assert_eq!(db.rows(nodes), json!([["consume", 1, 3000, 3000, 750], ["produce", 0, 3000, 3000, 750]]));
}
