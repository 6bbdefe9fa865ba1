"""`python -m rocpd.pftrace`, which is `rocpd convert -f pftrace`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ._amd import write_perfetto
from ._modules import run_subcommand

execute = write_perfetto


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    return run_subcommand(["convert", "--output-format=pftrace"], argv)


if __name__ == "__main__":
    sys.exit(main())
