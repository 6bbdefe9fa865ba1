-- A dependency between two nodes of an executable graph, as the program built it. A node that runs
-- something has the `graph_node_id` of its kernel or copy. Any other, such as an empty or an event
-- node, has an id that no kernel or copy of that graph has.
CREATE TABLE "ext_graph_edge{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    graph_exec_id INTEGER NOT NULL,
    from_node_id INTEGER NOT NULL,
    to_node_id INTEGER NOT NULL
);

-- A packet, copy or call that had not ended at `observed`, when the agent last looked. `since` is
-- when it was submitted or, at the head of a queue, when it got there. `waits_for` is a JSON array of
-- the ids that have to end first; one that has no row here has ended.
CREATE TABLE "ext_pending{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    kind TEXT NOT NULL CHECK (kind IN ('kernel', 'copy', 'barrier', 'call')),
    name TEXT NOT NULL,
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    queue_id INTEGER REFERENCES "rocpd_info_queue{{uuid}}" (id),
    stream_id INTEGER REFERENCES "rocpd_info_stream{{uuid}}" (id),
    stack_id INTEGER,
    since BIGINT NOT NULL,
    observed BIGINT NOT NULL,
    waits_for TEXT NOT NULL DEFAULT '[]'
);
