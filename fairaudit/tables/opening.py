"""From what the user gave as `data` to a table."""

import hashlib
import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import narwhals as nw

from fairaudit.errors import InputError, one_line
from fairaudit.tables.delimited import read_delimited
from fairaudit.tables.header import column_names
from fairaudit.tables.table import Table

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def open_table(data: Any, wanted: Collection[str] = (), sheet: str | None = None) -> Table:
    """Open a path or a data frame. The `wanted` column names help to find a file's header."""
    if isinstance(data, str | os.PathLike):
        return _open_file(Path(data).expanduser(), wanted, sheet)
    if nw.dependencies.is_pandas_dataframe(data):
        data = _with_plain_names(data)
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"data must be a path, a dataset's name or a data frame, not a {type(data).__name__}. Put the columns "
            "in one frame first: pandas.DataFrame({...}) aligns Series by their index."
        )
    return Table(frame, "the data frame")


def from_batches(batches: Iterable[nw.DataFrame[Any]], like: Table) -> Table:
    """A table of the batches: in memory if `like` is, and otherwise on disk."""
    if isinstance(like.frame, nw.DataFrame):
        return replace(like, frame=nw.concat(list(batches)))
    import pyarrow.parquet as pq

    connection, scratch = _engine()
    parts = []
    for index, batch in enumerate(batches):
        parts.append(f"{scratch.name}/{index}.parquet")
        pq.write_table(batch.to_arrow(), parts[-1])
    frame = nw.from_native(connection.read_parquet([escape(part) for part in parts]))
    return replace(like, frame=frame, resources=[connection, scratch])


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _with_plain_names(frame: Any) -> Any:
    """Distinct text names, and an index that cannot be mistaken for a column."""
    names = [str(name) for name in frame.columns]
    plain = frame.copy(deep=False)
    plain.columns = names if len(set(names)) == len(names) else column_names(names)
    plain.index = range(len(plain))
    return plain


def _engine() -> tuple[duckdb.DuckDBPyConnection, TemporaryDirectory[str]]:
    scratch = TemporaryDirectory(prefix="fairaudit-")
    # No extension may be fetched, and whatever spills from memory stays out of the user's folder.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": scratch.name})
    connection.execute("SET enable_progress_bar = false")
    return connection, scratch


def _open_file(path: Path, wanted: Collection[str], sheet: str | None) -> Table:
    connection, scratch = _engine()
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if sheet is not None and kind not in WORKBOOKS:
        raise InputError(f"--sheet applies to a workbook, and {path.name} is not one. Leave it out.")
    try:
        if kind in (".parquet", ".pq"):
            relation = connection.read_parquet(escape(str(path)))
        elif kind in (".jsonl", ".ndjson", ".json"):
            relation = connection.read_json(escape(str(path)), sample_size=-1)
        elif kind in WORKBOOKS:
            from fairaudit.tables.excel import read_workbook

            relation = connection.from_arrow(read_workbook(path, sheet, wanted))
        else:
            relation = read_delimited(connection, path, wanted, Path(scratch.name))
        digest = sha256(path)
    except (OSError, EOFError, UnicodeError, duckdb.Error) as error:
        raise InputError(f"cannot read {path}: {one_line(error)}. Check the file, or save it again.") from None
    untyped = all(str(dtype) == "VARCHAR" for dtype in relation.dtypes) and kind not in (".parquet", ".pq")
    return Table(nw.from_native(relation), path.name, digest, untyped, [connection, scratch])
