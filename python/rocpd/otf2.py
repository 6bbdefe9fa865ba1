"""`python -m rocpd.otf2`, which is `rocpd convert -f otf2`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ._amd import write_otf2
from ._modules import run_subcommand

execute = write_otf2


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    return run_subcommand(["convert", "--output-format=otf2"], argv)


if __name__ == "__main__":
    sys.exit(main())
