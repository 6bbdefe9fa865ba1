-- Schema 3.0.5: a streamed value's hardware location moves from the value to its counter.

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
    xcc INTEGER,
    shader_engine INTEGER,
    shader_array INTEGER,
    wgp INTEGER,
    instance INTEGER,
    extdata JSONB NOT NULL DEFAULT '{}'
);
INSERT INTO "rocpd_info_pmc{{uuid}}" (
    id, guid, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol,
    description, long_description, component, units, value_type, block, expression, is_constant,
    is_derived, spm_support, extdata
) SELECT
    id, guid, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol,
    description, long_description, component, units, value_type, block, expression, is_constant,
    is_derived, spm_support, extdata
FROM superseded;
DROP TABLE superseded;

-- Each location at which a counter has values becomes a counter row of its own, under the
-- smallest positive ids that are free. Existing ids are hashes, so the largest plus one may overflow.
CREATE TEMP TABLE located AS
SELECT ROW_NUMBER() OVER (ORDER BY pmc_id, xcc, shader_engine, instance) AS ordinal, *
FROM (
    SELECT DISTINCT pmc_id, xcc, shader_engine, instance
    FROM "rocpd_pmc_event{{uuid}}"
    WHERE COALESCE(xcc, shader_engine, instance) IS NOT NULL
        AND pmc_id IN (SELECT id FROM "rocpd_info_pmc{{uuid}}")
);

CREATE TEMP TABLE relocated AS
WITH RECURSIVE candidate (id) AS (
    SELECT 1
    UNION ALL
    SELECT id + 1 FROM candidate
    LIMIT (SELECT COUNT(*) FROM located) + (SELECT COUNT(*) FROM "rocpd_info_pmc{{uuid}}")
),
free AS (
    SELECT id AS new_id, ROW_NUMBER() OVER (ORDER BY id) AS ordinal
    FROM candidate
    WHERE id NOT IN (SELECT id FROM "rocpd_info_pmc{{uuid}}")
)
SELECT * FROM located JOIN free USING (ordinal);

CREATE INDEX temp.relocated_key ON relocated (pmc_id, xcc, shader_engine, instance);

INSERT INTO "rocpd_info_pmc{{uuid}}" (
    id, guid, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol,
    description, long_description, component, units, value_type, block, expression, is_constant,
    is_derived, spm_support, extdata, xcc, shader_engine, instance
) SELECT
    new_id, guid, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol,
    description, long_description, component, units, value_type, block, expression, is_constant,
    is_derived, spm_support, extdata, relocated.xcc, relocated.shader_engine, relocated.instance
FROM relocated JOIN "rocpd_info_pmc{{uuid}}" AS counter ON counter.id = relocated.pmc_id;

UPDATE "rocpd_pmc_event{{uuid}}" AS reading
SET pmc_id = new_id
FROM relocated
WHERE relocated.pmc_id = reading.pmc_id
    AND relocated.xcc IS reading.xcc
    AND relocated.shader_engine IS reading.shader_engine
    AND relocated.instance IS reading.instance;

DROP TABLE temp.located;
DROP TABLE temp.relocated;

ALTER TABLE "rocpd_pmc_event{{uuid}}" RENAME TO superseded;
CREATE TABLE "rocpd_pmc_event{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    event_id INTEGER REFERENCES "rocpd_event{{uuid}}" (id),
    sample_id INTEGER REFERENCES "rocpd_sample{{uuid}}" (id),
    pmc_id INTEGER NOT NULL REFERENCES "rocpd_info_pmc{{uuid}}" (id),
    value REAL,
    extdata JSONB NOT NULL DEFAULT '{}'
);
INSERT INTO "rocpd_pmc_event{{uuid}}" (
    id, guid, event_id, sample_id, pmc_id, value, extdata
) SELECT
    id, guid, event_id, sample_id, pmc_id, value, extdata
FROM superseded;
DROP TABLE superseded;
