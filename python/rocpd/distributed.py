"""Conversion, summaries and analyses on a Dask cluster, with one task for each file.

The results are those of a `Trace` of all the files. Workers need rocpd, and the files under the same paths.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native, _summary
from ._errors import Error, InputError, collected_notices, notify
from ._export import checked_run
from ._trace import Trace, open
from ._types import AnyPath, KernelNames, Paths, path_list, text_list
from .results import Overview, Ranks

try:
    from distributed import Client, KilledWorker, as_completed, get_client
except ImportError as error:
    raise ImportError("rocpd.distributed needs Dask: install rocpd[distributed]") from error

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["RanksFailed", "map_ranks", "overviews", "ranks", "summary", "to_dataset"]

Part = TypeVar("Part")
Whole = TypeVar("Whole")


class RanksFailed(Error):
    """Some files could not be processed. All others were."""

    def __init__(self, failures: dict[Path, str], result: Any) -> None:
        super().__init__(failures, result)
        self.failures = failures
        """What went wrong with each."""
        self.result = result
        """What the call would have returned, had it been given only the others."""

    def __str__(self) -> str:
        return "\n  ".join([f"{len(self.failures):,} of the inputs failed:", *self.failures.values()])


def to_dataset(
    paths: Paths, directory: AnyPath, run: str, *, analysis: bool = False, client: Client | None = None
) -> list[Path]:
    """As `Trace.to_dataset`."""
    write = partial(
        Trace.to_dataset, directory=os.path.abspath(directory), run=checked_run(run), analysis=analysis
    )
    return _run(paths, write, lambda parts: [file for files in parts.values() for file in files], client)


def summary(
    paths: Paths,
    *,
    by_rank: bool = False,
    domains: bool = False,
    categories: Iterable[str] = (),
    kernel_names: KernelNames = "display",
    client: Client | None = None,
) -> dict[str, pa.Table]:
    """As `Trace.summary`."""
    choices = _summary.Choices(
        by_rank=by_rank, domains=domains, categories=text_list(categories), kernel_names=kernel_names
    )
    # A wrong choice fails here, and not once for each rank.
    _summary.add_up([], choices)
    tally = partial(_tally, choices)
    return _run(paths, tally, lambda parts: _summary.add_up(list(parts.values()), choices), client)


def overviews(paths: Paths, *, client: Client | None = None) -> list[Overview]:
    """As `Trace.overviews`."""

    def join(parts: dict[Path, list[Overview]]) -> list[Overview]:
        return sorted((one for part in parts.values() for one in part), key=lambda one: one["guid"])

    return _run(paths, Trace.overviews, join, client)


def ranks(
    paths: Paths, step: str | None = None, *, collectives: Iterable[str] = (), client: Client | None = None
) -> Ranks:
    """As `Trace.ranks`."""
    profile = partial(_profile, step, text_list(collectives))
    result = _run(paths, profile, lambda parts: _native.match_ranks(list(parts.values())), client)
    notify(result["notices"])
    return result


def map_ranks(
    work: Callable[[Trace], Part], paths: Paths, *, client: Client | None = None
) -> dict[Path, Part]:
    """Calls `work` with the trace of each file. It may be called again if its worker dies."""
    return _run(paths, work, dict, client)


def _tally(choices: _summary.Choices, trace: Trace) -> str:
    return _native.summary_part(trace._handle, choices)


def _profile(step: str | None, collectives: list[str], trace: Trace) -> str:
    return _native.rank_profiles(trace._handle, step, collectives)


@dataclass
class _Done(Generic[Part]):
    guids: list[str]
    notices: list[str]
    part: Part


def _process(work: Callable[[Trace], Part], path: Path) -> _Done[Part]:
    """Runs on a worker."""
    with collected_notices() as notices:
        trace = open(path)
        part = work(trace)
    return _Done([guid for guid, _ in _native.recordings(trace._handle)], notices, part)


def _run(
    paths: Paths,
    work: Callable[[Trace], Part],
    join: Callable[[dict[Path, Part]], Whole],
    client: Client | None,
) -> Whole:
    files, failures = _expand(paths)
    parts: dict[Path, Part] = {}
    holders: dict[str, Path] = {}
    notices: list[str] = []
    for path, outcome in zip(files, _outcomes(files, work, client or get_client()), strict=True):
        if isinstance(outcome, Exception):
            failures[path] = _describe(path, outcome)
        elif guid := next((guid for guid in outcome.guids if guid in holders), None):
            failures[path] = (
                f"{holders[guid]} and {path} both hold the recording with uuid {guid}; leave one of them out"
            )
        else:
            holders.update(dict.fromkeys(outcome.guids, path))
            parts[path] = outcome.part
            notices += outcome.notices
    notify(dict.fromkeys(notices))
    if failures:
        raise RanksFailed(failures, join(parts))
    return join(parts)


def _expand(paths: Paths) -> tuple[list[Path], dict[Path, str]]:
    """The files, by paths that hold in any directory, and the items that name none."""
    items = [Path(path).absolute() for path in path_list(paths)]
    failures = {}
    for item in items:
        try:
            _native.expand_inputs([item])
        except InputError as error:
            failures[item] = str(error)
    found = [item for item in items if item not in failures]
    # Expanded together, a file that two items name is listed once.
    return _native.expand_inputs(found or items), failures


def _outcomes(
    files: list[Path], work: Callable[[Trace], Part], client: Client
) -> list[_Done[Part] | Exception]:
    outcomes = _attempt(files, work, client)
    # Dask blames a death on every task that the worker held. Alone, only the guilty one dies again.
    suspects = [place for place, outcome in enumerate(outcomes) if isinstance(outcome, KilledWorker)]
    if len(suspects) > 1:
        for place in suspects:
            [outcomes[place]] = _attempt([files[place]], work, client)
    return outcomes


def _attempt(
    files: list[Path], work: Callable[[Trace], Part], client: Client
) -> list[_Done[Part] | Exception]:
    futures = client.map(partial(_process, work), files, pure=False)
    outcomes = {}
    try:
        # Each result is fetched as it comes, so that a worker's death loses little.
        for future in as_completed(futures, loop=client.loop):
            try:
                outcomes[future.key] = future.result()
            except Exception as error:
                outcomes[future.key] = error
        return [outcomes[future.key] for future in futures]
    finally:
        for future in futures:
            future.release()


def _describe(path: Path, error: Exception) -> str:
    if isinstance(error, KilledWorker):
        return f"{path}: every worker that tried it died; it may need more memory than they have"
    message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return message if message.startswith(f"{path}: ") else f"{path}: {message}"
