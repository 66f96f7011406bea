"""Workbooks, read as text so that NA, None and leading zeros survive."""

import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit.errors import did_you_mean, listing
from fairaudit_plugins.sources.binary_marks import xls_marks, xlsb_marks
from fairaudit_plugins.sources.columns import count_wanted
from fairaudit_plugins.sources.header import HEADER_WITHIN, find_header, read_header
from fairaudit_plugins.sources.ods_marks import ods_marks
from fairaudit_plugins.sources.sheet_marks import Place, SheetMarks
from fairaudit_plugins.sources.signatures import refuse_other_formats
from fairaudit_plugins.sources.xlsx_marks import xlsx_marks

MAX_UNPACKED_BYTES = 1 << 30
#: A sheet is held as a rectangle, at 32 bytes a cell, so one stray cell far from the data could fill the memory.
MAX_EMPTY_CELLS = 20_000_000


class Sheet(NamedTuple):
    cells: CalamineSheet
    marks: SheetMarks
    merges: Sequence[tuple[Place, Place]]

    def rows(self, most: int | None = None) -> list[list[Any]]:
        """From cell A1. A merged cell fills the rows that it spans."""
        # By default a cell such as #DIV/0! would be read as empty.
        rows: list[list[Any]] = self.cells.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
        for (first, column), (last, _) in self.merges:
            for row in rows[first + 1 : last + 1] if rows and column < len(rows[0]) else ():
                row[column] = rows[first][column]
        return rows

    def header(self, wanted: Collection[str]) -> tuple[int, int]:
        """The position of its last row, and how many of the wanted names it has."""
        top = (self.cells.start or (0, 0))[0]
        rows = self.rows(top + HEADER_WITHIN)
        position, matches = find_header(rows[top:], wanted)
        position += top
        # A name that is merged with the cell below it makes that row part of the header.
        ends = [
            last
            for (first, column), (last, _) in self.merges
            if first <= position < last < len(rows) and column < len(rows[0])
            if (count_wanted([rows[first][column]], wanted) if matches else last == position + 1)
        ]
        return max(ends, default=position), matches


def read_workbook(request: SourceRequest) -> SourceTable:
    path, wanted = request.path, request.wanted
    refuse_other_formats(path, "zip", "xls")
    sheet = _only_fitting(_load(path, request.config.sheet), wanted, path)
    rows, (position, _) = sheet.rows(), sheet.header(wanted)
    left = (sheet.cells.start or (0, 0))[1]
    header = read_header([row[left:] for row in rows[: position + 1]], wanted, path.name)
    names = dict(enumerate(spelling.column_names(header), start=left))
    uncalculated = [
        names[column] for column, last in sheet.marks.uncalculated.items() if last > position and column in names
    ]
    cautions = _check_formulas(uncalculated, request)
    filled = [index for index in range(position + 1, len(rows)) if any(cell != "" for cell in rows[index])]
    body = [rows[index] for index in filled]
    if hidden := len(sheet.marks.hidden_rows.intersection(filled)):
        cautions.append(
            f"{hidden:,} of the {len(filled):,} rows in {path.name} are hidden or filtered out there, and were read "
            "like the rest. To leave them out, use --exclude, or delete them."
        )
    columns = {
        name: pa.array([_text(row[index]) for row in body], pa.string())
        for index, name in names.items()
        if header[index - left] or any(row[index] != "" for row in body)
    }
    relation = request.workspace.engine.from_arrow(pa.table(columns))
    return SourceTable(frame=relation, untyped=True, cautions=cautions, row_number=lambda row: filled[row] + 1)


def _load(path: Path, named: str | None) -> list[Sheet]:
    """The sheet of that name, or else all of them."""
    parts = _parts(path)
    is_ods = "content.xml" in parts
    marks: dict[str, SheetMarks] = {}
    if is_ods:
        # Calamine loads all of this format's sheets as it opens the file.
        with zipfile.ZipFile(path) as archive:
            _refuse_stray_cells(marks := ods_marks(archive), path)
    try:
        # Given no name, calamine goes by the content: many an .xls file is really an .xlsx file.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if named is not None:
                if (found := spelling.find(named, names)) is None:
                    raise InputError(f"{path.name} has no sheet '{named}'. {did_you_mean(named, names)}")
                names = [found]
            if not is_ods:
                _refuse_stray_cells(marks := _excel_marks(path, parts, names), path)
            loaded = [book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in names]
    except BaseException as error:
        # A panic in calamine is no Exception, and would end the command with the exit code of a failed audit.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    pairs = [(cells, marks.get(cells.name, SheetMarks())) for cells in loaded if cells.height]
    return [Sheet(cells, own, own.merges if is_ods else cells.merged_cell_ranges) for cells, own in pairs]


def _parts(path: Path) -> list[str]:
    """The files inside it, unless it is in the old .xls format."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return []
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path.name} unpacks to {size / 2**30:.1f} GB, and the limit is 1 GB. Save the sheet as CSV."
            )
        return archive.namelist()


def _excel_marks(path: Path, parts: Collection[str], names: Collection[str]) -> dict[str, SheetMarks]:
    if not parts:
        return xls_marks(path, names)
    with zipfile.ZipFile(path) as archive:
        return xlsb_marks(archive, names) if "xl/workbook.bin" in parts else xlsx_marks(archive, names)


def _refuse_stray_cells(marks: Mapping[str, SheetMarks], path: Path) -> None:
    if sum(sheet.empty for sheet in marks.values()) > MAX_EMPTY_CELLS:
        name, sheet = max(marks.items(), key=lambda item: item[1].empty)
        raise InputError(
            f"the sheet '{name}' of {path.name} spans {sheet.height:,} rows and {sheet.width:,} columns, with only "
            f"{sheet.filled:,} cells filled. Delete any stray cell far from the data, or save the data as CSV."
        )


def _only_fitting(sheets: list[Sheet], wanted: Collection[str], path: Path) -> Sheet:
    if not sheets:
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    matches = [sheet.header(wanted)[1] for sheet in sheets]
    best = [sheet for sheet, count in zip(sheets, matches, strict=True) if count == max(matches)]
    if len(best) > 1:
        names = [sheet.cells.name for sheet in best]
        raise InputError(
            f"{path.name} has several sheets that could be the data ({listing(names)}). "
            f"Choose one, for example: --sheet '{names[0]}'"
        )
    return best[0]


def _check_formulas(uncalculated: Sequence[str], request: SourceRequest) -> list[str]:
    """Refuse formulas with no result in a column that has a role, and tell of any others."""
    needed = [name for name in uncalculated if count_wanted([name], [*request.wanted, *request.config.features])]
    problem = (
        f"{request.path.name} has formulas whose results were never saved, in {listing(needed or uncalculated)}. "
        "Open it in Excel or LibreOffice, recalculate it, and save it."
    )
    if needed:
        raise InputError(problem)
    return [problem] if uncalculated else []


def _text(cell: object) -> str | None:
    return (cell if isinstance(cell, str) else spelling.tidy(cell)) or None
