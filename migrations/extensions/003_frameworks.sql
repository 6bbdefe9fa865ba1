-- What a framework's own profiler records beside calls and GPU work.

-- An operator, such as `aten::mm`. `parent_id` is the operator that encloses it on its thread.
-- A backward operator has the `sequence_number` of its forward one, and a `forward_thread` above 0.
CREATE TABLE "ext_operator{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER NOT NULL REFERENCES "rocpd_info_thread{{uuid}}" (id),
    parent_id INTEGER,
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    name_id INTEGER NOT NULL REFERENCES "rocpd_string{{uuid}}" (id),
    input_shapes TEXT,
    input_types TEXT,
    sequence_number INTEGER,
    forward_thread INTEGER,
    external_id INTEGER
);

-- One call of a Python function. `parent_id` is the frame that called it.
CREATE TABLE "ext_python_frame{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER NOT NULL REFERENCES "rocpd_info_thread{{uuid}}" (id),
    parent_id INTEGER,
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    name_id INTEGER NOT NULL REFERENCES "rocpd_string{{uuid}}" (id),
    file_name_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    line INTEGER
);

-- A block that the framework's allocator handed out (`bytes` above 0) or took back (below 0).
CREATE TABLE "ext_allocator_event{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER NOT NULL REFERENCES "rocpd_info_thread{{uuid}}" (id),
    timestamp BIGINT NOT NULL,
    device_type TEXT NOT NULL,
    device INTEGER,
    address INTEGER,
    bytes BIGINT NOT NULL,
    total_allocated BIGINT,
    total_reserved BIGINT
);
