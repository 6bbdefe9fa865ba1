"""Exceptions and warnings. Their messages are those of the command line."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class Error(Exception):
    """The base of all that rocpd raises for reasons of its own."""


class InputError(Error):
    """An input cannot be read."""


class InputNotFoundError(InputError, FileNotFoundError):
    """An input does not exist."""


class QueryError(Error):
    """A statement failed, or there is no such table or column."""


class OutputError(Error, OSError):
    """An output cannot be written. Nothing partial is left."""


class Notice(UserWarning):
    """What the command line prints as a note."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Gathers this thread's notices in place of warning. `warnings.catch_warnings` is not thread-safe."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def notify(notices: Iterable[str]) -> None:
    """Warns of each, at the line that called into this package."""
    if (collected := _collected.get()) is not None:
        collected.extend(notices)
        return
    package = os.path.dirname(__file__)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and os.path.dirname(frame.f_code.co_filename) == package:
        frame, level = frame.f_back, level + 1
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=level)
