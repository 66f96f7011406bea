import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import writers
from reading import COUNTS, CSV, FLAGS, HIRES, audit, cautions, counts, counts_in, features_of, refusal
from support import run

NAMES = {"cp1250": ["Žena", "Muž ř"], "cp1251": ["женский", "мужской"], "utf-16-le": ["F", "M"], "sjis": ["女", "男"]}


@pytest.mark.parametrize("encoding", NAMES)
@pytest.mark.parametrize("data", ["a.csv", "a.csv.gz", "a.zip", "*.csv", "a.jsonl", "a.json"])
def test_a_named_encoding(data, encoding):
    people = HIRES.replace(dict(zip("FM", NAMES[encoding], strict=True)))
    Path("a.csv").write_bytes(text := people.to_csv(index=False).encode(encoding))
    Path("a.csv.gz").write_bytes(gzip.compress(text))
    writers.to_zip("a.zip", {"a.csv": text})
    Path("a.jsonl").write_text(people.to_json(orient="records", lines=True, force_ascii=False), encoding)
    Path("a.json").write_text(people.to_json(force_ascii=False), encoding)
    result = audit(data, encoding=encoding)
    assert counts_in(result) == dict(zip(NAMES[encoding], COUNTS.values(), strict=True))
    assert "--encoding" not in " ".join(result.report.cautions)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("text", [CSV, HIRES.to_json(orient="records"), HIRES.to_json()], ids=["csv", "list", "object"])
def test_a_byte_order_mark_is_no_part_of_the_text(text, encoding):
    Path(name := "a.csv" if text is CSV else "a.json").write_text(f"\ufeff{text}", encoding)
    assert counts(name, encoding=encoding) == counts(name) == COUNTS


def test_page_1_and_the_terminal_say_how_a_file_that_is_not_utf_8_was_read():
    Path("a.csv").write_text(CSV.replace("F", "žena č"), "cp1250")
    outcome = run("run", "--data", "a.csv", *FLAGS, "--format", "html")
    for text in (outcome.stdout, Path("fairaudit-report/report.html").read_text("utf-8")):
        assert "was read as Windows-1252" in " ".join(text.split())
        assert "--encoding" in text
    assert "Windows-1252" in cautions(writers.to_zip("a.zip", {"a.csv": Path("a.csv").read_bytes()}))
    assert "Windows-1252" in cautions("*.csv")
    Path("a.csv").write_text(CSV.replace("F", "žena č"), "utf-8")
    assert "--encoding" not in cautions("a.csv")


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", "there is no encoding 'klingon'"),
        ("base64", "there is no encoding 'base64'"),
        ("utf-8", "a.csv is not all text in utf-8"),
        (None, "a.csv is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding"),
    ],
)
def test_an_encoding_that_does_not_fit(encoding, message):
    Path("a.csv").write_text(CSV.replace("F", "šťastná"), "cp1250")
    assert message in refusal("a.csv", encoding=encoding)


@pytest.mark.parametrize("row", [0, 50, 99])
@pytest.mark.parametrize("note", ["x" * 200_000, 'a "b",\n' * 30_000, "x" * 3_000_000], ids=["long", "lines", "3 MB"])
def test_a_long_cell(note, row):
    people = HIRES.assign(note="", score="1")
    people.loc[row, "note"], people.loc[99, "score"] = note, "high"
    people.to_csv("a.csv", index=False)
    assert counts("a.csv") == COUNTS
    assert "row 101 has 'high'" in refusal("a.csv", score="score")


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", [None, "index", "split", "table", "records"])
@pytest.mark.parametrize("index", [range(100), [f"id {row}" for row in range(100)]], ids=["numbered", "named"])
def test_pandas_orients(index, orient, indent):
    HIRES.set_axis(index).to_json("a.json", orient=orient, indent=indent)
    assert counts("a.json") == COUNTS
    assert "Choose from: " in (message := refusal("a.json", sensitive="race", decision="y"))
    assert "sex, hired" in message


def test_other_shapes_of_json():
    records = HIRES.to_dict("records")
    for document in (HIRES.to_dict("list"), {"total": 100, "results": records}):
        Path("a.json").write_text(json.dumps(document))
        assert counts("a.json") == COUNTS
    for document, message in [
        (HIRES.values.tolist(), "does not name its columns"),
        ({"2025": records, "2026": records}, "several lists of rows (2025, 2026)"),
        ({"sex": ["F", "M"], "hired": [1]}, "differ in length"),
    ]:
        Path("a.json").write_text(json.dumps(document))
        assert message in refusal("a.json")


@pytest.mark.parametrize(("text", "message"), [("", "is empty"), ('\n{"sex": {"0": "F",}}', "line 2 column")])
def test_broken_json(text, message):
    Path("a.json").write_text(text)
    assert message in refusal("a.json")


