"""A trace: its tables, SQL over them, and the analyses."""

from __future__ import annotations

import atexit
import operator
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex

from . import _arrow, _display, _native, _summary
from ._errors import notify
from ._export import Exports
from ._types import AnyPath, KernelNames, Parameters, Paths, Time, path_list, text_list
from .results import Overview, Ranks, WhatIf

if TYPE_CHECKING:
    import pyarrow as pa

atexit.register(_native.remove_temporaries)


def open(
    paths: Paths,
    *,
    start: Time | None = None,
    end: Time | None = None,
    start_marker: str | None = None,
    end_marker: str | None = None,
    inclusive: bool = True,
    memory_limit: int | None = None,
    phase: str | None = None,
    steps: int | range | str | None = None,
    range: str | None = None,
    step: str | None = None,
) -> Trace:
    """Opens databases, patterns, directories or packages as one trace.

    The window is that of `Trace.window`, and the part of the program that of `Trace.select`.
    Sorting goes on in `TMPDIR` past `memory_limit` bytes.
    """
    trace = Trace(_native.open_trace(path_list(paths), memory_limit))
    if not (start is end is start_marker is end_marker is None):
        trace = trace.window(
            start, end, start_marker=start_marker, end_marker=end_marker, inclusive=inclusive
        )
    if phase is steps is range is None:
        return trace
    return trace.select(phase=phase, steps=steps, range=range, step=step)


def short_name(name: str) -> str:
    """A kernel's name without namespaces, template arguments or parameters."""
    return _native.short_name(name)


