"""Takes over the native module's tables. pyarrow is imported late, as the command line needs none."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    import pyarrow as pa


class _Exporter:
    def __init__(self, capsule: _native.ArrowStream) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> _native.ArrowStream:
        return self._capsule


def table(capsule: _native.ArrowStream) -> pa.Table:
    import pyarrow as pa

    return pa.RecordBatchReader.from_stream(_Exporter(capsule)).read_all()


def reader(
    stream: _native.Stream, empty: _native.ArrowStream, at_end: Callable[[], None]
) -> pa.RecordBatchReader:
    import pyarrow as pa

    def batches() -> Iterator[pa.RecordBatch]:
        while (capsule := _native.next_batch(stream)) is not None:
            yield from table(capsule).to_batches()
        at_end()

    return pa.RecordBatchReader.from_batches(table(empty).schema, batches())
