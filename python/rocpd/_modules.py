"""What AMD's modules `csv`, `pftrace`, `otf2`, `query` and `summary` share."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ._command import run


def run_subcommand(words: Sequence[str], argv: Sequence[str] | None) -> int:
    """Runs `rocpd WORDS ARGV`, by default with the program's own arguments, and returns its exit status."""
    return run(["rocpd", *words, *(sys.argv[1:] if argv is None else argv)])
