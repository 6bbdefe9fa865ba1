"""The command line, inside an interpreter."""

import signal
import sys

from . import _native


def run(args: list[str]) -> int:
    """Runs the command that `args` spell, the program's name first, and returns its exit status."""
    # The command handles signals itself, and a traced program must not inherit Python's choices.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return _native.run(args)


def main() -> int:
    """`rocpd`, `rocpd2csv` and the rest, which are told apart by their names."""
    return run(sys.argv)
