"""Parquet: a file, a folder of them with any Hive partitions, or a pattern."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit.errors import listing
from fairaudit_plugins.sources.columns import quoted, with_names
from fairaudit_plugins.sources.patterns import fixed_folder, matching_files
from fairaudit_plugins.sources.signatures import refuse_other_formats

PARQUET = (".parquet", ".pq")
#: How Hive, Spark and DuckDB name the partition of the rows that have no value.
NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")
FILE_COLUMN = "fairaudit file"


def is_folder_or_pattern(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    path = Path(data).expanduser()
    return path.is_dir() or bool(_files_at(path))


def read_parquet(request: SourceRequest) -> SourceTable:
    refuse_other_formats(request.path, "parquet", "binary")
    relation = request.workspace.read_parquet([request.path])
    return SourceTable(frame=_with_own_names(relation, request.path))


def read_parquet_files(request: SourceRequest) -> SourceTable:
    path = request.path
    if not (files := _files_at(path)):
        raise InputError(
            f"there is no Parquet file in {path}. A folder is read only as Parquet. For CSV files, give a pattern "
            f"in quotes: --data '{path / '*.csv'}'"
        )
    relation = _with_own_names(request.workspace.read_parquet(files, FILE_COLUMN), files[0])
    partitions = [_partition(file.relative_to(_top(path))) for file in files]
    # Only folders below the one that was given are partitions, and a column in the files has the last word.
    keys = dict.fromkeys(key for partition in partitions for key in partition)
    columns = [
        _by_file([partition.get(key) for partition in partitions]).alias(key)
        for key in keys
        if spelling.find(key, relation.columns) is None
    ]
    others = [] if path.is_dir() else [file.name for file in _files_at(path, parquet=False)]
    return SourceTable(
        frame=relation.select(duckdb.StarExpression(exclude=[FILE_COLUMN]), *columns),
        files=files,
        cautions=[f"Only Parquet files were read, and not {listing(others, most=3)}."] if others else [],
    )


def _top(path: Path) -> Path:
    return path.absolute() if path.is_dir() else fixed_folder(path)


def _files_at(path: Path, *, parquet: bool = True) -> list[Path]:
    """The Parquet files there, or else the others."""
    top = _top(path)
    found = top.rglob("*") if path.is_dir() else matching_files(path)
    files = [file for file in found if (file.suffix.lower() in PARQUET) == parquet and file.is_file()]
    # Spark and Hive mark what is not data with a leading underscore or dot.
    return sorted(file for file in files if not any(part[0] in "_." for part in file.relative_to(top).parts))


def _partition(file: Path) -> dict[str, str | None]:
    pairs = [folder.split("=", 1) for folder in file.parent.parts if "=" in folder[1:]]
    return {unquote(key): None if value in NO_VALUE else unquote(value) for key, value in pairs}


def _by_file(values: list[str | None]) -> duckdb.Expression:
    """Each row gets its file's value. Whole numbers become numbers, but 007 stays text."""
    is_whole = all(value is None or re.fullmatch(r"0|-?[1-9]\d{0,17}", value) for value in values)
    constants = duckdb.FunctionExpression("list_value", *map(duckdb.ConstantExpression, values))
    chosen = duckdb.FunctionExpression("list_extract", constants, duckdb.SQLExpression(f"{quoted(FILE_COLUMN)} + 1"))
    return chosen.cast(duckdb.sqltype("BIGINT" if is_whole else "VARCHAR"))


def _with_own_names(relation: duckdb.DuckDBPyRelation, file: Path) -> duckdb.DuckDBPyRelation:
    """A name such as sex_1 may be DuckDB's for a second column named sex or Sex."""
    known = set(map(str.casefold, relation.columns))
    if not any(name.endswith("_1") and name[:-2] in known for name in known):
        return relation
    import pyarrow.parquet as pq

    names = pq.read_schema(file).names
    return with_names(relation, [*names, *relation.columns[len(names) :]])
