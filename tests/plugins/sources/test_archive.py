import hashlib
import struct
from pathlib import Path

import pytest

import fairaudit
from reading import COUNTS, CSV, HIRES, audit, counts, counts_in, refusal
from support import plugin
from writers import to_excel, to_sqlite, to_zip


def test_the_one_data_file_is_read_and_the_archive_is_hashed():
    litter = {"__MACOSX/x/._a.csv": b"\0\5\x16\7", "x/.DS_Store": b"\0", "x/~$a.xlsx": b"\0", "Thumbs.db": b"\0"}
    result = audit(to_zip("a.zip", {"x/": "", "x/a.csv": CSV, "guide.pdf": "%PDF-1.7"} | litter))
    assert counts_in(result) == COUNTS
    assert result.report.subject.data.sha256 == hashlib.sha256(Path("a.zip").read_bytes()).hexdigest()
    assert "a.zip" not in " ".join(result.report.cautions)


def test_page_1_says_which_of_several_files_was_read():
    result = audit(to_zip("a.zip", {"README.txt": "Notes", "jobs.csv": "job,sex\n1,F", "a.csv": CSV, "b.csv": ""}))
    assert counts_in(result) == COUNTS
    told = " ".join(result.report.cautions)
    assert "only a.csv was read" in told
    assert "b.csv in a.zip could not be read" in told


def test_options_reach_the_file_inside():
    to_zip("a.zip", {"a.db": Path(to_sqlite("a.db", old=HIRES[:50], new=HIRES)).read_bytes()})
    assert counts("a.zip", table="new") == COUNTS
    to_zip("a.zip", {"a.xlsx": Path(to_excel("a.xlsx", HIRES)).read_bytes()})
    assert counts("a.zip", sheet="Sheet1") == COUNTS
    assert "--table applies to a database, and a.xlsx is not one" in refusal("a.zip", table="new")


@pytest.mark.parametrize("ending", [".mine", ".sav", ".db"])
def test_a_plugins_format_is_read_inside_an_archive_and_keeps_its_ending(ending):
    source = fairaudit.Source(name="mine", meaning="", suffixes=[ending], read=lambda _: HIRES)
    Path(to_sqlite("other.db", people=HIRES[:50])).rename(name := f"a{ending}")
    for data in (name, to_zip("a.zip", {name: "", "guide.pdf": "%PDF-"})):
        assert counts(data, plugins=[plugin(fairaudit_sources=lambda: [source])]) == COUNTS


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"2025/a.csv": CSV, "2026/a.csv": CSV}, "several files that could be the data (2025/a.csv, 2026/a.csv)"),
        ({"a.csv": CSV, "../a.csv": CSV}, "two files of the same name"),
        ({"a.pdf": "%PDF-1.7"}, "in a.zip, a.pdf is a PDF document"),
        ({"a.pdf": "", "b.png": ""}, "no data file that fairaudit reads. It holds a.pdf, b.png"),
        ({"inner.zip": "PK"}, "no data file"),
        ({}, "no data file"),
        ({f"{number}.csv": "" for number in range(201)}, "holds 201 files"),
    ],
)
def test_an_archive_with_no_one_data_file(members, message):
    assert message in refusal(to_zip("a.zip", members))


def test_a_name_in_the_archive_cannot_lead_out_of_the_workspace(tmp_path, monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    for name in ("../../../out.csv", str(tmp_path / "out.csv")):
        assert counts(to_zip("a.zip", {name: CSV})) == COUNTS
        assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("offset", "stated", "message"),
    [
        (24, struct.pack("<I", 3 << 30), "unpacks to 3.0 GB, and the limit is 1 GB"),
        (24, struct.pack("<I", 50), "Bad CRC-32"),
        (8, b"\1", "locked with a password"),
        (10, b"\x62", "compressed in a way"),
    ],
)
def test_what_the_archive_states_about_a_file(offset, stated, message):
    content = bytearray(Path(to_zip("a.zip", {"a.csv": CSV})).read_bytes())
    start = content.index(b"PK\1\2") + offset
    content[start : start + len(stated)] = stated
    Path("a.zip").write_bytes(content)
    assert message in refusal("a.zip")
