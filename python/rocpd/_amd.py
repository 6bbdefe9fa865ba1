"""The functions of AMD's module."""

from __future__ import annotations

import platform
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import _native
from ._trace import Trace
from ._types import Parameters, Paths
from .importer import RocpdImportData, execute_statement
from .output_config import format_path as format_path
from .output_config import output_config

if TYPE_CHECKING:
    from ._dbapi import Cursor

version_info: dict[str, int | str] = {
    "version": _native.VERSION,
    **dict(zip(("major", "minor", "patch"), map(int, _native.VERSION.split("-")[0].split(".")), strict=True)),
    "system_name": platform.system(),
    "system_processor": platform.machine(),
}


def connect(input: Paths | Trace | RocpdImportData, *args: Any, **kwargs: Any) -> RocpdImportData:
    """Opens the inputs, for `execute` and the `write_` functions."""
    return RocpdImportData(input, *args, **kwargs)


def execute(data: RocpdImportData, sql: str, parameters: Parameters = ()) -> Cursor:
    """Runs a statement, and returns a cursor like that of `sqlite3`."""
    return execute_statement(data, sql, parameters=parameters)


def read_agents(data: RocpdImportData, condition: str = "") -> list[SimpleNamespace]:
    """The agents. `condition` is the end of a SELECT, such as `WHERE type = 'GPU'`."""
    numbers = (
        "absolute_index AS node_id, logical_index AS logical_node_id, "
        "IIF(type = 'GPU', type_index, -1) AS gpu_index"
    )
    return _records(data, f"SELECT *, {numbers} FROM rocpd_info_agent {condition}")


def read_nodes(data: RocpdImportData, condition: str = "") -> list[SimpleNamespace]:
    """The machines."""
    aliases = "id AS nid, release AS system_release, version AS system_version"
    return _records(data, f"SELECT *, {aliases} FROM rocpd_info_node {condition}")


def read_processes(data: RocpdImportData, condition: str = "") -> list[SimpleNamespace]:
    """The processes."""
    return _records(data, f"SELECT * FROM processes {condition}")


def read_threads(data: RocpdImportData, condition: str = "") -> list[SimpleNamespace]:
    """The threads."""
    return _records(data, f"SELECT * FROM threads {condition}")


def _records(data: RocpdImportData, sql: str) -> list[SimpleNamespace]:
    cursor = execute(data, sql)
    cursor.row_factory = None
    return [SimpleNamespace(**dict(zip(cursor._columns, row, strict=True))) for row in cursor]


def write_csv(connection: RocpdImportData, config: output_config | None = None, **options: object) -> bool:
    """Writes the CSV files. It returns True, or raises."""
    config = (config or output_config()).update(**options)
    connection.trace.to_csv(*_destination(config), **_naming(config))
    return True


def write_perfetto(
    connection: RocpdImportData, config: output_config | None = None, **options: object
) -> bool:
    """Writes a Perfetto trace. It returns True, or raises."""
    config = (config or output_config()).update(**options)
    connection.trace.to_perfetto(
        *_destination(config),
        **_naming(config),
        group_by_queue=bool(config.group_by_queue),
        annotate_args=bool(config.annotate_args),
        annotate_pmc=bool(config.annotate_pmc),
        annotate_kfd=bool(config.annotate_kfd),
    )
    return True


def write_otf2(connection: RocpdImportData, config: output_config | None = None, **options: object) -> bool:
    """Writes an OTF2 archive. It returns True, or raises."""
    config = (config or output_config()).update(**options)
    connection.trace.to_otf2(*_destination(config), **_naming(config))
    return True


def _destination(config: output_config) -> tuple[str, str]:
    return format_path(config.output_path), format_path(config.output_file)


def _naming(config: output_config) -> dict[str, Any]:
    return {"agent_index": config.agent_index_value, "kernel_rename": bool(config.kernel_rename)}
