"""A connection and a cursor that behave as `sqlite3`'s do, for scripts written for AMD's module.

They are not `sqlite3`'s own: that would share a handle between two copies of SQLite.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from . import _native
from ._errors import QueryError
from ._types import Parameters

RowFactory = Callable[[Any, tuple[Any, ...]], Any]


class OperationalError(QueryError, sqlite3.OperationalError):
    """A failed statement, which `except sqlite3.Error` catches too."""


@contextmanager
def _as_sqlite_error() -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise OperationalError(*error.args) from None


class Row(tuple[Any, ...]):
    """Stands in for `sqlite3.Row`, which takes no cursor but `sqlite3`'s."""

    _names: list[str]

    def __new__(cls, cursor: Cursor, values: tuple[Any, ...]) -> Row:
        row = super().__new__(cls, values)
        row._names = cursor._columns
        return row

    def keys(self) -> list[str]:
        return list(self._names)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        for name, value in zip(self._names, self, strict=True):
            if name.lower() == key.lower():
                return value
        raise IndexError(f"there is no column {key!r}")


class Cursor:
    arraysize = 1
    rowcount = -1

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.row_factory = connection.row_factory
        self._columns: list[str] = []
        self._rows: Iterator[tuple[Any, ...]] = iter(())

    @property
    def description(self) -> tuple[tuple[str, None, None, None, None, None, None], ...] | None:
        return tuple((name, None, None, None, None, None, None) for name in self._columns) or None

    def execute(self, sql: str, parameters: Parameters = ()) -> Cursor:
        self.close()
        with _as_sqlite_error():
            rows, self._columns = _native.query_rows(self.connection._open_handle(), sql, parameters)
        self._rows = chain.from_iterable(iter(lambda: _native.next_rows(rows), None))
        return self

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Cursor:
        for parameters in parameter_sets:
            self.execute(sql, parameters)
        return self

    def executescript(self, script: str) -> Cursor:
        self.execute(script).close()
        return self

    def fetchone(self) -> Any:
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[Any]:
        return list(islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Any]:
        return list(self if self.row_factory else self._rows)

    def close(self) -> None:
        self._columns, self._rows = [], iter(())

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Any:
        values = next(self._rows)
        if self.row_factory is None:
            return values
        return (Row if self.row_factory is sqlite3.Row else self.row_factory)(self, values)


class Connection:
    """Each statement is committed at once, unless a script has begun a transaction itself."""

    def __init__(self, trace: _native.Trace) -> None:
        self._handle: _native.Connection | None = _native.connect(trace)
        self.row_factory: RowFactory | None = None

    def _open_handle(self) -> _native.Connection:
        if self._handle is None:
            raise sqlite3.ProgrammingError("the connection is closed")
        return self._handle

    def cursor(self) -> Cursor:
        return Cursor(self)

    def execute(self, sql: str, parameters: Parameters = ()) -> Cursor:
        return self.cursor().execute(sql, parameters)

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Cursor:
        return self.cursor().executemany(sql, parameter_sets)

    def executescript(self, script: str) -> Cursor:
        return self.cursor().executescript(script)

    def commit(self) -> None:
        self._end_transaction("COMMIT")

    def rollback(self) -> None:
        self._end_transaction("ROLLBACK")

    def _end_transaction(self, statement: str) -> None:
        # A savepoint begins a transaction if none is open, so there is always one to end.
        self.execute(f"SAVEPOINT ending; {statement}")

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._end_transaction("ROLLBACK" if error_type else "COMMIT")
