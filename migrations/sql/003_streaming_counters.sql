-- Schema 3.0.3: streamed (SPM) counter values, each with its sample and its hardware location.

ALTER TABLE "rocpd_info_pmc{{uuid}}" RENAME TO superseded;
CREATE TABLE "rocpd_info_pmc{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    agent_id INTEGER REFERENCES "rocpd_info_agent{{uuid}}" (id),
    target_arch TEXT CHECK (target_arch IN ('CPU', 'GPU', 'NIC')),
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
    spm_support INTEGER,
    extdata JSONB NOT NULL DEFAULT '{}'
);
INSERT INTO "rocpd_info_pmc{{uuid}}" (
    id, guid, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol,
    description, long_description, component, units, value_type, block, expression, is_constant,
    is_derived, extdata
) SELECT
    id, guid, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol,
    description, long_description, component, units, value_type, block, expression, is_constant,
    is_derived, extdata
FROM superseded;
DROP TABLE superseded;

ALTER TABLE "rocpd_pmc_event{{uuid}}" RENAME TO superseded;
CREATE TABLE "rocpd_pmc_event{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    sample_id INTEGER REFERENCES "rocpd_sample{{uuid}}" (id),
    pmc_id INTEGER NOT NULL REFERENCES "rocpd_info_pmc{{uuid}}" (id),
    value REAL,
    xcc INTEGER,
    shader_engine INTEGER,
    instance INTEGER,
    extdata JSONB NOT NULL DEFAULT '{}'
);
INSERT INTO "rocpd_pmc_event{{uuid}}" (
    id, guid, event_id, pmc_id, value, extdata
) SELECT
    id, guid, event_id, pmc_id, value, extdata
FROM superseded;
DROP TABLE superseded;
