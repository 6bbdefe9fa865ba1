"""The baseline: `baseline.py TRACE DIRECTORY` writes CSV files by the method of AMD's `rocpd convert -f csv`.

That is a sorted query of each stored view, read whole into pandas and written from there. It writes
only kernels, calls and copies, with the columns of AMD's files, and so does slightly less than AMD's tool.
"""

import csv
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas


def agent(side: str = "") -> str:
    return f"'Agent ' || {side}agent_log_index"


RESOURCES = ["lds_size", "scratch_size", "vgpr_count", "accum_vgpr_count", "sgpr_count"]
LAUNCH_SIZES = [f"{size}_{axis}" for size in ("workgroup", "grid") for axis in "xyz"]
PLACE = [agent(), "queue_id", "stream_id", "tid", "dispatch_id", "kernel_id"]
SHARED_COLUMNS = ["guid", "category", "name", "stack_id", "start", '"end"']
OWN_COLUMNS = {
    "kernels": [*PLACE, "duration", *RESOURCES, *LAUNCH_SIZES],
    "regions": ["pid", "tid"],
    "memory_copies": ["stream_id", agent("src_"), agent("dst_")],
}


def convert(trace: Path, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(f"{trace.resolve().as_uri()}?mode=ro", uri=True)) as db:
        for view, own in OWN_COLUMNS.items():
            sql = f'SELECT {", ".join(SHARED_COLUMNS + own)} FROM {view} ORDER BY guid, start, "end" DESC'
            frame = pandas.read_sql_query(sql, db)
            frame.to_csv(directory / f"{view}.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
