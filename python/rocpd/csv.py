"""`python -m rocpd.csv`, which is `rocpd convert -f csv`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ._amd import write_csv
from ._modules import run_subcommand

execute = write_csv


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    return run_subcommand(["convert", "--output-format=csv"], argv)


if __name__ == "__main__":
    sys.exit(main())
