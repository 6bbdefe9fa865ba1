"""`python -m rocpd.summary`, which is `rocpd summary`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ._modules import run_subcommand


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    return run_subcommand(["summary"], argv)


if __name__ == "__main__":
    sys.exit(main())
