"""Saving a pandas frame in each format, some of which no Python library can write."""

import os
import sqlite3
import struct
import uuid
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
import pytest
import xlwt
from psycopg import sql


def rows_of(frame):
    """The header and the rows, with None for a blank."""
    return [list(frame), *frame.astype(object).where(frame.notna(), None).values.tolist()]


def to_sqlite(path, **tables):
    with closing(sqlite3.connect(path)) as database:
        for name, frame in tables.items():
            frame.to_sql(name, database, index=False)
    return path


def to_duckdb(path, **tables):
    with duckdb.connect(Path(path).absolute()) as database:
        for name, frame in tables.items():
            database.register("the frame", frame)
            database.execute(f'CREATE TABLE {sql.Identifier(name).as_string()} AS FROM "the frame"')
    return path


def to_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@contextmanager
def new_postgres_database():
    """Its address, and a connection to it."""
    if not (server := os.environ.get("FAIRAUDIT_TEST_POSTGRES")):
        assert not os.environ.get("CI"), "CI must run the PostgreSQL tests"
        pytest.skip("there is no PostgreSQL server to test with. Run: .ci/with-postgres make test")
    name = f"test_{uuid.uuid4().hex}"
    address = server.replace("/postgres?", f"/{name}?")
    with psycopg.connect(server, autocommit=True) as owner:
        owner.execute(f"CREATE DATABASE {name}")
        try:
            with psycopg.connect(address, autocommit=True) as connection:
                yield address, connection
        finally:
            owner.execute(f"DROP DATABASE {name} WITH (FORCE)")


def to_postgres(connection, name, frame):
    """A blank in a column of floats is stored as NaN."""
    kinds = {"f": "float8", "i": "bigint"}
    columns = [
        f"{sql.Identifier(column).as_string()} {kinds.get(frame[column].dtype.kind, 'text')}" for column in frame
    ]
    table = sql.Identifier(name).as_string()
    connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
    texts = [column for column in frame if frame[column].dtype.kind not in kinds]
    frame = frame.assign(**{name: frame[name].astype(object).where(frame[name].notna(), None) for name in texts})
    with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in frame.itertuples(index=False, name=None):
            copy.write_row(row)


