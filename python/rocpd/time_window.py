"""Time windows, as AMD's module sets them."""

from . import _native
from ._types import Time
from .importer import RocpdImportData


def apply_time_window(
    connection: RocpdImportData,
    *,
    start: Time | None = None,
    end: Time | None = None,
    start_marker: str | None = None,
    end_marker: str | None = None,
    inclusive: bool = True,
    **_others: object,
) -> RocpdImportData:
    """Limits later statements and exports to a window, and returns `connection`.

    Views that a script has made are lost.
    """
    connection.trace = connection.trace.window(
        start, end, start_marker=start_marker, end_marker=end_marker, inclusive=inclusive
    )
    connection.connection._handle = _native.connect(connection.trace._handle)
    return connection