def test_json_lines_with_many_sparse_keys():
    rows = [{"sex": index % 2, "hired": index % 3 // 2, f"skill {index % 250}": 1} for index in range(600)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert counts("a.jsonl") == {"0": (100, 300), "1": (100, 300)}


def test_json_text_is_not_guessed_to_be_a_date():
    HIRES.assign(day="01-02-2003").to_json("a.jsonl", orient="records", lines=True)
    assert set(features_of("a.jsonl", ["day"]).day) == {"01-02-2003"}


def test_a_pattern_matches_columns_by_name():
    Path("a [1]").mkdir()
    HIRES[:30].to_csv("a [1]/1.csv", index=False)
    Path("a [1]/2.csv").write_text("Hires\n\n" + HIRES[30:70][["hired", "sex"]].to_csv(index=False, sep=";").upper())
    HIRES[70:].to_csv("a [1]/3.csv.GZ", index=False, sep="\t", encoding="utf-16", compression="gzip")
    result = audit("a [1]/*.csv*")
    assert counts_in(result) == COUNTS
    HIRES[:29].to_csv("a [1]/1.csv", index=False)
    assert audit("a [1]/*.csv*").report.subject.data.sha256 != result.report.subject.data.sha256


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("sex,year\nF,1\n", "2.csv does not have the columns of 1.csv: it lacks 'hired' and also has 'year'"),
        ("Title\n\nsex,hired\nF,1\nM,maybe\n", "row 5 of 2.csv has 'maybe'"),
        ("sex,hired\nF,1\nM,0,0\nM,1\n", "row 3 of 2.csv cannot be read"),
        ("%PDF-1.7", "2.csv is a PDF document"),
        ("", "2.csv is empty"),
    ],
)
def test_a_fault_in_a_pattern_names_the_file(second, message):
    Path("1.csv").write_text(CSV)
    Path("2.csv").write_text(second)
    assert message in refusal("*.csv")


def test_a_pattern_never_passes_over_a_file_in_silence():
    Path("1.csv").write_text(CSV)
    writers.to_excel("2.xlsx", HIRES)
    assert "this one matches 2.xlsx" in refusal("?.*")
    HIRES.to_parquet("3.parquet")
    assert "Only Parquet files were read, and not 1.csv, 2.xlsx" in cautions("?.*")


def test_a_pattern_that_matches_nothing_and_a_folder_of_csv_files():
    assert "no file matches the pattern" in refusal("2026-*.csv")
    Path("exports").mkdir()
    Path("exports/1.csv").write_text(CSV)
    assert "--data 'exports/*.csv'" in refusal("exports")


OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.7\nsex,hired\nF,1\n", "a PDF document"),
        ("a.doc", OLE, "a Word document"),
        ("a.docx", b"PK\x03\x04" + bytes(99), "a Word document"),
        ("a.db", b"\0\1\0\0Standard ACE DB" + bytes(99), "an Access database"),
        ("a.RData", gzip.compress(b"RDX3\nX\n"), "an R data file"),
        ("a.pkl", pickle.dumps(HIRES, protocol=0), "a Python pickle"),
        ("a.sav", pickle.dumps(HIRES), "a Python pickle"),
        ("a.xls", HIRES.to_html().encode(), "a web page"),
        ("a.xls", f"<html>{HIRES.to_html()}".encode("utf-16"), "a web page"),
        ("a.xls", b'<?xml version="1.0"?>\n<Workbook>', "XML"),
        ("a.xls", CSV.encode(), "plain text"),
        ("a.csv", HIRES.to_parquet(), "a Parquet file"),
        ("a.csv", OLE, "an Excel workbook"),
        ("a.csv", gzip.compress(CSV.encode()), "gzipped"),
        ("a.txt", HIRES.to_json().encode(), "JSON"),
        ("a.tar.gz", gzip.compress(b"a.csv".ljust(257, b"\0") + b"ustar\0"), "a tar"),
        ("a.bin", np.random.default_rng(0).bytes(3000), "a binary file"),
        ("a.csv", CSV.encode("utf-16-le"), "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(name, content, message):
    Path(name).write_bytes(content)
    assert f"{name} is {message}" in refusal(name)


@pytest.mark.parametrize("first", ["PAR1", "<NA>", "{id}", "X", "PK", "12345678DUCK"])
def test_a_header_that_looks_a_little_like_another_format(first):
    pd.concat([pd.Series(1, HIRES.index, name=first), HIRES], axis=1).to_csv("a.csv", index=False)
    assert counts("a.csv") == COUNTS


def test_a_csv_audit_imports_no_library_of_another_format():
    Path("a.csv").write_text(CSV)
    audit_it = "fairaudit.audit('a.csv', sensitive='sex', decision='hired', positive_is='favorable')"
    code = f"import sys, fairaudit; {audit_it}; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "duckdb" in loaded
    assert not loaded & {"pandas", "psycopg", "pyreadstat", "python_calamine", "sqlite3", "xlrd"}