def to_xls(path, rows, hidden=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for number, row in enumerate(rows):
        sheet.row(number).hidden = number in hidden
        for column, cell in enumerate(row):
            if cell is not None:
                sheet.write(number, column, cell)
    book.save(path)
    return path


def to_xlsb(path, rows, hidden=()):
    """The fewest records of [MS-XLSB] that make a workbook."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def record(kind, content=b""):
        return number(kind) + number(len(content)) + content

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf_16_le")

    sheet = [record(129), record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)), record(145)]
    for position, row in enumerate(rows):
        sheet.append(record(0, struct.pack("<IIHBBBI", position, 0, 300, 0, 16 * (position in hidden), 0, 0)))
        for column, cell in enumerate(row):
            if cell is not None:
                kind, value = (6, text(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
                sheet.append(record(kind, struct.pack("<II", column, 0) + value))
    listed = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Data"))
    links = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="rId1" '
        'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}" Target="{}"/></Relationships>'
    )
    parts = {
        "_rels/.rels": links.format("officeDocument", "xl/workbook.bin"),
        "xl/workbook.bin": record(131) + record(143) + listed + record(144) + record(157, bytes(26)) + record(132),
        "xl/_rels/workbook.bin.rels": links.format("worksheet", "worksheets/sheet1.bin"),
        "xl/worksheets/sheet1.bin": b"".join([*sheet, record(146), record(130)]),
    }
    return to_zip(path, parts)


_SAS_PAGE = 1 << 15


def _placed(size, *parts):
    """So many bytes, with each (offset, struct format, values...) in its place."""
    block = bytearray(size)
    for offset, layout, *values in parts:
        struct.pack_into(f"<{layout}", block, offset, *values)
    return bytes(block)


def _sas_file(path, last_of_magic, pages):
    """32-bit, little-endian and in UTF-8."""
    magic = bytes.fromhex(f"c2ea81{last_of_magic}b31411cfbd92080009c7318c181f1011")
    sizes = (196, "3I", 1024, _SAS_PAGE, len(pages))
    header = _placed(1024, (12, "20s", magic), (37, "B", 1), (70, "B", 20), sizes, (216, "8s", b"9.0401M1"))
    Path(path).write_bytes(header + b"".join(pages))
    return path


def to_sas7bdat(path, frame, formats=None):
    """A page that describes the columns, and a page of rows. Text takes 16 bytes."""
    is_number = [frame[name].dtype.kind in "fi" for name in frame]
    widths = [8 if number else 16 for number in is_number]
    words = bytearray(28)

    def word(value):
        words.extend(value.encode().ljust(32))
        return 0, len(words) - 32, len(value.encode())

    def subheader(signature, content):
        return struct.pack("<IH", signature, len(content) - 8) + content[2:]

    names = b"".join(struct.pack("<3H2x", *word(name)) for name in frame)
    kinds = b"".join(
        struct.pack("<IIHBx", sum(widths[:index]), width, 0, 1 if is_number[index] else 2)
        for index, width in enumerate(widths)
    )
    used = [_placed(52, (0, "I", 0xFFFFFBFE), (34, "3H", *word((formats or {}).get(name, "")))) for name in frame]
    subheaders = [
        _placed(480, (0, "I", 0xF7F7F7F7), (20, "2I", sum(widths), len(frame)), (36, "I", len(widths)), (60, "I", 0)),
        _placed(12, (0, "2I", 0xF6F6F6F6, len(widths))),
        subheader(0xFFFFFFFD, bytes(words)),
        subheader(0xFFFFFFFF, bytes(8) + names + bytes(8)),
        subheader(0xFFFFFFFC, bytes(8) + kinds + bytes(8)),
        *used,
    ]
    parts, offset = [(16, "3H", 0, len(subheaders), len(subheaders))], 4096
    for index, content in enumerate(subheaders):
        parts += [(24 + 12 * index, "2I", offset, len(content)), (offset, f"{len(content)}s", content)]
        offset += len(content)

    def cell(value, number):
        if not number:
            return (value or "").encode().ljust(16)
        return bytes.fromhex("0000000000feffff") if value is None else struct.pack("<d", value)

    body = b"".join(b"".join(map(cell, row, is_number)) for row in rows_of(frame)[1:])
    rows = _placed(_SAS_PAGE, (16, "2H", 256, len(frame)), (24, f"{len(body)}s", body))
    return _sas_file(path, "60", [_placed(_SAS_PAGE, *parts), rows])


def to_sas7bcat(path, name, labels):
    """A catalog with one format, for positive numbers. Its index is on the second page, and leads to the fourth."""
    codes = b"".join(
        _placed(30, (2, "H", 24), (10, "I", index), (22, "8s", struct.pack(">d", -code)))
        for index, code in enumerate(labels)
    )
    texts = b"".join(struct.pack("<8xH", len(label)) + label.encode() + b"\0" for label in labels.values())
    block = _placed(106, (8, "8s", name.encode().ljust(8)), (38, "2I", len(labels), len(labels))) + codes + texts
    index = _placed(_SAS_PAGE, (856, "4sIH", b"XLSR", 4, 16), (906, "c", b"O"))
    formats = _placed(_SAS_PAGE, (22, "H", len(block)), (32, f"{len(block)}s", block))
    return _sas_file(path, "63", [bytes(_SAS_PAGE), index, bytes(_SAS_PAGE), formats])


def to_excel(path, frame, **options):
    """Text stays text, even if it looks like a formula."""
    is_ods = str(path).endswith(".ods")
    settings = {} if is_ods else {"options": {"strings_to_formulas": False}}
    with Path(path).open("wb") as file:
        engine = "odf" if is_ods else "xlsxwriter"
        with pd.ExcelWriter(file, engine=engine, engine_kwargs=settings) as book:
            frame.to_excel(book, **{"index": False} | options)
    return path
