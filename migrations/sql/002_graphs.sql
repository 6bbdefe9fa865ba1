-- Schema 3.0.2: graph launches, and the graph node behind a dispatch or copy (0: none).

ALTER TABLE "rocpd_kernel_dispatch{{uuid}}" RENAME TO superseded;
CREATE TABLE "rocpd_kernel_dispatch{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    agent_id INTEGER NOT NULL REFERENCES "rocpd_info_agent{{uuid}}" (id),
    kernel_id INTEGER NOT NULL REFERENCES "rocpd_info_kernel_symbol{{uuid}}" (id),
    dispatch_id INTEGER NOT NULL,
    queue_id INTEGER NOT NULL REFERENCES "rocpd_info_queue{{uuid}}" (id),
    stream_id INTEGER NOT NULL REFERENCES "rocpd_info_stream{{uuid}}" (id),
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    private_segment_size INTEGER,
    group_segment_size INTEGER,
    workgroup_size_x INTEGER NOT NULL,
    workgroup_size_y INTEGER NOT NULL,
    workgroup_size_z INTEGER NOT NULL,
    grid_size_x INTEGER NOT NULL,
    grid_size_y INTEGER NOT NULL,
    grid_size_z INTEGER NOT NULL,
    graph_exec_id INTEGER NOT NULL DEFAULT 0,
    graph_node_id INTEGER NOT NULL DEFAULT 0,
    region_name_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);
INSERT INTO "rocpd_kernel_dispatch{{uuid}}" (
    id, guid, nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start,
    "end", private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y,
    workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id, extdata
) SELECT
    id, guid, nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start,
    "end", private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y,
    workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id, extdata
FROM superseded;
DROP TABLE superseded;

ALTER TABLE "rocpd_memory_copy{{uuid}}" RENAME TO superseded;
CREATE TABLE "rocpd_memory_copy{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    name_id INTEGER NOT NULL REFERENCES "rocpd_string{{uuid}}" (id),
    dst_agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    dst_address INTEGER,
    src_agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    src_address INTEGER,
    size INTEGER NOT NULL,
    queue_id INTEGER REFERENCES "rocpd_info_queue{{uuid}}" (id),
    stream_id INTEGER REFERENCES "rocpd_info_stream{{uuid}}" (id),
    graph_exec_id INTEGER NOT NULL DEFAULT 0,
    graph_node_id INTEGER NOT NULL DEFAULT 0,
    region_name_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);
INSERT INTO "rocpd_memory_copy{{uuid}}" (
    id, guid, nid, pid, tid, start, "end", name_id, dst_agent_id, dst_address, src_agent_id,
    src_address, size, queue_id, stream_id, region_name_id, event_id, extdata
) SELECT
    id, guid, nid, pid, tid, start, "end", name_id, dst_agent_id, dst_address, src_agent_id,
    src_address, size, queue_id, stream_id, region_name_id, event_id, extdata
FROM superseded;
DROP TABLE superseded;

CREATE TABLE "rocpd_graph_launch{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    queue_id INTEGER REFERENCES "rocpd_info_queue{{uuid}}" (id),
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    graph_exec_id INTEGER NOT NULL,
    kernel_dispatch_count INTEGER NOT NULL,
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);
