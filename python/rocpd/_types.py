"""The types of arguments."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, SupportsFloat, SupportsIndex

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]
"""Databases, patterns, directories, `.rpdb` folders or `index.yaml` files, as `-i` takes them."""

Time = SupportsIndex | float | str
"""Nanoseconds on the trace's clock, or a share of the trace such as `"25%"`."""

Parameter = SupportsIndex | SupportsFloat | str | None
Parameters = Sequence[Parameter] | Mapping[str, Parameter]
"""A sequence for `?`, or a mapping for `:name`."""

AgentIndex = Literal["absolute", "relative", "type-relative"]
KernelNames = Literal["display", "mangled", "truncated"]


def path_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def text_list(texts: Iterable[str]) -> list[str]:
    """Takes a lone string as one item, and not as its characters."""
    return [texts] if isinstance(texts, str) else list(texts)
