//! Views that add up other views. Rows with zero or reversed times do not count.

use super::{Body, View};
use crate::Kind::{self, Integer, Real, Text};

const SOUND: &str = r#"start > 0 AND "end" >= start"#;

const RANKING: &[(&str, Kind)] = &[
    ("name", Text),
    ("total_calls", Integer),
    ("total_duration", Real),
    ("average", Real),
    ("percentage", Real),
];

pub(super) fn views() -> Vec<View> {
    let busy_columns =
        &[("agent_id", Integer), ("type", Text), ("GpuTime", Integer), ("WallTime", Integer), ("Busy", Real)];
    vec![
        query(
            "top_kernels",
            "a kernel name, with its total time in microseconds",
            ranking(&[("kernels", "gpu")]),
            RANKING,
        ),
        query(
            "top",
            "a name, with its total time in microseconds and its share of GPU time or of host time",
            ranking(&[("kernels", "gpu"), ("memory_copies", "gpu"), ("regions", "host")]),
            RANKING,
        ),
        query(
            "busy",
            "an agent, with the time in which it ran a kernel or received a copy",
            busy(),
            busy_columns,
        ),
    ]
}

fn query(
    name: &'static str,
    description: &'static str,
    sql: String,
    columns: &'static [(&'static str, Kind)],
) -> View {
    View { name, description, body: Body::Query { sql, columns } }
}

/// Host calls overlap the GPU work that they start, so a percentage is of the row's own side.
fn ranking(views_and_sides: &[(&str, &str)]) -> String {
    let totals: Vec<String> = (views_and_sides.iter())
        .map(|(view, side)| {
            format!(
                "SELECT '{side}' AS side, name, COUNT(*) AS calls, SUM(duration) AS total
    FROM {view} WHERE {SOUND} GROUP BY name"
            )
        })
        .collect();
    format!(
        "SELECT
    name,
    calls AS total_calls,
    total / 1000.0 AS total_duration,
    (total / calls) / 1000.0 AS average,
    total * 100.0 / SUM(total) OVER (PARTITION BY side) AS percentage
FROM (
    {}
)
ORDER BY total DESC, name",
        totals.join("\n    UNION ALL\n    ")
    )
}

/// Overlapping work counts once: each interval adds only what lies past all that began before it.
/// A GPU is a node and an index, so ranks that share one share a row.
fn busy() -> String {
    format!(
        r#"WITH work AS (
    SELECT nid, agent_abs_index AS agent_id, agent_type AS type, start, "end"
    FROM kernels WHERE {SOUND}
    UNION ALL
    SELECT nid, dst_agent_abs_index, dst_agent_type, start, "end"
    FROM memory_copies WHERE {SOUND}
),
swept AS (
    SELECT *, MAX("end") OVER (
        PARTITION BY nid, agent_id ORDER BY start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS covered
    FROM work
),
per_agent AS (
    SELECT nid, agent_id, type, MIN(start) AS began, MAX("end") AS ended,
        SUM(MAX(0, "end" - MAX(start, COALESCE(covered, start)))) AS GpuTime
    FROM swept GROUP BY nid, agent_id
),
per_node AS (
    SELECT *, MAX(ended) OVER (PARTITION BY nid) - MIN(began) OVER (PARTITION BY nid) AS WallTime
    FROM per_agent
)
SELECT agent_id, type, GpuTime, WallTime, GpuTime * 1.0 / WallTime AS Busy
FROM per_node ORDER BY nid, agent_id"#
    )
}
