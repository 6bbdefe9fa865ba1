-- Schema 3.0.4: the barriers behind hipEventRecord and hipStreamWaitEvent.

CREATE TABLE "rocpd_hip_event{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    name_id INTEGER NOT NULL REFERENCES "rocpd_string{{uuid}}" (id),
    agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    queue_id INTEGER REFERENCES "rocpd_info_queue{{uuid}}" (id),
    stream_id INTEGER REFERENCES "rocpd_info_stream{{uuid}}" (id),
    hip_event_handle INTEGER NOT NULL,
    source_queue_id INTEGER,
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);
