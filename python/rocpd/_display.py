"""What a notebook shows. All that comes from a trace is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING

from . import _native
from ._native import short_names, show_duration
from .results import Overview

if TYPE_CHECKING:
    from ._trace import Trace

TOP_KERNELS = 8
TOP_ADVICE = 3


@dataclass(frozen=True)
class Frame:
    """A whole HTML page, shown in a frame whose scripts cannot reach the notebook."""

    html: str = field(repr=False)
    height: int

    def _repr_html_(self) -> str:
        style = f"width:100%;height:{self.height:d}px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def overview(trace: Trace) -> str:
    facts = trace.info().to_pylist()
    listed = _table([], ([fact["name"], fact["text"]] for fact in facts))
    # The analysis of every rank is too much work to start by merely naming a trace.
    is_analysed = len(_native.recordings(trace._handle)) == 1 and trace.count("kernels")
    overviews = trace.overviews() if is_analysed else []
    parts = [f"<b>{escape(repr(trace)[1:-1])}</b>", *map(_problems, overviews), listed, _kernels(trace)]
    parts += map(_findings, overviews)
    return f"<div>{''.join(parts)}</div>"


def _kernels(trace: Trace) -> str:
    kernels = trace.summary(categories=["KERNEL"]).get("kernels_summary")
    if kernels is None:
        return ""
    names = short_names([name or "" for name in kernels["Name"].to_pylist()])
    rows = [
        (
            name,
            f"{row['Calls']:,}",
            show_duration(row["DURATION (nsec)"]),
            show_duration(row["AVERAGE (nsec)"]),
            f"{row['PERCENT (INC)']:.1f}%",
        )
        for name, row in zip(names, kernels.slice(0, TOP_KERNELS).to_pylist(), strict=False)
    ]
    return _table(["kernel", "calls", "total", "mean", "share"], rows)


def _problems(found: Overview) -> str:
    return "".join(f"<p><b>Problem:</b> {escape(one['message'])}</p>" for one in found["problems"])


def _findings(found: Overview) -> str:
    active = found["active"]
    busy = active["gpu_busy_ns"] / max(active["elapsed_ns"], 1)
    lead = (
        f"A GPU was busy for {busy:.0%} of the {show_duration(active['elapsed_ns'])} from first to last work."
    )
    items = [
        f"<b>{show_duration(one['at_stake_ns'])}</b>: {escape(one['finding'])} {escape(one['action'])}"
        for one in found["advice"][:TOP_ADVICE]
    ]
    # The problems are notices too, and come first on their own.
    problems = {one["message"] for one in found["problems"]}
    items += [escape(notice) for notice in found["notices"] if notice not in problems]
    return f"<p>{lead}</p><ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def _table(header: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"
