"""SQL in rocpd, and in the sqlite3 shell on the views that the file stores."""

from functools import partial

from harness import ROOT, Benchmark
from measure import heading, once, row, times

SHELL_PATIENCE = 15


def run(bench: Benchmark) -> None:
    trace = bench.traces.standard()
    heading("Queries", "Query", "`rocpd query`", "`sqlite3`")
    for entry in (ROOT / "benches/queries.sql").read_text().split("-- ")[1:]:
        title, sql = entry.split("\n", 1)
        ours = partial(
            once, [bench.rocpd, "query", "-i", trace, "--format", "csv", "-o", "-", "--query", sql]
        )
        shell = partial(once, ["timeout", str(SHELL_PATIENCE), "sqlite3", "-readonly", "-csv", trace, sql])
        # It joins two views by comparing every pair of rows.
        try:
            row(title, *times(bench.in_turns(ours, shell)))
        except TimeoutError:
            row(title, *times(bench.in_turns(ours)), f"stopped after {SHELL_PATIENCE} s")
