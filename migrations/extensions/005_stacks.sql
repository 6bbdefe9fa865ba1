-- The call stacks that `rocpd trace --stacks` records.

-- A frame. `parent_id` is its caller, so stacks share the rows of their common outer frames.
-- `line` is where the function called the next one. `offset` counts from the start of `module`.
CREATE TABLE "ext_stack_frame{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    parent_id INTEGER,
    function TEXT,
    file TEXT,
    line INTEGER,
    module TEXT,
    "offset" BIGINT,
    language TEXT NOT NULL
);

-- The stack of one call. `stack_id` is the call's correlation id, and `frame_id` its innermost frame.
CREATE TABLE "ext_call_stack{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    stack_id INTEGER NOT NULL,
    frame_id INTEGER NOT NULL
);
