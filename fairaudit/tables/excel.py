"""Workbooks, read as text so that NA, None and leading zeros survive."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean, listing
from fairaudit.tables.header import column_names, find_header


def read_workbook(path: Path, sheet: str | None, wanted: Collection[str]) -> pa.Table:
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is not None and (found := spelling.find(sheet, names)) is None:
                raise InputError(f"{path.name} has no sheet '{sheet}'. {did_you_mean(sheet, names)}")
            chosen = [found] if sheet is not None and found else names
            sheets = {name: book.get_sheet_by_name(name).to_python() for name in chosen}
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    rows = _only_fitting({name: rows for name, rows in sheets.items() if rows}, wanted, path)
    position, _ = find_header(rows, wanted)
    body = [row for row in rows[position + 1 :] if any(cell != "" for cell in row)]
    return pa.table(
        {
            name: pa.array([_text(row[index]) for row in body], pa.string())
            for index, name in enumerate(column_names(rows[position]))
        }
    )


def _only_fitting(sheets: dict[str, list[list[Any]]], wanted: Collection[str], path: Path) -> list[list[Any]]:
    if not sheets:
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    matches = {name: find_header(rows, wanted)[1] for name, rows in sheets.items()}
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if len(best) > 1:
        raise InputError(
            f"{path.name} has several sheets that could be the data ({listing(best)}). "
            f"Choose one, for example: --sheet '{best[0]}'"
        )
    return sheets[best[0]]


def _text(cell: object) -> str | None:
    return (cell if isinstance(cell, str) else spelling.tidy(cell)) or None
