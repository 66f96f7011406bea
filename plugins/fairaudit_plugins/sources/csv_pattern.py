"""Several CSV files as one table."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit.errors import listing
from fairaudit_plugins.sources.delimited import read_delimited
from fairaudit_plugins.sources.patterns import fixed_folder, matching_files


class RowOfFile(int):
    """A row's number that prints with its file's name, as in 'row 17 of march.csv'."""

    file_name = ""

    def __format__(self, spec: str) -> str:
        return f"{int(self):{spec}} of {self.file_name}"


def is_pattern(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and bool(matching_files(Path(data).expanduser()))


def read_csv_pattern(request: SourceRequest) -> SourceTable:
    """Each file is read as it would be alone, and copied once, so that a fault in it is told with its name."""
    workspace, files = request.workspace, matching_files(request.path)
    names = [file.relative_to(fixed_folder(request.path)).as_posix() for file in files]
    others = tuple(suffix for source in request.sources if source.name != "csv" for suffix in source.suffixes)
    if strangers := [name for name in names if name.lower().endswith(others)]:
        raise InputError(
            f"a pattern reads CSV or Parquet files, and this one matches {listing(strangers)}. Narrow it, or save "
            "those files as CSV."
        )
    tables = [read_delimited(replace(request, data=file, path=file)) for file in files]
    for name, table in zip(names, tables, strict=True):
        _refuse_other_columns(name, table.frame.columns, names[0], tables[0].frame.columns)
    copies = [_copy(request, table, name, tables[0].frame.columns) for name, table in zip(names, tables, strict=True)]
    sizes = [len(workspace.read_parquet([copy])) for copy in copies]

    def row_number(position: int) -> int:
        for name, table, size in zip(names, tables, sizes, strict=True):
            if position < size and table.row_number:
                number = RowOfFile(table.row_number(position))
                number.file_name = name
                return number
            position -= size
        raise IndexError(position)

    separators = {table.separator for table in tables}
    return SourceTable(
        frame=workspace.read_parquet(copies),
        files=files,
        untyped=True,
        separator=separators.pop() if len(separators) == 1 else None,
        cautions=_cautions(tables),
        row_number=row_number,
    )


def _refuse_other_columns(name: str, columns: Sequence[str], first_name: str, first: Sequence[str]) -> None:
    def without(some: Sequence[str], others: Sequence[str]) -> list[str]:
        known = set(map(spelling.key, others))
        return [f"'{column}'" for column in some if spelling.key(column) not in known]

    differences = {"lacks": without(first, columns), "also has": without(columns, first)}
    if told := [f"{verb} {listing(found)}" for verb, found in differences.items() if found]:
        raise InputError(
            f"{name} does not have the columns of {first_name}: it {' and '.join(told)}. Give the files the same "
            "columns, or narrow the pattern."
        )


def _copy(request: SourceRequest, table: SourceTable, name: str, columns: Sequence[str]) -> Path:
    """With the `columns` in their order and spelling."""
    own = {spelling.key(column): position for position, column in enumerate(table.frame.columns, start=1)}
    chosen = [duckdb.SQLExpression(f"#{own[spelling.key(column)]}").alias(column) for column in columns]
    copy = request.workspace.new_path(".parquet")
    try:
        table.frame.select(*chosen).write_parquet(str(copy))
    except duckdb.InvalidInputException as error:
        line = re.search(r"CSV Error on Line: (\d+)", str(error))
        place = f"row {int(line[1]):,} of {name}" if line else name
        raise InputError(
            f"{place} cannot be read as CSV. Look for more or fewer cells than the header has, a quote that is not "
            "closed, or text in another encoding."
        ) from None
    return copy


def _cautions(tables: Sequence[SourceTable]) -> list[str]:
    """Page 1 has no room for a sentence about each of many files."""
    cautions = [caution for table in tables for caution in table.cautions]
    return cautions if len(cautions) < 3 else [f"{cautions[0]} {len(cautions) - 1:,} more files are not UTF-8 either."]
