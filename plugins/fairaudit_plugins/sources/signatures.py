"""Telling a file's format from its first bytes, so that none is misread as another."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from fairaudit import InputError
from fairaudit_plugins.sources.text import open_bytes

HEAD_BYTES = 4096
EXPORT = "which fairaudit does not read. Export the table as CSV."
SOURCE = "which fairaudit does not read. Ask for the table behind it, as CSV or Excel."
UNPACK = "which fairaudit does not unpack. Unpack it, and give the data file inside."
FROM_R = "which fairaudit does not read. In R, save the table with write.csv()."
PICKLED = "which runs code when it is opened, and is never read as data. Save the frame with to_parquet()."
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1e]")


class Format(NamedTuple):
    #: How its first bytes look, as a regular expression.
    start: bytes
    title: str
    remedy: str


def _renamed(endings: str) -> str:
    return f"though its name does not say so. Unpack it if it is gzipped, and give it the ending {endings}."


FORMATS = {
    "zip": Format(rb"PK(\x03\x04|\x05\x06)", "a workbook or a zip archive", _renamed(".xlsx, .ods or .zip")),
    "xls": Format(rb"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file", _renamed(".xls")),
    "gzip": Format(rb"\x1f\x8b\x08", "gzipped", "though its name does not say so. Give it the ending .csv.gz."),
    "parquet": Format(rb"PAR1\x15", "a Parquet file", _renamed(".parquet")),
    "feather": Format(rb"ARROW1\0|FEA1\0", "a Feather file", _renamed(".feather")),
    "json": Format(rb'\s*\[?\s*\{\s*"[^"]*"\s*:', "JSON", _renamed(".json")),
    "stata": Format(rb"<stata_dta>", "a Stata file", _renamed(".dta")),
    "spss": Format(rb"\$FL[23]@", "an SPSS file", _renamed(".sav")),
    "sas": Format(rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _renamed(".sas7bdat or .xpt")),
    "sqlite": Format(rb"SQLite format 3\0", "a SQLite database", _renamed(".sqlite")),
    "duckdb": Format(rb".{8}DUCK..\0\0", "a DuckDB database", _renamed(".duckdb")),
    "pdf": Format(rb"%PDF-", "a PDF document", SOURCE),
    "rtf": Format(rb"\{\\rtf", "a Word document", SOURCE),
    "image": Format(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", SOURCE),
    "html": Format(
        rb"(?i)\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype html|html|head|meta|style|body|div|table)[\s>]"
        rb"|MIME-Version:",
        "a web page (HTML)",
        "which fairaudit does not read. Open it in Excel, and save it as .xlsx or CSV.",
    ),
    "xml": Format(rb"\s*<\?xml", "XML", "which fairaudit does not read. Open it in Excel, and save it as CSV."),
    "access": Format(rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", EXPORT),
    "r": Format(rb"RD[XAB][23]\n|X\n\0\0\0", "an R data file", FROM_R),
    "pickle": Format(rb"\x80[\x02-\x05]", "a Python pickle", PICKLED),
    "hdf5": Format(rb"\x89HDF", "an HDF5 file", EXPORT),
    "numpy": Format(rb"\x93NUMPY", "a NumPy array", EXPORT),
    "avro": Format(rb"Obj\x01", "an Avro file", EXPORT),
    "dump": Format(rb"PGDMP[\0\x01]", "a PostgreSQL dump", "which must be restored first. Then give the address."),
    "archive": Format(
        rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]",
        "a tar, 7z, RAR, bzip2, xz or zstd archive",
        UNPACK,
    ),
}
#: Formats whose first bytes are those of text, or of a container that others use too.
BY_ENDING = {
    (".doc", ".docx", ".odt"): ("a Word document", SOURCE),
    (".ppt", ".pptx", ".odp"): ("a presentation", SOURCE),
    (".numbers",): ("an Apple Numbers file", EXPORT),
    (".mdb", ".accdb"): ("an Access database", EXPORT),
    (".rdata", ".rda", ".rds"): ("an R data file", FROM_R),
    (".pkl", ".pickle", ".joblib"): ("a Python pickle", PICKLED),
    (".por",): ("an SPSS portable file", "which fairaudit does not read. Save it as .sav."),
    (".orc",): ("an ORC file", EXPORT),
    (".dbf",): ("a dBASE file", EXPORT),
    (".sql",): ("SQL text", "which holds no table to read. Give the database with --data, and a query with --query."),
}


def format_of(head: bytes) -> str:
    """A key of FORMATS, or else "binary" or "text"."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.decode("utf_16", errors="ignore").encode()
    head = head.removeprefix(codecs.BOM_UTF8)
    unknown = "binary" if len(_CONTROL.findall(head)) > len(head) / 50 else "text"
    return next((name for name, known in FORMATS.items() if re.match(known.start, head, re.DOTALL)), unknown)


def refuse_other_formats(path: Path, *own: str, is_text: bool = False) -> None:
    """Name a file that is in none of a reader's `own` formats. `is_text` is the user's word that it is not binary."""
    for endings, (title, remedy) in BY_ENDING.items():
        if path.suffix.lower() in endings:
            raise InputError(f"{path.name} is {title}, {remedy}")
    with open_bytes(path) as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise InputError(f"{path.name} is empty. It needs a header and a row for each person.")
    found = format_of(head)
    if found in own or (is_text and found == "binary"):
        return
    if found == "text":
        raise InputError(f"{path.name} is plain text, whatever its name says. If it is a table, end its name in .csv.")
    if found == "binary":
        raise InputError(
            f"{path.name} is a binary file in a format that fairaudit does not know. Export the table as CSV. If it "
            "is UTF-16 text with no byte-order mark, end its name in .csv and give --encoding utf-16-le."
        )
    raise InputError(f"{path.name} is {FORMATS[found].title}, {FORMATS[found].remedy}")
