"""CSV and its relatives, as people save them."""

import csv
import gzip
import io
from collections.abc import Collection, Iterator
from glob import escape
from itertools import islice
from pathlib import Path
from typing import IO

import charset_normalizer

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit_plugins.sources.header import HEADER_WITHIN, find_header, refuse_totals

SAMPLE_BYTES = 1 << 20
SEPARATORS = ",;\t|"
#: In order of trust: bytes that are valid UTF-8 are almost never meant as anything else.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_delimited(request: SourceRequest) -> SourceTable:
    """Every column is read as text: guessing types would turn a column of F into booleans, and 007 into 7."""
    path, wanted = request.path, request.wanted
    encoding = _encoding(path)
    with _open_text(path, encoding, newline="") as file:
        lines = file.readlines(SAMPLE_BYTES)
    if not any(line.strip() for line in lines):
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    separator, skip, header = _layout(lines, wanted)

    def rows(lines: IO[str] | list[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def row_number(position: int) -> int:
        with _open_text(path, encoding, newline="") as file:
            filled = (
                number for number, row in enumerate(rows(file), start=1) if number > skip and row not in ([], [""])
            )
            return next(islice(filled, position, None), position + skip + 1)

    source = path
    line_ends = {line[len(line.rstrip("\r\n")) :] for line in lines} - {""}
    if (
        encoding != "utf_8"
        or len(line_ends) > 1
        or any(line.strip("\r\n").isspace() and separator not in line for line in lines)
    ):
        source = request.workspace.folder / "plain.csv"
        with _open_text(path, encoding) as original, source.open("w", encoding="utf-8") as copy:
            copy.writelines("\n" if line.isspace() else line for line in original)
    if source.suffix.lower() != ".gz":
        with source.open("rb") as end:
            end.seek(max(source.stat().st_size - 4096, 0))
            last = end.read().decode(errors="replace").splitlines()[1:]
        refuse_totals(list(rows(last)), path.name)
    while header and not header[-1].strip():
        header.pop()
    relation = request.workspace.engine.read_csv(
        escape(str(source)),
        auto_detect=False,
        header=False,
        skiprows=skip,
        # The default buffer is 32 MB, all of which is read even to peek at the first rows.
        buffer_size=4 << 20,
        sep=separator,
        quotechar='"',
        escapechar='"',
        columns=dict.fromkeys(spelling.column_names(header), "VARCHAR"),
    )
    return SourceTable(frame=relation, untyped=True, separator=separator, row_number=row_number)


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def _open_text(path: Path, encoding: str, newline: str | None = None) -> IO[str]:
    return io.TextIOWrapper(_open(path), "utf_8_sig" if encoding == "utf_8" else encoding, newline=newline)


def _encoding(path: Path) -> str:
    """Judged on the first part of the file that is not plain ASCII, however far down that is."""
    with _open(path) as file:
        while (sample := file.read(SAMPLE_BYTES)).isascii():
            if not sample:
                return "utf_8"
        if rest := file.readline(SAMPLE_BYTES):
            # End the sample between two characters, also in UTF-16.
            sample = (sample + rest)[: (len(sample) + len(rest)) // 2 * 2] if rest.endswith(b"\n") else sample + rest
    matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=1)
    if not matches:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def _layout(lines: list[str], wanted: Collection[str]) -> tuple[str, int, list[str]]:
    """The separator, the number of rows down to the end of the header, and the header."""
    candidates = []
    for separator in SEPARATORS:
        try:
            rows = list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), 2 * HEADER_WITHIN))
        except csv.Error:
            continue
        position, matches = find_header(rows, wanted)
        width = len(rows[position])
        alike = sum(len(row) == width for row in rows[position:]) if width > 1 else 0
        candidates.append(((matches, alike, width), (separator, position + 1, rows[position])))
    if not candidates:
        raise InputError("the file cannot be read as CSV. Look for a quote that is not closed.")
    return max(candidates, key=lambda candidate: candidate[0])[1]
