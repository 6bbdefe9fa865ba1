"""The converters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from ._types import AgentIndex, AnyPath


class Exports(ABC):
    """The methods of a trace that write files.

    Each returns the paths that it wrote, which appear together or not at all. `analysis=True` adds the
    tables or tracks of the dependency analysis. Other options are the flags of `rocpd convert`.
    """

    def to_csv(
        self,
        directory: AnyPath,
        name: str = "out",
        *,
        analysis: bool = False,
        agent_index: AgentIndex = "relative",
        kernel_rename: bool = False,
        split_regions: bool = False,
        extra_columns: bool = False,
        raw_text: bool = False,
        layout_2025: bool = False,
    ) -> list[Path]:
        """Writes AMD's CSV files, such as `<name>_kernel_trace.csv`."""
        return self._export(**_arguments(locals()), format="csv")

    def to_parquet(self, directory: AnyPath, name: str = "out", *, analysis: bool = False) -> list[Path]:
        """Writes `<name>_<view>.parquet` for each view that has rows."""
        return self._export(**_arguments(locals()), format="parquet")

    def to_arrow(self, directory: AnyPath, name: str = "out", *, analysis: bool = False) -> list[Path]:
        """Writes `<name>_<view>.arrow` for each view that has rows."""
        return self._export(**_arguments(locals()), format="arrow")

    def to_dataset(self, directory: AnyPath, run: str, *, analysis: bool = False) -> list[Path]:
        """Adds to a Hive-partitioned Parquet dataset: `<view>/run=<run>/rank=<rank>/`."""
        return self._export(directory, format="dataset", name=checked_run(run), analysis=analysis)

    def to_perfetto(
        self,
        directory: AnyPath,
        name: str = "out",
        *,
        analysis: bool = False,
        agent_index: AgentIndex = "relative",
        kernel_rename: bool = False,
        group_by_queue: bool = False,
        annotate_args: bool = False,
        annotate_pmc: bool = False,
        annotate_kfd: bool = True,
        dependencies: bool = True,
        align_clocks: bool = False,
        compress: bool = False,
        split_size: int | None = None,
    ) -> list[Path]:
        """Writes `<name>_results.pftrace`, or numbered parts of at most `split_size` bytes."""
        return self._export(**_arguments(locals()), format="perfetto")

    def to_otf2(
        self,
        directory: AnyPath,
        name: str = "out",
        *,
        agent_index: AgentIndex = "relative",
        kernel_rename: bool = False,
    ) -> list[Path]:
        """Writes the archive `<name>_results.otf2`. It needs the OTF2 library."""
        return self._export(**_arguments(locals()), format="otf2")

    @abstractmethod
    def _export(self, directory: AnyPath, **request: object) -> list[Path]: ...


def _arguments(local_names: dict[str, Any]) -> dict[str, Any]:
    """A method's arguments. The converters know their options by the same names."""
    return {name: value for name, value in local_names.items() if name != "self"}


def checked_run(run: str) -> str:
    if not run:
        raise ValueError("the name of a run cannot be empty")
    return run
