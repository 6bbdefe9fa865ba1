-- One rank's request for a collective, a send or a receive, from an RCCL call or from a framework.
-- `stack_id` is that of the kernel that ran it; calls that were grouped into one kernel share it.
-- `communicator` is equal on all of a group's ranks, and `group_rank`, `root` and `peer` count
-- within the group. `members` lists the group's ranks in the job, as a JSON array.
CREATE TABLE "ext_collective{{uuid}}" (
    id INTEGER NOT NULL PRIMARY KEY,
    guid TEXT NOT NULL DEFAULT '{{guid}}',
    stack_id INTEGER,
    operation TEXT NOT NULL,
    element_count BIGINT,
    element_type TEXT,
    bytes BIGINT,
    root INTEGER,
    peer INTEGER,
    communicator TEXT,
    group_rank INTEGER,
    group_size INTEGER,
    members TEXT
);
