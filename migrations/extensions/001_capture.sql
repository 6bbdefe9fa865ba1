-- What the capture agent records beyond AMD's schema. AMD's tools ignore these tables.

-- A barrier packet. `enqueue` is the host time at which it was submitted; `start` and `end` are GPU
-- times. `previous_dispatch_id` places it in its queue: the last dispatch submitted before it.
CREATE TABLE "ext_barrier{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    agent_id INTEGER NOT NULL REFERENCES "rocpd_info_agent{{uuid}}" (id),
    queue_id INTEGER NOT NULL REFERENCES "rocpd_info_queue{{uuid}}" (id),
    stream_id INTEGER REFERENCES "rocpd_info_stream{{uuid}}" (id),
    packet_index INTEGER NOT NULL,
    previous_dispatch_id INTEGER,
    stack_id INTEGER,
    graph_exec_id INTEGER NOT NULL DEFAULT 0,
    role TEXT NOT NULL CHECK (role IN ('RECORD', 'WAIT', 'OTHER')),
    enqueue BIGINT NOT NULL,
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL
);

-- A signal that a barrier waited for. `producer_id` is the id of the row whose packet or copy
-- completes it, in the table that `producer_kind` names; it is NULL for UNKNOWN.
CREATE TABLE "ext_barrier_dependency{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    barrier_id INTEGER NOT NULL,
    producer_kind TEXT NOT NULL CHECK (producer_kind IN ('DISPATCH', 'BARRIER', 'COPY', 'UNKNOWN')),
    producer_id INTEGER
);

-- A stretch in which the agent held up a thread of the program.
CREATE TABLE "ext_stall{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    queue_id INTEGER REFERENCES "rocpd_info_queue{{uuid}}" (id),
    reason TEXT NOT NULL,
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL
);
