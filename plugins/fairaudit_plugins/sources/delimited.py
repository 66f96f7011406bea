"""CSV and its relatives, as people save them."""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from glob import escape
from itertools import islice
from typing import IO

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit_plugins.sources.header import HEADER_WITHIN, find_header, read_header
from fairaudit_plugins.sources.signatures import refuse_other_formats
from fairaudit_plugins.sources.text import SAMPLE_BYTES, compression, text_file

SEPARATORS = ",;\t|"
#: Also the size of DuckDB's buffer. Its default is 32 MB, all of which is read even to peek at the first rows.
MAX_ROW_BYTES = 4 << 20


def read_delimited(request: SourceRequest) -> SourceTable:
    """Every column is read as text: guessing types would turn a column of F into booleans, and 007 into 7."""
    path, wanted = request.path, request.wanted
    refuse_other_formats(path, "text", is_text=request.config.encoding is not None)
    text = text_file(request)
    with text.open(newline="") as file:
        lines = file.readlines(SAMPLE_BYTES)
    if not any(line.strip() for line in lines):
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    separator, top = _layout(lines, wanted)
    skip, header = len(top), read_header(top, wanted, path.name)

    def rows(lines: IO[str] | list[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def row_number(position: int) -> int:
        with text.open(newline="") as file, _long_cells():
            filled = (
                number for number, row in enumerate(rows(file), start=1) if number > skip and row not in ([], [""])
            )
            return next(islice(filled, position, None), position + skip + 1)

    source = path
    line_ends = {line[len(line.rstrip("\r\n")) :] for line in lines} - {""}
    if (
        not text.is_utf_8
        or len(line_ends) > 1
        or any(line.strip("\r\n").isspace() and separator not in line for line in lines)
    ):
        source = text.plain_copy(request.workspace.new_path(".csv"))
    while header and not header[-1].strip():
        header.pop()
    relation = request.workspace.engine.read_csv(
        escape(str(source.absolute())),
        auto_detect=False,
        header=False,
        skiprows=skip,
        buffer_size=MAX_ROW_BYTES,
        compression=compression(source),
        # DuckDB would take a folder named hired=1 for a column.
        hive_partitioning=False,
        sep=separator,
        quotechar='"',
        escapechar='"',
        columns=dict.fromkeys(spelling.column_names(header), "VARCHAR"),
    )
    return SourceTable(frame=relation, untyped=True, separator=separator, cautions=text.cautions, row_number=row_number)


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module stops at a cell of 128 kB, and its limit is the whole process's."""
    before = csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_long_cells()
def _layout(lines: list[str], wanted: Collection[str]) -> tuple[str, list[list[str]]]:
    """The separator, and the rows down to the end of the header."""
    candidates = []
    for separator in SEPARATORS:
        try:
            rows = list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), 2 * HEADER_WITHIN))
        except csv.Error:
            continue
        position, matches = find_header(rows, wanted)
        width = len(rows[position])
        alike = sum(len(row) == width for row in rows[position:]) if width > 1 else 0
        candidates.append(((matches, alike, width), (separator, rows[: position + 1])))
    if not candidates:
        raise InputError("the file cannot be read as CSV. Look for a quote that is not closed.")
    return max(candidates, key=lambda candidate: candidate[0])[1]
