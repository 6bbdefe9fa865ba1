-- Schema 3. A column named nid, pid, tid or *_id holds the id of a row in another table; only
-- info_process.pid and info_thread.tid hold the values that the operating system gave.

CREATE TABLE "rocpd_metadata{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    tag TEXT NOT NULL,
    value TEXT NOT NULL
);

CREATE TABLE "rocpd_string{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    string TEXT NOT NULL UNIQUE
);

CREATE TABLE "rocpd_info_node{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    hash BIGINT NOT NULL,
    machine_id TEXT NOT NULL,
    system_name TEXT,
    hostname TEXT,
    "release" TEXT,
    version TEXT,
    hardware_name TEXT,
    domain_name TEXT
);

CREATE TABLE "rocpd_info_process{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    ppid INTEGER,
    pid INTEGER NOT NULL,
    init BIGINT,
    fini BIGINT,
    start BIGINT,
    "end" BIGINT,
    command TEXT,
    environment JSONB NOT NULL DEFAULT '{}',
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_thread{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    ppid INTEGER,
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER NOT NULL,
    name TEXT,
    start BIGINT,
    "end" BIGINT,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_agent{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    type TEXT CHECK (type IN ('CPU', 'GPU')),
    absolute_index INTEGER,
    logical_index INTEGER,
    type_index INTEGER,
    uuid INTEGER,
    name TEXT,
    model_name TEXT,
    vendor_name TEXT,
    product_name TEXT,
    user_name TEXT,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_queue{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    name TEXT,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_stream{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    name TEXT,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_pmc{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    target_arch TEXT CHECK (target_arch IN ('CPU', 'GPU')),
    event_code INTEGER,
    instance_id INTEGER,
    name TEXT NOT NULL,
    symbol TEXT NOT NULL,
    description TEXT,
    long_description TEXT,
    component TEXT,
    units TEXT,
    value_type TEXT CHECK (value_type IN ('ABS', 'ACCUM', 'RELATIVE')),
    block TEXT,
    expression TEXT,
    is_constant INTEGER,
    is_derived INTEGER,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_code_object{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    uri TEXT,
    load_base BIGINT,
    load_size BIGINT,
    load_delta BIGINT,
    storage_type TEXT CHECK (storage_type IN ('FILE', 'MEMORY')),
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_info_kernel_symbol{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    code_object_id INTEGER NOT NULL REFERENCES "rocpd_info_code_object{{uuid}}" (id),
    kernel_name TEXT,
    display_name TEXT,
    kernel_object INTEGER,
    kernarg_segment_size INTEGER,
    kernarg_segment_alignment INTEGER,
    group_segment_size INTEGER,
    private_segment_size INTEGER,
    sgpr_count INTEGER,
    arch_vgpr_count INTEGER,
    accum_vgpr_count INTEGER,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_track{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    name_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_event{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    category_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    stack_id INTEGER,
    parent_stack_id INTEGER,
    correlation_id INTEGER,
    call_stack JSONB NOT NULL DEFAULT '{}',
    line_info JSONB NOT NULL DEFAULT '{}',
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_arg{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    event_id INTEGER NOT NULL REFERENCES "rocpd_event{{uuid}}" (id),
    position INTEGER NOT NULL,
    type TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_pmc_event{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    pmc_id INTEGER NOT NULL REFERENCES "rocpd_info_pmc{{uuid}}" (id),
    value REAL,
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_region{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER NOT NULL REFERENCES "rocpd_info_thread{{uuid}}" (id),
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    name_id INTEGER NOT NULL REFERENCES "rocpd_string{{uuid}}" (id),
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_sample{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    track_id INTEGER NOT NULL REFERENCES "rocpd_track{{uuid}}" (id),
    timestamp BIGINT NOT NULL,
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);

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
    region_name_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);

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
    region_name_id INTEGER REFERENCES "rocpd_string{{uuid}}" (id),
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);

CREATE TABLE "rocpd_memory_allocate{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    tid INTEGER REFERENCES "rocpd_info_thread{{uuid}}" (id),
    agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    type TEXT CHECK (type IN ('ALLOC', 'FREE', 'REALLOC', 'RECLAIM')),
    level TEXT CHECK (level IN ('REAL', 'VIRTUAL', 'SCRATCH')),
    start BIGINT NOT NULL,
    "end" BIGINT NOT NULL,
    address INTEGER,
    size INTEGER NOT NULL,
    queue_id INTEGER REFERENCES "rocpd_info_queue{{uuid}}" (id),
    stream_id INTEGER REFERENCES "rocpd_info_stream{{uuid}}" (id),
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    extdata JSONB NOT NULL DEFAULT '{}'
);
