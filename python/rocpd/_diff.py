"""The comparison of two runs."""

from __future__ import annotations

import json
import os
from typing import Any, Literal

from . import _display, _native
from ._trace import Trace, open
from ._types import AnyPath, Paths

Outcome = Literal["pass", "regression", "too_few_samples", "not_comparable"]


class Judgement:
    """What a gate found."""

    def __init__(self, handle: _native.Judgement) -> None:
        self._handle = handle

    @property
    def outcome(self) -> Outcome:
        """The conclusion. Only `pass` and `regression` are verdicts."""
        return _native.outcome(self._handle)

    @property
    def regressed(self) -> bool:
        """Whether the command would exit with status 3."""
        return self.outcome == "regression"

    def to_dict(self) -> dict[str, Any]:
        """All of it, as the command's `--format json` lays it out."""
        fields: dict[str, Any] = json.loads(self.render("json"))
        return fields

    def render(self, format: Literal["console", "md", "json", "junit", "html"] = "console") -> str:
        """As the command's `--format` prints it."""
        return _native.render(self._handle, format)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<rocpd.{type(self).__name__}: {_native.headline(self._handle)}>"

    def _repr_html_(self) -> str:
        return _display.Frame(self.render("html"), 600)._repr_html_()


class Comparison(Judgement):
    """What `rocpd.diff` found."""


def checked_threshold(threshold: float | None) -> float | None:
    if threshold is not None and not threshold >= 0:
        raise ValueError(f"the threshold is a fraction such as 0.05, not {threshold}")
    return threshold


def diff(
    base: Trace | Paths,
    new: Trace | Paths,
    *,
    threshold: float | None = None,
    budgets: AnyPath | None = None,
    step: str | None = None,
    warmup: int | None = None,
) -> Comparison:
    """Compares two runs, each of one or more repeats.

    `threshold` is the slowdown allowed, as a fraction: 0.05 unless the `budgets` file sets another.
    `step` names the marker of a step, and `warmup` is the number of steps to set aside.
    """
    gate = (None if budgets is None else os.fspath(budgets), checked_threshold(threshold))
    before, after = (side if isinstance(side, Trace) else open(side) for side in (base, new))
    return Comparison(_native.diff(before._handle, after._handle, step, warmup, *gate))
