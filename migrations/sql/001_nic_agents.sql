-- Schema 3.0.1: an agent, and the target of a counter, may be a network card.

ALTER TABLE "rocpd_info_agent{{uuid}}" RENAME TO superseded;
CREATE TABLE "rocpd_info_agent{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    nid INTEGER NOT NULL REFERENCES "rocpd_info_node{{uuid}}" (id),
    pid INTEGER NOT NULL REFERENCES "rocpd_info_process{{uuid}}" (id),
    type TEXT CHECK (type IN ('CPU', 'GPU', 'NIC')),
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
INSERT INTO "rocpd_info_agent{{uuid}}" (
    id, guid, nid, pid, type, absolute_index, logical_index, type_index, uuid, name, model_name,
    vendor_name, product_name, user_name, extdata
) SELECT
    id, guid, nid, pid, type, absolute_index, logical_index, type_index, uuid, name, model_name,
    vendor_name, product_name, user_name, extdata
FROM superseded;
DROP TABLE superseded;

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
