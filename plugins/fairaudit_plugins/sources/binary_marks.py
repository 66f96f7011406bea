"""The marks of the sheets in Excel's two binary formats, .xlsb and .xls."""

import io
import struct
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

from fairaudit_plugins.sources.sheet_marks import SheetMarks
from fairaudit_plugins.sources.xlsx_marks import sheet_parts

#: The kinds of record in [MS-XLSB]: BrtRowHdr, BrtCellRk to BrtFmlaError, and BrtBundleSh.
ROW, FILLED_CELLS, SHEET = 0, range(2, 12), 156
#: BrtRowHdr's flag fDyZero, in its twelfth byte.
HIDDEN = 0x10


def xlsb_marks(archive: zipfile.ZipFile, names: Collection[str]) -> dict[str, SheetMarks]:
    parts, found = sheet_parts(archive, "xl/_rels/workbook.bin.rels"), {}
    for kind, record in _records(archive.read("xl/workbook.bin")):
        if kind == SHEET:
            link, rest = _text(record[8:])
            if (name := _text(rest)[0]) in names and link in parts:
                found[name] = _marks(archive.read(parts[link]))
    return found


def xls_marks(path: Path, names: Collection[str]) -> dict[str, SheetMarks]:
    """Only hidden rows: the format is too small for a stray cell to matter."""
    import xlrd

    found = {}
    lenient = {"logfile": io.StringIO(), "ignore_workbook_corruption": True}
    with xlrd.open_workbook(path, formatting_info=True, on_demand=True, ragged_rows=True, **lenient) as book:
        for name in set(names) & set(book.sheet_names()):
            rows = book.sheet_by_name(name).rowinfo_map
            found[name] = SheetMarks(hidden_rows={row for row, about in rows.items() if about.hidden})
    return found


def _marks(sheet: bytes) -> SheetMarks:
    marks, row = SheetMarks(), 0
    for kind, record in _records(sheet):
        if kind == ROW:
            (row,) = struct.unpack_from("<I", record)
            if record[11] & HIDDEN:
                marks.hidden_rows.add(row)
        elif kind in FILLED_CELLS:
            marks.filled += 1
            marks.height, marks.width = row + 1, max(marks.width, struct.unpack_from("<I", record)[0] + 1)
    return marks


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each starts with its kind and its size."""
    position = 0
    while position < len(data):
        kind, position = _number(data, position)
        size, position = _number(data, position)
        yield kind, data[position : position + size]
        position += size


def _number(data: bytes, position: int) -> tuple[int, int]:
    """Seven bits to a byte, lowest first. The eighth bit says that another byte follows."""
    number = shift = 0
    while data[position] & 0x80:
        number, shift, position = number | (data[position] & 0x7F) << shift, shift + 7, position + 1
    return number | data[position] << shift, position + 1


def _text(data: bytes) -> tuple[str, bytes]:
    """Text that starts with its length, and the bytes after it."""
    end = 4 + 2 * max(struct.unpack_from("<i", data)[0], 0)
    return data[4:end].decode("utf_16_le"), data[end:]
