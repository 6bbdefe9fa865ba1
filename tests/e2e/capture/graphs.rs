//! Launches of HIP graphs.

use serde_json::{Value, json};

use super::bed::{DB, Db, bed};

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

fn destroy_graphs_and_streams(rounds: u64) {
    let bed = bed!();
    for (scenario, kernels) in
        [("destroyed_graphs {} 0", 4), ("destroyed_graphs {} 1", 4), ("destroyed_streams {}", 1)]
    {
        let (db, _) = bed.trace("", &format!("hip_graphs {}", scenario.replace("{}", &rounds.to_string())));
        assert_eq!(db.count("kernels WHERE graph_exec_id > 0"), kernels * rounds, "{scenario}");
    }
}

#[test]
fn a_graph_or_its_stream_may_be_destroyed_after_a_launch() {
    destroy_graphs_and_streams(100);
}

#[test]
#[ignore = "a long test"]
fn graphs_and_streams_may_be_destroyed_in_twenty_runs_in_a_row() {
    (0..20).for_each(|_| destroy_graphs_and_streams(100));
}

/// The edges between kernels, each end given by its `column`.
fn edges(db: &Db, column: &str) -> Value {
    db.rows(&format!(
        "WITH nodes AS (SELECT DISTINCT graph_node_id AS node, {column} AS label FROM kernels WHERE graph_exec_id = 1)
         SELECT a.label, b.label FROM ext_graph_edge JOIN nodes a ON a.node = from_node_id JOIN nodes b ON b.node = to_node_id
         WHERE graph_exec_id = 1 ORDER BY 2, 1"
    ))
}

#[test]
fn a_captured_graphs_edges_are_stored_once() {
    let (db, _) = bed!().trace("", "hip_work fork_join_graph 3");
    let stored = db.rows("SELECT graph_exec_id, from_node_id, to_node_id FROM ext_graph_edge ORDER BY id");
    assert_eq!(stored, json!([[1, 0, 1], [1, 0, 2], [1, 1, 3], [1, 2, 3]]));
}

#[test]
fn a_random_graphs_edges_are_those_that_the_program_added() {
    let bed = bed!();
    for seed in 1..=4 {
        let (db, run) = bed.trace("--kernel-trace", &format!("hip_graphs random_graph {seed}"));
        let added: Vec<Vec<u64>> = run
            .stdout
            .lines()
            .map(|line| line.split(' ').map(|end| end.parse().unwrap()).collect())
            .collect();
        assert_eq!(edges(&db, "grid_x"), json!(added), "seed {seed}");
    }
}

#[test]
fn nodes_that_are_alike_are_told_apart_by_what_follows_them() {
    let (db, _) = bed!().trace("", "hip_graphs twin_nodes");
    let apart = "ext_graph_edge JOIN kernels a ON a.graph_node_id = from_node_id JOIN kernels b ON b.graph_node_id = to_node_id
                 AND b.stack_id = a.stack_id WHERE a.name = 'consume' AND a.queue_id <> b.queue_id";
    assert_eq!((db.count("ext_graph_edge"), db.count(apart)), (4, 0));
}

#[test]
fn edges_lead_through_copies_fills_empty_nodes_and_child_graphs() {
    let (db, _) = bed!().trace("", "hip_graphs mixed_nodes");
    let reaches = "WITH RECURSIVE path(a, b) AS (SELECT from_node_id, to_node_id FROM ext_graph_edge
                     UNION SELECT a, to_node_id FROM path JOIN ext_graph_edge ON from_node_id = b),
                   nodes AS (SELECT graph_node_id AS node, IIF(name LIKE '%fill%', 'fill', IIF(name LIKE '%copy%', 'copy', name)) AS name
                     FROM (SELECT graph_exec_id, graph_node_id, name FROM kernels
                           UNION SELECT graph_exec_id, graph_node_id, name FROM memory_copies) WHERE graph_exec_id = 1)
                   SELECT x.name, COUNT(DISTINCT y.name) FROM path JOIN nodes x ON x.node = a JOIN nodes y ON y.node = b
                   WHERE x.name <> y.name GROUP BY 1";
    assert_eq!(db.rows(reaches), json!([["consume", 1], ["copy", 3], ["fill", 3], ["produce", 2]]));
}
