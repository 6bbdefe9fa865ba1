"""The options of `write_csv`, `write_perfetto` and `write_otf2`, as AMD's module holds them."""

from __future__ import annotations

import os
import re

from . import _native
from ._types import AgentIndex, AnyPath


def format_path(path: AnyPath, tag: str | None = None) -> str:
    """Expands `%pid%`, `%hostname%` and the like. `%tag%` becomes `tag`, by default the program's name."""
    if tag is None:
        return _native.expand_placeholders(os.fspath(path))
    path = re.sub(r"%argt%|\{argt\}", "%tag%_%args%" if format_path("%args%") else "%tag%", os.fspath(path))
    return tag.join(map(_native.expand_placeholders, re.split(r"%tag%|\{tag\}", path)))


class output_config:
    """Unknown options are ignored, unless `strict=True` is among them."""

    output_path: AnyPath = "%cwd%"
    output_file: str = "%hostname%/%pid%"
    agent_index_value: AgentIndex = "relative"
    kernel_rename: bool = False
    group_by_queue: bool = False
    annotate_args: bool = False
    annotate_pmc: bool = False
    annotate_kfd: bool = True

    # These have no effect: the function called picks the format, and nothing is buffered or dropped.
    csv = pftrace = otf2 = False
    tmp_directory = perfetto_backend = perfetto_buffer_fill_policy = ""
    perfetto_buffer_size = perfetto_shmem_size_hint = 0

    def __init__(self, **options: object) -> None:
        self.update(**options)

    def update(self, *, strict: object = False, **options: object) -> output_config:
        for name, value in options.items():
            if hasattr(self, name):
                setattr(self, name, value)
            elif strict:
                raise KeyError(f"there is no option {name!r}")
        return self