class Trace(Exports):
    """The recordings of any number of files, from `rocpd.open`. It holds no file open.

    Times are nanoseconds. Columns are int64, float64 or dictionary-encoded text.
    """

    def __init__(self, handle: _native.Trace, told: Iterable[str] = ()) -> None:
        self._handle = handle
        self._told = set(told)
        self._tell()

    def _tell(self) -> None:
        """Passes on each notice once. The analysis has some only when its tables have been read."""
        news = [notice for notice in _native.notices(self._handle) if notice not in self._told]
        self._told.update(news)
        notify(news)

    @property
    def paths(self) -> list[Path]:
        """The files that it reads."""
        return _native.paths(self._handle)

    @property
    def span(self) -> tuple[int, int] | None:
        """The start and end of its window, or else of its records."""
        return _native.span(self._handle)

    @property
    def tables(self) -> dict[str, str]:
        """The name of each view, analysis table and base table, and what one row of it is."""
        return dict(_native.tables(self._handle))

    def info(self) -> pa.Table:
        """The facts of `rocpd info`: each one's `name`, `value` and `text`."""
        return _arrow.table(_native.facts(self._handle))

    def window(
        self,
        start: Time | None = None,
        end: Time | None = None,
        *,
        start_marker: str | None = None,
        end_marker: str | None = None,
        inclusive: bool = True,
    ) -> Trace:
        """The same files with this time window, in place of any other.

        A marker is named by its message. Rows that lie wholly inside are kept, and with
        `inclusive=False` also those that only overlap.
        """
        ends = _end("start", start, start_marker), _end("end", end, end_marker)
        return Trace(_native.within(self._handle, *ends, not inclusive), self._told)

    def select(
        self,
        *,
        phase: str | None = None,
        steps: int | range | str | None = None,
        range: str | None = None,
        step: str | None = None,
    ) -> Trace:
        """Only a phase, some steps, or the ranges of one name, with the GPU work launched there.

        Steps have the numbers of the table `iterations`: `3`, `range(3, 8)`, or `"3-7"` as on the
        command line. `step` names the marker of a step.
        """
        part = {"phase": phase, "steps": _step_numbers(steps), "range": range, "step": step}
        return Trace(_native.select(self._handle, part), self._told)

    def table(self, name: str, columns: Iterable[str] | None = None, *, sort: bool = False) -> pa.Table:
        """A whole table. Columns that are left out cost nothing; `sort` orders by recording and start."""
        table = _native.read_table(self._handle, _choice(name, columns, sort))
        self._tell()
        return _arrow.table(table)

    def batches(
        self, name: str, columns: Iterable[str] | None = None, *, sort: bool = False
    ) -> pa.RecordBatchReader:
        """As `table`, but a batch at a time."""
        stream, empty = _native.start_stream(self._handle, _choice(name, columns, sort))
        return _arrow.reader(stream, empty, at_end=self._tell)

    def count(self, name: str) -> int:
        """The number of rows of a table."""
        return _native.count(self._handle, name)

    def sql(self, text: str, params: Parameters = ()) -> pa.Table:
        """Runs SQLite statements, and returns the result of the last.

        Views and tables that they create last as long as this object. No input is ever changed.
        """
        table = _native.query_table(self._connection, text, params)
        self._tell()
        return _arrow.table(table)

    @cached_property
    def _connection(self) -> _native.Connection:
        return _native.connect(self._handle)

    def summary(
        self,
        *,
        by_rank: bool = False,
        domains: bool = False,
        categories: Iterable[str] = (),
        kernel_names: KernelNames = "display",
    ) -> dict[str, pa.Table]:
        """The tables of `rocpd summary` that have rows, such as `kernels_summary`."""
        choices = _summary.Choices(
            by_rank=by_rank, domains=domains, categories=text_list(categories), kernel_names=kernel_names
        )
        return _summary.add_up([_native.summary_part(self._handle, choices)], choices)

    def overviews(self, step: str | None = None) -> list[Overview]:
        """What `rocpd analyze` finds, for each recording in the order of their guids.

        `step` names the marker of a step.
        """
        return _native.overviews(self._handle, step)

    def what_if(
        self,
        scale: Mapping[str, float] | None = None,
        *,
        launch_overhead: bool = True,
        scale_host: Mapping[str, float] | None = None,
        apply: Iterable[str] = (),
        rank: int | str | None = None,
        step: str | None = None,
        collectives: Iterable[str] = (),
    ) -> WhatIf:
        """Predicts the run with some durations scaled: `{"gemm*": 0.5}` halves those kernels.

        `scale_host` does so for the host's time in marker ranges, and `apply` follows advice of
        some kinds. `rank` limits the changes to one rank.
        """
        choices = {
            "scale": list((scale or {}).items()),
            "scale_host": list((scale_host or {}).items()),
            "launch_overhead": launch_overhead,
            "apply": text_list(apply),
            "rank": None if rank is None else str(rank),
            "step": step,
            "collectives": text_list(collectives),
        }
        result = _native.what_if(self._handle, choices)
        notify(result["notices"])
        return result

    def ranks(self, step: str | None = None, *, collectives: Iterable[str] = ()) -> Ranks:
        """Times per rank, and which rank the others wait for.

        `step` names the marker of a step. Kernels that match a pattern in `collectives` count as such.
        """
        result = _native.match_ranks([_native.rank_profiles(self._handle, step, text_list(collectives))])
        notify(result["notices"])
        return result

    def report(self) -> str:
        """The page of `rocpd report`, as self-contained HTML."""
        return _native.report(self._handle, False)

    def timeline(self, height: int = 600) -> _display.Frame:
        """The report's timeline, for a notebook to show inline. `height` is in pixels."""
        return _display.Frame(_native.report(self._handle, True), height)

    def _export(self, directory: AnyPath, **request: object) -> list[Path]:
        paths, notices = _native.export(self._handle, os.fspath(directory), request)
        self._tell()
        notify(notices)
        return paths

    def __repr__(self) -> str:
        first, *others = self.paths
        return f"<rocpd.Trace of {os.fspath(first)!r}{f' and {len(others):,} more' if others else ''}>"

    def _repr_html_(self) -> str:
        return _display.overview(self)


def _end(side: str, time: Time | None, marker: str | None) -> tuple[str | None, str | None]:
    if time is None:
        return None, marker
    if marker is not None:
        raise ValueError(f"give {side} or {side}_marker, not both")
    return str(operator.index(time) if isinstance(time, SupportsIndex) else time), None


def _step_numbers(steps: int | range | str | None) -> str | None:
    if not isinstance(steps, range):
        return None if steps is None else str(steps)
    if not steps or steps.step != 1:
        raise ValueError(f"steps must follow each other, and {steps} has none that do")
    return f"{steps[0]}-{steps[-1]}"


def _choice(name: str, columns: Iterable[str] | None, sort: bool) -> _native.Choice:
    return name, None if columns is None else text_list(columns), sort
