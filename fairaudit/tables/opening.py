"""From what the user gave as `data` to a table."""

import glob
import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import duckdb
import narwhals as nw

from fairaudit.errors import InputError, one_line
from fairaudit.tables.delimited import read_delimited
from fairaudit.tables.header import column_names
from fairaudit.tables.table import DataTable, Source

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}


def open_table(data: Any, wanted: Collection[str] = (), sheet: str | None = None) -> DataTable:
    """Open a path or a data frame. The `wanted` column names help to find a file's header."""
    if isinstance(data, str | os.PathLike):
        return _open_files(Path(data).expanduser(), wanted, sheet)
    if nw.dependencies.is_pandas_dataframe(data):
        data = _with_plain_names(data)
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"data must be a path, a dataset's name or a data frame, not a {type(data).__name__}. Put the columns "
            "in one frame first: pandas.DataFrame({...}) aligns Series by their index."
        )
    return DataTable(frame, Source(frame, "the data frame"))


def files_at(path: Path) -> list[Path]:
    """The file itself, or the Parquet files in a folder or matching a pattern."""
    if path.is_file():
        return [path]
    found = path.rglob("*") if path.is_dir() else map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
    # Spark and Hive mark what is not data with a leading underscore or dot.
    return sorted(
        each
        for each in found
        if each.suffix.lower() in PARQUET
        and each.is_file()
        and not any(part.startswith(("_", ".")) for part in each.parts[len(path.parts) - (not path.is_dir()) :])
    )


def from_batches(batches: Iterable[nw.DataFrame[Any]], like: DataTable) -> DataTable:
    """A table of the batches: in memory if `like` is, and otherwise on disk."""
    if isinstance(like.frame, nw.DataFrame):
        return replace(like, frame=nw.concat(list(batches)))
    import pyarrow.parquet as pq

    connection, scratch = _engine()
    like.source.resources += [connection, scratch]
    parts = []
    for index, batch in enumerate(batches):
        parts.append(f"{scratch.name}/{index}.parquet")
        pq.write_table(batch.to_arrow(), parts[-1])
    return replace(like, frame=nw.from_native(connection.read_parquet([glob.escape(part) for part in parts])))


def sha256(*paths: Path) -> str:
    """Of a file. For several, of their hashes in order, one to a line."""
    if len(paths) > 1:
        return hashlib.sha256("".join(f"{sha256(path)}\n" for path in paths).encode()).hexdigest()
    with paths[0].open("rb") as file:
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
    # Keeping what was read would make memory grow with the file.
    connection.execute("SET enable_external_file_cache = false")
    return connection, scratch


def _open_files(path: Path, wanted: Collection[str], sheet: str | None) -> DataTable:
    files = files_at(path)
    if not files:
        raise InputError(f"there is no Parquet file in {path}. A folder or a pattern is read only as Parquet.")
    kind = Path(files[0].name.lower().removesuffix(".gz")).suffix
    if sheet is not None and kind not in WORKBOOKS:
        raise InputError(f"--sheet applies to a workbook, and {path.name} is not one. Leave it out.")
    connection, scratch = _engine()
    row_number: Callable[[int], int] | None = None
    try:
        if kind in PARQUET:
            names = [glob.escape(str(each)) for each in files]
            relation = connection.read_parquet(names, union_by_name=True, hive_partitioning=not path.is_file())
        elif kind in (".jsonl", ".ndjson", ".json"):
            relation = connection.read_json(glob.escape(str(path)), sample_size=-1)
            # A column with values of several types comes as JSON, in which text keeps its quotes.
            relation = relation.select(*map(_plain_json, relation.columns, relation.dtypes))
        elif kind in WORKBOOKS:
            from fairaudit.tables.excel import read_workbook

            cells, row_number = read_workbook(path, sheet, wanted)
            relation = connection.from_arrow(cells)
        else:
            relation, row_number = read_delimited(connection, path, wanted, Path(scratch.name))
    except (OSError, EOFError, UnicodeError, duckdb.Error) as error:
        raise InputError(f"cannot read {path}: {one_line(error)}. Check the file, or save it again.") from None
    frame = nw.from_native(relation)
    source = Source(frame, path.name, _hashing(files), untyped=row_number is not None, resources=[connection, scratch])
    return DataTable(frame, replace(source, row_number=row_number or source.row_number))


def _hashing(files: list[Path]) -> Callable[[], str]:
    """Hash the files while they are counted. The thread is a daemon, so that a refusal does not wait for it."""
    digest = cache(partial(sha256, *files))
    thread = Thread(target=digest, daemon=True)
    thread.start()

    def result() -> str:
        thread.join()
        return digest()

    return result


def _plain_json(name: str, dtype: object) -> duckdb.Expression:
    column = duckdb.SQLExpression('"' + name.replace('"', '""') + '"')
    if str(dtype) != "JSON":
        return column
    return duckdb.FunctionExpression("json_extract_string", column, duckdb.ConstantExpression("$")).alias(name)
