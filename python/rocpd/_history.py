"""The history of runs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from . import _arrow, _native
from ._diff import Judgement, checked_threshold
from ._errors import notify
from ._trace import Trace, open
from ._types import AnyPath, Paths

if TYPE_CHECKING:
    import pyarrow as pa


class Check(Judgement):
    """What `History.check` found."""


class History:
    """A folder of runs, as `rocpd history` keeps it: by default `$ROCPD_HISTORY`, else `./rocpd-history`."""

    def __init__(self, directory: AnyPath | None = None) -> None:
        default = os.environ.get("ROCPD_HISTORY") or "rocpd-history"
        self._directory = default if directory is None else os.fspath(directory)

    def add(
        self,
        trace: Trace | Paths,
        *,
        commit: str | None = None,
        branch: str | None = None,
        labels: Mapping[str, str] | None = None,
        time: datetime | None = None,
        step: str | None = None,
        warmup: int | None = None,
    ) -> str:
        """Measures a run, keeps its metrics and returns its id. `time` is its place in the order of runs."""
        opened = trace if isinstance(trace, Trace) else open(trace)
        request = {
            "commit": commit,
            "branch": branch,
            "labels": dict(labels or {}),
            "time_us": None if time is None else round(time.timestamp() * 1e6),
            "step": step,
            "warmup": warmup,
        }
        run_id, notes = _native.history_add(self._directory, opened._handle, request)
        notify(notes)
        return run_id

    def runs(self, *, branch: str | None = None, labels: Mapping[str, str] | None = None) -> pa.Table:
        """A row for each run, oldest first, as `rocpd history list` gives them."""
        return _arrow.table(_native.history_runs(self._directory, branch, dict(labels or {})))

    def metrics(self, *, branch: str | None = None, labels: Mapping[str, str] | None = None) -> pa.Table:
        """A row for each metric of each run, with the columns of the files; `time` is there as `time_us`."""
        return _arrow.table(_native.history_metrics(self._directory, branch, dict(labels or {})))

    def check(
        self,
        run: str | None = None,
        *,
        against: str | None = None,
        since: str | None = None,
        branch: str | None = None,
        labels: Mapping[str, str] | None = None,
        threshold: float | None = None,
        budgets: AnyPath | None = None,
        window: int = 20,
        depth: int = 200,
    ) -> Check:
        """Gates the run with this id or commit, or else the newest, as `rocpd history check` does."""
        request = {
            "run": run,
            "against": against,
            "since": since,
            "branch": branch,
            "labels": dict(labels or {}),
            "window": window,
            "depth": depth,
            "budgets": None if budgets is None else os.fspath(budgets),
            "threshold": checked_threshold(threshold),
        }
        return Check(_native.history_check(self._directory, request))

    def __repr__(self) -> str:
        return f"rocpd.History({self._directory!r})"
