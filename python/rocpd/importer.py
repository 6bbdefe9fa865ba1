"""What `rocpd.connect` returns, under the names that it has in AMD's module."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from . import _native
from ._trace import Trace, open
from ._types import Parameters, Paths

if TYPE_CHECKING:
    from ._dbapi import Connection, Cursor


class RocpdImportData:
    """A trace and a connection to it, to which unknown attributes are passed on.

    The options after `input` are accepted to no effect: inputs are never merged or written to.
    """

    def __init__(
        self,
        input: Paths | Trace | RocpdImportData,
        skip_auto_merge: bool = False,
        automerge_limit: int | None = None,
        dbname: str = ":memory:",
        cache_disassembly: bool = True,
        codeobj_path_prefix_map: object = None,
    ) -> None:
        if isinstance(input, RocpdImportData):
            self.trace: Trace = input.trace
            self.connection: Connection = input.connection
        else:
            # Some Pythons are built without `sqlite3`, and the rest of the package works on those.
            from ._dbapi import Connection

            self.trace = input if isinstance(input, Trace) else open(input)
            self.connection = Connection(self.trace._handle)

    @property
    def databases(self) -> list[str]:
        return [os.fspath(path) for path in self.trace.paths]

    @property
    def schema_version(self) -> str:
        """The newest among the inputs."""
        versions = (version for _, version in _native.recordings(self.trace._handle))
        return max(versions, key=lambda version: [int(part) for part in version.split(".")])

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "connection"), name)

    def __enter__(self) -> RocpdImportData:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        self.connection.__exit__(error_type, *details)


def execute_statement(
    conn: RocpdImportData | Connection, statement: str, is_script: bool = False, parameters: Parameters = ()
) -> Cursor:
    """Runs a statement, or a script of them."""
    cursor: Cursor = conn.cursor()
    return cursor.executescript(statement) if is_script else cursor.execute(statement, parameters)
