"""CSV and its relatives, as people save them."""

import csv
import gzip
import io
import shutil
from collections.abc import Collection
from glob import escape
from itertools import islice
from pathlib import Path
from typing import IO

import charset_normalizer
import duckdb

from fairaudit.errors import InputError
from fairaudit.tables.header import HEADER_WITHIN, column_names, find_header

SAMPLE_BYTES = 1 << 20
SEPARATORS = ",;\t|"


def read_delimited(
    connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str], scratch: Path
) -> duckdb.DuckDBPyRelation:
    """Every column is read as text: guessing types would turn a column of F into booleans, and 007 into 7."""
    with _open(path) as file:
        sample = file.read(SAMPLE_BYTES)
        if rest := file.readline(SAMPLE_BYTES):
            # End the sample between two characters, also in UTF-16.
            sample = (sample + rest)[: (len(sample) + len(rest)) // 2 * 2]
    match = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    text = str(match).removeprefix("\ufeff")
    if not text.strip():
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    separator, skip, header = _layout(text, wanted)
    line_ends = {line[len(line.rstrip("\r\n")) :] for line in io.StringIO(text, newline="")} - {""}
    source = path
    if match.encoding != "utf_8" or len(line_ends) > 1:
        source = scratch / "utf8.csv"
        with io.TextIOWrapper(_open(path), match.encoding) as original, source.open("w", encoding="utf-8") as copy:
            shutil.copyfileobj(original, copy)
    while header and not header[-1].strip():
        header.pop()
    return connection.read_csv(
        escape(str(source)),
        auto_detect=False,
        header=False,
        skiprows=skip,
        sep=separator,
        quotechar='"',
        escapechar='"',
        columns=dict.fromkeys(column_names(header), "VARCHAR"),
    )


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def _layout(text: str, wanted: Collection[str]) -> tuple[str, int, list[str]]:
    """The separator, the number of rows down to the end of the header, and the header."""
    candidates = []
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            rows = list(islice(reader, 2 * HEADER_WITHIN))
        except csv.Error:
            continue
        position, matches = find_header(rows, wanted)
        width = len(rows[position])
        alike = sum(len(row) == width for row in rows[position:]) if width > 1 else 0
        candidates.append(((matches, alike, width), (separator, position + 1, rows[position])))
    if not candidates:
        raise InputError("the file cannot be read as CSV. Look for a quote that is not closed.")
    return max(candidates, key=lambda candidate: candidate[0])[1]
