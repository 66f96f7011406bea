"""The built-in ways to read data: frames, files of many formats, and databases."""

import os
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from fairaudit import InputError, Source, SourceRequest, SourceTable, hookimpl
from fairaudit_plugins.sources.csv_pattern import is_pattern, read_csv_pattern
from fairaudit_plugins.sources.delimited import read_delimited
from fairaudit_plugins.sources.frames import is_frame, read_frame
from fairaudit_plugins.sources.json_lines import read_json
from fairaudit_plugins.sources.parquet import PARQUET, is_folder_or_pattern, read_parquet, read_parquet_files
from fairaudit_plugins.sources.signatures import HEAD_BYTES, format_of

DATABASE_OPTIONS = {"table", "query"}


def _is_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and os.path.isfile(os.path.expanduser(data))  # noqa: PTH111, PTH113


def _is_file_of(kind: str, data: Any) -> bool:
    """By its first bytes, since a database file may have any ending or none."""
    if not _is_file(data):
        return False
    with Path(data).expanduser().open("rb") as file:
        return format_of(file.read(HEAD_BYTES)) == kind


def _is_postgres_address(data: Any) -> bool:
    return isinstance(data, str) and bool(re.match(r"postgres(ql)?(\+\w+)?://", data, re.IGNORECASE))


def _lazy(module: str, function: str) -> Callable[[SourceRequest], SourceTable]:
    """A reader whose libraries are imported only when it is used."""
    return lambda request: getattr(import_module(f"{__name__}.{module}"), function)(request)


def _read_postgres(request: SourceRequest) -> SourceTable:
    try:
        from fairaudit_plugins.sources.postgres import read_postgres
    except ImportError:
        raise InputError(
            "reading PostgreSQL needs the postgres extra. In fairaudit's folder, run: pip install '.[postgres]'"
        ) from None
    return read_postgres(request)


def _or_gzipped(*suffixes: str) -> list[str]:
    return [*suffixes, *(f"{suffix}.gz" for suffix in suffixes)]


@hookimpl
def fairaudit_sources() -> list[Source]:
    # These give way to any plugin that reads the same files.
    yielding = partial(Source, last_resort=True)
    statistical = partial(yielding, read=_lazy("statistical", "read_statistical"), uses={"encoding"})
    return [
        Source(
            name="frame",
            meaning="A pandas, Polars, PyArrow, DuckDB or PySpark frame.",
            accepts=is_frame,
            read=read_frame,
        ),
        Source(
            name="csv",
            meaning="Text separated by commas, semicolons, tabs or bars.",
            suffixes=_or_gzipped(".csv", ".tsv", ".txt"),
            read=read_delimited,
            uses={"encoding"},
        ),
        Source(
            name="workbook",
            meaning="An Excel or OpenDocument workbook.",
            suffixes=[".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"],
            read=_lazy("excel", "read_workbook"),
            uses={"sheet"},
        ),
        Source(name="parquet", meaning="A Parquet file.", suffixes=PARQUET, read=read_parquet),
        Source(
            name="json-lines",
            meaning="A JSON object for each row, or a table as pandas writes it in JSON.",
            suffixes=_or_gzipped(".jsonl", ".ndjson", ".json"),
            read=read_json,
            uses={"encoding"},
        ),
        yielding(
            name="feather",
            meaning="A Feather or Arrow file.",
            suffixes=[".feather", ".arrow", ".arrows", ".ipc"],
            read=_lazy("feather", "read_feather"),
        ),
        statistical(name="stata", meaning="A Stata file, with its value labels.", suffixes=[".dta"]),
        statistical(name="spss", meaning="An SPSS file, with its value labels.", suffixes=[".sav", ".zsav"]),
        statistical(name="sas", meaning="A SAS file, with its catalog's labels.", suffixes=[".sas7bdat", ".xpt"]),
        yielding(
            name="zip",
            meaning="The data file in a zip archive.",
            suffixes=[".zip"],
            read=_lazy("archive", "read_archive"),
            uses={"sheet", "encoding", *DATABASE_OPTIONS},
        ),
        yielding(
            name="sqlite-file",
            meaning="A table or query in a SQLite file.",
            accepts=partial(_is_file_of, "sqlite"),
            read=_lazy("sqlite_file", "read_sqlite"),
            uses=DATABASE_OPTIONS,
        ),
        yielding(
            name="duckdb-file",
            meaning="A table or query in a DuckDB file.",
            accepts=partial(_is_file_of, "duckdb"),
            read=_lazy("duckdb_file", "read_duckdb"),
            uses=DATABASE_OPTIONS,
        ),
        yielding(
            name="postgres",
            meaning="A table or query at a postgresql:// address.",
            accepts=_is_postgres_address,
            read=_read_postgres,
            uses=DATABASE_OPTIONS,
        ),
        yielding(
            name="other-text",
            meaning="A text file that no other source takes, read as CSV.",
            accepts=_is_file,
            read=read_delimited,
            uses={"encoding"},
        ),
        yielding(
            name="parquet-folder",
            meaning="The Parquet files in a folder, or those that match a pattern.",
            accepts=is_folder_or_pattern,
            read=read_parquet_files,
        ),
        yielding(
            name="csv-pattern",
            meaning="The CSV files that match a pattern.",
            accepts=is_pattern,
            read=read_csv_pattern,
            uses={"encoding"},
        ),
    ]
