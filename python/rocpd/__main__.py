"""`python -m rocpd`."""

import sys

from ._command import run

if __name__ == "__main__":
    sys.exit(run(["rocpd", *sys.argv[1:]]))
