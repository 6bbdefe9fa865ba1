"""The second half of a summary, which is the same for one process and for a cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from . import _arrow, _native
from ._errors import notify
from ._types import KernelNames

if TYPE_CHECKING:
    import pyarrow as pa


class Choices(TypedDict):
    by_rank: bool
    domains: bool
    categories: list[str]
    kernel_names: KernelNames


def add_up(parts: list[str], choices: Choices) -> dict[str, pa.Table]:
    tables, suspect_rows = _native.add_summaries(parts, choices)
    if suspect_rows:
        notify([f"suspect rows (zero or reversed times) kept out of statistics: {suspect_rows:,}"])
    return {name: _arrow.table(capsule) for name, capsule in tables}
