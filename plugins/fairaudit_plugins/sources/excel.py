"""Workbooks, read as text so that NA, None and leading zeros survive."""

import re
import zipfile
from collections.abc import Collection
from functools import partial, reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit.errors import did_you_mean, listing
from fairaudit_plugins.sources.header import HEADER_WITHIN, find_header, refuse_totals

MAX_UNPACKED_BYTES = 1 << 30
#: A sheet is held as a rectangle, so one stray cell far from the data could fill the memory.
MAX_CELLS = 100_000_000
_WIDE_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW = re.compile(rb'<row r="(\d+)"[^>]*[^>/]><c [^>/]*>')


def read_workbook(request: SourceRequest) -> SourceTable:
    path, sheet, wanted = request.path, request.config.sheet, request.wanted
    _refuse_oversized(path)
    try:
        merges = path.suffix.lower() != ".ods"
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is not None:
                if (found := spelling.find(sheet, names)) is None:
                    raise InputError(f"{path.name} has no sheet '{sheet}'. {did_you_mean(sheet, names)}")
                names = [found]
            chosen = _only_fitting(
                [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names], wanted, path
            )
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    # By default a cell such as #DIV/0! would be read as empty.
    rows: list[list[Any]] = chosen.to_python(preserve_errors=True)
    position, _ = find_header(rows, wanted)
    top, left = chosen.start or (0, 0)
    for (first, column), (last, _) in chosen.merged_cell_ranges or ():
        if position < first - top < len(rows) and 0 <= column - left < chosen.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    filled = [index for index in range(position + 1, len(rows)) if any(cell != "" for cell in rows[index])]
    body = [rows[index] for index in filled]
    refuse_totals(body, path.name)
    columns = {
        name: pa.array([_text(row[index]) for row in body], pa.string())
        for index, name in enumerate(spelling.column_names(rows[position]))
    }
    relation = request.workspace.engine.from_arrow(pa.table(columns))
    return SourceTable(frame=relation, untyped=True, row_number=lambda position: top + filled[position] + 1)


def _only_fitting(sheets: list[CalamineSheet], wanted: Collection[str], path: Path) -> CalamineSheet:
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    matches = [find_header(sheet.to_python(nrows=HEADER_WITHIN), wanted)[1] for sheet in sheets]
    best = [sheet for sheet, count in zip(sheets, matches, strict=True) if count == max(matches)]
    if len(best) > 1:
        raise InputError(
            f"{path.name} has several sheets that could be the data ({listing(sheet.name for sheet in best)}). "
            f"Choose one, for example: --sheet '{best[0].name}'"
        )
    return best[0]


def _refuse_oversized(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path.name} unpacks to {size / 2**30:.1f} GB, and the limit is 1 GB. Save the sheet as CSV."
            )
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            width = height = 0
            with archive.open(name) as xml:
                for part in iter(partial(xml.read, 1 << 24), b""):
                    letters = set(_WIDE_CELL.findall(part))
                    width = max([width, *(reduce(lambda at, code: at * 26 + code - 64, word, 0) for word in letters)])
                    height = max([height, *map(int, _ROW.findall(part)[-1:])])
            if width * height > MAX_CELLS:
                raise InputError(
                    f"a sheet of {path.name} spans {height:,} rows and {width:,} columns, which is over "
                    f"{MAX_CELLS:,} cells. Delete any stray cell far from the data, or save the sheet as CSV."
                )


def _text(cell: object) -> str | None:
    return (cell if isinstance(cell, str) else spelling.tidy(cell)) or None
