"""Reads, analyses and converts the traces of AMD GPU programs.

trace = rocpd.open("app_results.db")
kernels = trace.table("kernels").to_pandas()
"""

from . import _native, importer, output_config, time_window
from ._amd import (
    connect,
    execute,
    format_path,
    read_agents,
    read_nodes,
    read_processes,
    read_threads,
    version_info,
    write_csv,
    write_otf2,
    write_perfetto,
)
from ._diff import Comparison, diff
from ._errors import Error, InputError, InputNotFoundError, Notice, OutputError, QueryError
from ._history import Check, History
from ._trace import Trace, short_name
from ._trace import open as open
from .importer import RocpdImportData

__version__: str = _native.VERSION

# `open` is left out, so that `from rocpd import *` does not hide the built-in.
__all__ = [
    "Check",
    "Comparison",
    "Error",
    "History",
    "InputError",
    "InputNotFoundError",
    "Notice",
    "OutputError",
    "QueryError",
    "RocpdImportData",
    "Trace",
    "connect",
    "diff",
    "execute",
    "format_path",
    "importer",
    "output_config",
    "read_agents",
    "read_nodes",
    "read_processes",
    "read_threads",
    "short_name",
    "time_window",
    "version_info",
    "write_csv",
    "write_otf2",
    "write_perfetto",
]
