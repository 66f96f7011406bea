"""A SQLite file, which is opened for reading only."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit_plugins.sources.columns import quoted
from fairaudit_plugins.sources.databases import query_failed, select

BATCH_CELLS = 500_000


def read_sqlite(request: SourceRequest) -> SourceTable:
    path, copy = request.path.resolve(), request.workspace.new_path(".parquet")
    log = path.with_name(f"{path.name}-wal")
    with closing(_connect(path, has_log=log.exists())) as database:
        selection = select(request, request.path.name, lambda: _catalog(database))
        try:
            cursor = database.execute(selection.sql)
            if cursor.description is None:
                raise InputError("the --query gives no rows. It must be one SELECT, which changes nothing.")
            kinds = _copy(cursor, copy)
        except sqlite3.Error as error:
            raise query_failed(request.path.name, selection, error) from None
    casts = [f"{quoted(name)}::{kind} AS {quoted(name)}" for name, kind in kinds.items()]
    return SourceTable(
        frame=request.workspace.read_parquet([copy]).select(", ".join(casts)),
        # The newest rows may be in the log alone.
        files=[path, log] if log.exists() and log.stat().st_size else [path],
        # As when the table was imported from a CSV file.
        untyped=set(kinds.values()) == {"VARCHAR"},
        cautions=selection.cautions,
    )


def _connect(path: Path, *, has_log: bool) -> sqlite3.Connection:
    # Even a reader creates files beside a database in WAL mode, which byte 18 marks. With no log there, nobody has
    # it open, and it can be read as immutable: https://www.sqlite.org/wal.html#read_only_databases
    with path.open("rb") as file:
        is_at_rest = file.read(19)[18:] == b"\x02" and not has_log
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(is_at_rest)}", uri=True)
    # ATTACH and VACUUM INTO could write other files.
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return database


def _catalog(database: sqlite3.Connection) -> Iterator[tuple[str, str, str]]:
    tables = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
    for (table,) in database.execute(tables).fetchall():
        # A view of a table that is gone, or one that needs an extension, cannot be read.
        with suppress(sqlite3.OperationalError):
            columns = database.execute("SELECT name FROM pragma_table_xinfo(?)", [table]).fetchall()
            yield from (("main", table, column) for (column,) in columns)


def _copy(cursor: sqlite3.Cursor, copy: Path) -> dict[str, str]:
    """Write the rows as text, and return each column's type. In SQLite, only the values tell it, down to the last."""
    names = spelling.column_names(column[0] for column in cursor.description)
    seen: dict[str, set[type]] = {name: set() for name in names}
    schema = pa.schema([(name, pa.string()) for name in names])
    with pq.ParquetWriter(copy, schema) as writer:
        while rows := cursor.fetchmany(BATCH_CELLS // len(names)):
            texts = []
            for name, values in zip(names, zip(*rows, strict=True), strict=True):
                seen[name].update(type(value) for value in values if value is not None and value != "")
                texts.append(_as_text(values))
            writer.write_table(pa.table(texts, schema=schema))
    return {name: _kind(types) for name, types in seen.items()}


def _as_text(values: Sequence[Any]) -> list[str | None]:
    return [
        None if value is None else (value.hex() if type(value) is bytes else str(value)) or None for value in values
    ]


def _kind(types: set[type]) -> str:
    if not types or not types <= {int, float}:
        return "VARCHAR"
    return "DOUBLE" if float in types else "BIGINT"
