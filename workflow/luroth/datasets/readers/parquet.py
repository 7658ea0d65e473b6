"""Read a Parquet file into a typed DataFrame."""

import glob
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pandas as pd

from luroth.datasets.readers.limits import check_limit
from luroth.utils.errors import LurothError

_DUCKDB_CONFIG: dict[str, Any] = {
    "threads": 1,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# DuckDB's IDs of the types that have a pandas dtype. Timestamp types are matched by prefix.
_NATIVE_TYPE_IDS = {
    *("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint"),
    *("boolean", "float", "double", "decimal", "date"),
}


def read_parquet(content: bytes, source_name: str) -> pd.DataFrame:
    """Return the table in `content`, with the index and categoricals of its pandas metadata.

    Columns with no pandas dtype (nested, binary, time of day) are converted to strings.
    """
    with TemporaryDirectory() as directory, duckdb.connect(config=_DUCKDB_CONFIG) as connection:
        (path := Path(directory, "table.parquet")).write_bytes(content)
        pattern = glob.escape(str(path))
        connection.execute("SET TimeZone = 'UTC'")
        try:
            _check_declared_size(connection, pattern, source_name)
            frame = _read_columns(connection, pattern)
            metadata = connection.execute(
                "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'", [pattern]
            ).fetchone()
            return _apply_pandas_metadata(frame, json.loads(metadata[0])) if metadata else frame
        except (LurothError, MemoryError):
            raise
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(str(error)) from error
        except Exception as error:  # damaged metadata can raise any exception type
            reason = str(error).replace(str(path), source_name).partition("\n")[0]
            raise LurothError(
                f"{source_name} is damaged Parquet. Get a new copy. ({reason})"
            ) from error


def _check_declared_size(
    connection: duckdb.DuckDBPyConnection, pattern: str, source_name: str
) -> None:
    """Check the sizes in the file's footer against the limits, without reading a data page."""
    [(row_count,)] = connection.execute(
        "SELECT num_rows FROM parquet_file_metadata(?)", [pattern]
    ).fetchall()
    [(column_count, value_count, byte_count)] = connection.execute(
        "SELECT max(row_group_num_columns), sum(num_values), sum(total_uncompressed_size) "
        "FROM parquet_metadata(?)",
        [pattern],
    ).fetchall()
    check_limit(source_name, "rows", row_count)
    check_limit(source_name, "columns", column_count or 0)
    check_limit(source_name, "bytes once unpacked", max(byte_count or 0, (value_count or 0) * 8))


def _read_columns(connection: duckdb.DuckDBPyConnection, pattern: str) -> pd.DataFrame:
    """Read the file at the escaped glob `pattern`; cast types that pandas lacks to strings."""
    relation = connection.read_parquet(pattern, hive_partitioning=False)
    is_native = [
        column_type.id in _NATIVE_TYPE_IDS or column_type.id.startswith("timestamp")
        for column_type in relation.types
    ]
    expressions = (
        f"#{position}{'' if is_native_column else '::VARCHAR'} AS column_{position}"
        for position, is_native_column in enumerate(is_native, start=1)
    )
    frame: pd.DataFrame = relation.select(", ".join(expressions)).df()
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(object, exclude="str"), "str"))
    # DuckDB renames columns whose names are empty or differ only in case.
    schema = connection.execute("SELECT name, num_children FROM parquet_schema(?)", [pattern])
    nodes = iter(schema.fetchall())
    return frame.set_axis(_read_child_names(nodes, next(nodes)[1]), axis="columns")


def _read_child_names(nodes: Iterator[tuple[str, int | None]], child_count: int) -> list[str]:
    """Consume `child_count` subtrees of the depth-first `nodes`; return their root names."""
    names = []
    for _ in range(child_count):
        name, grandchild_count = next(nodes)
        names.append(name)
        _read_child_names(nodes, grandchild_count or 0)
    return names


def _apply_pandas_metadata(frame: pd.DataFrame, metadata: dict[str, Any]) -> pd.DataFrame:
    """Restore categoricals and the index.

    Arrow retains the metadata when rows or columns are removed, so stale entries are ignored.
    """
    columns = {column.get("field_name", column["name"]): column for column in metadata["columns"]}
    for field_name, column in columns.items():
        if column["pandas_type"] == "categorical" and field_name in frame:
            frame[field_name] = frame[field_name].astype("category")
    levels: list[pd.Index] = []
    for level in metadata["index_columns"]:
        if isinstance(level, dict):  # a RangeIndex, which has no stored column
            index = pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"])
            if len(index) == len(frame):
                levels.append(index)
        elif level in frame:
            levels.append(pd.Index(frame.pop(level)).rename(columns[level]["name"]))
    return frame.set_index(levels) if levels else frame
