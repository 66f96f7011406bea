"""The marks of the sheets in an OpenDocument file."""

import zipfile
from xml.etree.ElementTree import Element, iterparse

from fairaudit_plugins.sources.sheet_marks import SheetMarks

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def ods_marks(archive: zipfile.ZipFile) -> dict[str, SheetMarks]:
    found, marks, row = {}, SheetMarks(), 0
    with archive.open("content.xml") as xml:
        for _, tag in iterparse(xml):
            if tag.tag == f"{TABLE}table-row":
                _mark_rows(marks, tag, row)
                row += _count(tag, "rows-repeated")
                tag.clear()
            elif tag.tag == f"{TABLE}table":
                found[tag.get(f"{TABLE}name", "")], marks, row = marks, SheetMarks(), 0
    return found


def _mark_rows(marks: SheetMarks, tag: Element, row: int) -> None:
    """One tag stands for a run of equal rows, or of equal cells."""
    rows, column, filled = _count(tag, "rows-repeated"), 0, 0
    for cell in tag:
        columns = _count(cell, "columns-repeated")
        if VALUE_TYPE in cell.attrib:
            filled += columns
            marks.width = max(marks.width, column + columns)
        # LibreOffice gives a formula whose result is "" no type, but an empty paragraph.
        elif f"{TABLE}formula" in cell.attrib and not len(cell):
            marks.uncalculated[column] = row
        last = row + _count(cell, "rows-spanned") - 1, column + _count(cell, "columns-spanned") - 1
        if last != (row, column):
            marks.merges.append(((row, column), last))
        column += columns
    if filled:
        marks.filled += filled * rows
        marks.height = row + rows
        if tag.get(f"{TABLE}visibility") in ("collapse", "filter"):
            marks.hidden_rows.update(range(row, row + rows))


def _count(tag: Element, what: str) -> int:
    return int(tag.get(f"{TABLE}number-{what}", 1))
