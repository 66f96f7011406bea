"""The built-in ways to read data: frames, delimited text, workbooks, Parquet and JSON Lines."""

import os
from typing import Any

import narwhals as nw

from fairaudit import Source, SourceRequest, SourceTable, hookimpl
from fairaudit_plugins.sources.delimited import read_delimited
from fairaudit_plugins.sources.json_lines import read_json_lines
from fairaudit_plugins.sources.parquet import PARQUET, is_folder_or_pattern, read_parquet


def _is_frame(data: Any) -> bool:
    is_pandas = nw.dependencies.is_pandas_dataframe(data)
    return is_pandas or isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)


def _is_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and os.path.isfile(os.path.expanduser(data))  # noqa: PTH111, PTH113


def _read_workbook(request: SourceRequest) -> SourceTable:
    from fairaudit_plugins.sources.excel import read_workbook

    return read_workbook(request)


def _or_gzipped(*suffixes: str) -> list[str]:
    return [*suffixes, *(f"{suffix}.gz" for suffix in suffixes)]


@hookimpl
def fairaudit_sources() -> list[Source]:
    return [
        Source(
            name="frame",
            meaning="A pandas, Polars, PyArrow, DuckDB or PySpark frame.",
            accepts=_is_frame,
            read=lambda request: SourceTable(frame=request.data, name="the data frame"),
        ),
        Source(
            name="csv",
            meaning="Text separated by commas, semicolons, tabs or bars.",
            suffixes=_or_gzipped(".csv", ".tsv", ".txt"),
            read=read_delimited,
        ),
        Source(
            name="workbook",
            meaning="An Excel or OpenDocument workbook.",
            suffixes=[".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"],
            read=_read_workbook,
            uses={"sheet"},
        ),
        Source(name="parquet", meaning="A Parquet file.", suffixes=PARQUET, read=read_parquet),
        Source(
            name="json-lines",
            meaning="A JSON object for each row.",
            suffixes=_or_gzipped(".jsonl", ".ndjson", ".json"),
            read=read_json_lines,
        ),
        Source(
            name="other-text",
            meaning="A file that no other source takes, read as CSV.",
            accepts=_is_file,
            last_resort=True,
            read=read_delimited,
        ),
        Source(
            name="parquet-folder",
            meaning="The Parquet files in a folder, or those that match a pattern.",
            accepts=is_folder_or_pattern,
            last_resort=True,
            read=read_parquet,
        ),
    ]
