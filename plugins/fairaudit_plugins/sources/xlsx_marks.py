"""The marks of the sheets in an .xlsx or .xlsm file. Patterns find them several times as fast as an XML parser."""

import re
import zipfile
from collections.abc import Collection, Iterator
from functools import reduce
from typing import IO
from xml.etree import ElementTree

from fairaudit_plugins.sources.sheet_marks import SheetMarks

CHUNK_BYTES = 1 << 23
_ROW_END = re.compile(rb"</(?:\w+:)?row>")
_ROW = re.compile(rb"<(?:\w+:)?row\b([^>]*)>")
_ROW_NUMBER = re.compile(rb'\br="(\d+)"')
_HIDDEN = re.compile(rb'\bhidden="(?:1|true)"')
#: A cell that has only a style closes at once, with />.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>\s*<(?!/)')
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)
_REFERENCE = re.compile(rb'\br="([A-Z]+)(\d+)"')


def xlsx_marks(archive: zipfile.ZipFile, names: Collection[str]) -> dict[str, SheetMarks]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    parts = sheet_parts(archive, "xl/_rels/workbook.xml.rels")
    is_stale = any(tag.get("fullCalcOnLoad") in ("1", "true") for tag in book.iterfind("{*}calcPr"))
    found = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        if (name := sheet.attrib["name"]) in names and link in parts:
            with archive.open(parts[link]) as xml:
                found[name] = _marks(xml, is_stale=is_stale)
    return found


def sheet_parts(archive: zipfile.ZipFile, links_part: str) -> dict[str, str]:
    """From the id of each of the workbook's links to the file that it leads to."""
    stored = {name.lower(): name for name in archive.namelist()}
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in ElementTree.fromstring(archive.read(links_part))}
    paths = {link: "xl/" + target.lstrip("/").removeprefix("xl/").lower() for link, target in targets.items()}
    return {link: stored[path] for link, path in paths.items() if path in stored}


def _marks(xml: IO[bytes], *, is_stale: bool) -> SheetMarks:
    marks, row = SheetMarks(), 0
    zeros: dict[int, int] = {}
    calculated: set[int] = set()
    for chunk in _whole_rows(xml):
        for attributes in _ROW.findall(chunk):
            row = int(number[1]) if (number := _ROW_NUMBER.search(attributes)) else row + 1
            if _HIDDEN.search(attributes):
                marks.hidden_rows.add(row - 1)
        if cells := _FILLED_CELL.findall(chunk):
            marks.filled += len(cells)
            marks.height = max(marks.height, int(cells[-1][1]))
            marks.width = max(marks.width, *(_column(letters) + 1 for letters in {cell[0] for cell in cells}))
        for attributes, result in _FORMULA.findall(chunk) if b"f>" in chunk else ():
            if not (place := _REFERENCE.search(attributes)):
                continue
            column = _column(place[1])
            # A formula that gives "" has the type str.
            if not result and b't="str"' not in attributes:
                marks.uncalculated[column] = int(place[2]) - 1
            elif result == b"0":
                zeros[column] = int(place[2]) - 1
            else:
                calculated.add(column)
    if is_stale:
        # XlsxWriter stores 0 for every formula, and asks Excel to calculate them when it opens the file.
        marks.uncalculated |= {column: last for column, last in zeros.items() if column not in calculated}
    return marks


def _whole_rows(xml: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := xml.read(CHUNK_BYTES):
        end = _ROW_END.search(chunk)
        if end:
            yield rest + chunk[: end.end()]
        rest = chunk[end.end() :] if end else rest + chunk
    yield rest


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0) - 1
