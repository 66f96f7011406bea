"""A file as people save it gives the same measurements as a clean one, or a message that names the place."""

import gzip
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import fairaudit
from fairaudit import InputError
from support import measured, public_file, run_to_report

HEADER = ["region", "code", "score", "hired"]
ROWS = [
    [
        ["Métis", "NA", "None"][index % 3],
        ["007", "07"][index % 2],
        round(index * 37 % 100 / 100, 2),
        ["yes", "no"][index % 5 // 3],
    ]
    for index in range(60)
]
ROLES = {"sensitive": ["region", "code"], "score": "score", "decision": "hired", "positive_is": "favorable"}
ROLES |= {"known": "NA"}


def csv(rows, separator=",", end="\n", encoding="utf-8", name="data.csv"):
    Path(name).write_bytes("".join(separator.join(map(str, row)) + end for row in rows).encode(encoding))
    return name


def workbook(rows):
    with xlsxwriter.Workbook("data.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Exported for the audit")
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if str(cell).startswith("#"):
                    sheet.write_formula(number, column, "=1/0", None, cell)
                else:
                    sheet.write(number, column, cell)
    return "data.xlsx"


def figures(data, **options):
    found = fairaudit.audit(data, **ROLES | options).measurements
    return found.assign(attribute=found.attribute.str.lower()).round(9)


@pytest.fixture(scope="module")
def clean():
    found = figures(pd.DataFrame(ROWS, columns=HEADER))
    assert {"Métis", "NA", "None", "007", "07"} <= set(found.group)
    return found


def respelt(index, row):
    region = (
        [row[0].upper(), f" {row[0]} ", unicodedata.normalize("NFD", row[0])][index // 3 % 3] if index < 9 else row[0]
    )
    return [region, *row[1:3], row[3].title() if index % 2 else row[3]]


LAYOUTS = {
    "plain": [HEADER, *ROWS],
    "title and notes": [["Applicant flow"], ["Exported by", "HR"], [], HEADER, *ROWS],
    "padded title": [["Applicant flow", "", "", ""], ["", "", "", ""], HEADER, *ROWS],
    "empty rows": [HEADER, [], *ROWS[:9], ["", "", "", ""], [], *ROWS[9:], [], ["", "", "", ""]],
    "line of spaces": [HEADER, *ROWS[:9], ["  "], *ROWS[9:]],
    "trailing separator": [[*row, ""] for row in [HEADER, *ROWS]],
    "trailing separator in the body": [HEADER, *[[*row, ""] for row in ROWS]],
    "repeated name": [[*HEADER, "score"], *[[*row, 0] for row in ROWS]],
    "header case and spaces": [[f" {name.upper()} " for name in HEADER], *ROWS],
    "spellings": [HEADER, *map(respelt, range(60), ROWS)],
    "1 and 1.0": [
        HEADER,
        *[[*row[:3], f"{int(row[3] == 'yes')}{'.0' * (index % 2)}"] for index, row in enumerate(ROWS)],
    ],
    "decimal commas": [HEADER, *[[*row[:2], str(row[2]).replace(".", ","), row[3]] for row in ROWS]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("save", [lambda rows: csv(rows, ";"), workbook], ids=["csv", "excel"])
def test_layouts(clean, save, layout):
    pd.testing.assert_frame_equal(figures(save(LAYOUTS[layout])), clean)


@pytest.mark.parametrize(
    "form",
    [
        *({"separator": each} for each in (",", "\t", "|", ", ")),
        *({"end": each} for each in ("\r\n", "\r")),
        *({"encoding": each} for each in ("utf-8-sig", "utf-16", "cp1252")),
        {"name": "it's [a] *file.tsv", "separator": "\t"},
    ],
    ids=str,
)
@pytest.mark.parametrize("layout", ["plain", "title and notes"])
def test_ways_of_saving_text(clean, form, layout):
    pd.testing.assert_frame_equal(figures(csv(LAYOUTS[layout], **form)), clean)


def test_other_formats(clean):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    Path("data.csv.gz").write_bytes(gzip.compress(Path(csv(LAYOUTS["plain"], encoding="cp1252")).read_bytes()))
    Path("mixed.csv").write_bytes(Path(csv(LAYOUTS["plain"])).read_bytes().replace(b"\n", b"\r\n", 9))
    frame.to_json("data.jsonl", orient="records", lines=True)
    frame.to_parquet("data.parquet")
    frame.to_parquet("by hired", partition_cols=["hired"])
    Path("parts").mkdir()
    for part in range(3):
        frame[part::3].to_parquet(f"parts/{part}.parquet")
    for data in ("data.csv.gz", "mixed.csv", "data.jsonl", "data.parquet", "by hired", "parts", "parts/*.parquet"):
        pd.testing.assert_frame_equal(figures(data), clean, obj=data)


def test_merged_spellings_are_listed():
    (region, *_) = fairaudit.audit(csv(LAYOUTS["spellings"]), **ROLES).report.attributes
    assert set(region.merged_spellings) == {"Métis", "NA", "None"}
    assert "MÉTIS" in region.merged_spellings["Métis"]


@pytest.mark.parametrize(("name", "encoding"), [("Métis", "cp1252"), ("笔胶舶霖", "utf-8")])
def test_text_that_first_appears_at_row_500_000(name, encoding):
    Path("data.csv").write_bytes(b"group,d\n" + b"1,0\n2,1\n" * 250_000 + f"{name},1\n".encode(encoding))
    result = fairaudit.audit("data.csv", sensitive="group", decision="d", positive_is="favorable")
    assert measured(result, "selection_rate", name).n == 1


def with_cell(column, value):
    rows = [["Title"], [], HEADER, [], *map(list, ROWS)]
    rows[16][column] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (with_cell(2, "#DIV/0!"), {}, "'score' should hold numbers, but row 17 has '#DIV/0!'"),
        (with_cell(2, "high"), {}, "'score' should hold numbers, but row 17 has 'high'"),
        (with_cell(2, "1,500"), {}, "row 17 has '1,500'"),
        (with_cell(3, "maybe"), {}, "'hired', row 17 has 'maybe'.*--exclude"),
        (with_cell(3, "maybe"), {"positive": "yes"}, "'hired', row 17 has 'maybe'"),
        (with_cell(3, "#N/A"), {}, "'hired', row 17 has '#N/A'"),
        ([HEADER, ["name", "text", "0 to 1", "yes/no"], *ROWS], {}, "row 2 has '0 to 1'.*units"),
        ([HEADER, *ROWS, ["", "Total", 29.9, ""], []], {}, "is a row of totals"),
        ([HEADER, *ROWS], {"positive": "hired"}, "'hired' never occurs"),
        ([HEADER], {}, "no rows"),
    ],
)
@pytest.mark.parametrize("save", [lambda rows: csv(rows, ";"), workbook], ids=["csv", "excel"])
def test_what_is_ambiguous_gets_the_place_and_the_remedy(save, rows, options, message):
    with pytest.raises(InputError, match=message):
        fairaudit.audit(save(rows), **ROLES | options)


@pytest.mark.parametrize(
    ("remedy", "selected", "people"),
    [({"negative": "maybe"}, 35, 60), ({"positive": ["yes", "maybe"]}, 36, 60), ({"exclude": "hired=maybe"}, 35, 59)],
)
def test_each_remedy_for_a_third_value_works(remedy, selected, people):
    found = measured(fairaudit.audit(csv(with_cell(3, "maybe")), **ROLES | remedy), "selection_rate", attribute=None)
    assert (found.count, found.n) == (selected, people)


@pytest.mark.parametrize(("row", "word"), [(ROWS[0][:3], "fewer"), ([*ROWS[0], "more"], "more")])
def test_a_ragged_row_is_named(row, word):
    with pytest.raises(InputError, match=f"row 12 of data.csv has {word} cells"):
        fairaudit.audit(csv([HEADER, *ROWS[:10], row, *ROWS[10:]]), **ROLES)


def test_sheets():
    with pd.ExcelWriter("data.xlsx") as book:
        for name, rows in [("2025", ROWS[:30]), ("2026", ROWS)]:
            pd.DataFrame(rows, columns=HEADER).set_index("region").sort_index().set_index("code", append=True).to_excel(
                book, sheet_name=name
            )
    with pytest.raises(InputError, match=r"several sheets.*--sheet"):
        fairaudit.audit("data.xlsx", **ROLES)
    assert measured(fairaudit.audit("data.xlsx", sheet=2026, **ROLES), "selection_rate", "NA", "region").n == 20


def test_a_workbook_that_would_fill_the_memory_is_refused(monkeypatch):
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write("XFD1048576", "stray")
    with pytest.raises(InputError, match="stray cell"):
        fairaudit.audit("data.xlsx", **ROLES)
    monkeypatch.setattr("fairaudit_plugins.sources.excel.MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(workbook(LAYOUTS["plain"]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 10**6)
    with pytest.raises(InputError, match="unpacks to"):
        fairaudit.audit("data.xlsx", **ROLES)


def test_too_many_attributes_or_groups_are_refused():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (30_000, 9)), columns=list("abcdefghi")).assign(
        hired=1
    )
    for columns, message in [("abcdefghi", "at most 8"), ("abc", "more than 10,000 groups")]:
        with pytest.raises(InputError, match=message):
            fairaudit.audit(frame, sensitive=list(columns), decision="hired", positive_is="favorable")


def test_the_bank_file_as_it_stands():
    flags = ["--sensitive", "marital", "--sensitive", "age:25,60", "--label", "y", "--positive-is", "favorable"]
    found = measured(run_to_report("--data", public_file("bank-full.csv"), *flags), "base_rate", attribute=None)
    assert (found.count, found.n) == (5289, 45_211)


def test_a_failed_lookup_is_no_group():
    with pytest.raises(InputError, match=r"'region', row 17 has the spreadsheet error '#N/A'.*--unknown"):
        fairaudit.audit(workbook(with_cell(0, "#N/A")), **ROLES)
    assert (
        measured(fairaudit.audit("data.xlsx", unknown="#N/A", **ROLES), "selection_rate", "(unknown)", "region").n == 1
    )


def test_nan_as_c_writes_it_is_no_score():
    result = fairaudit.audit(csv(with_cell(2, "-nan")), **ROLES | {"decision": None, "threshold": 0.5})
    assert result.report.rows.audited == 59


@pytest.mark.parametrize("count", ["inf", "1e30"])
def test_an_impossible_count_is_named(count):
    with pytest.raises(InputError, match="whole numbers of people, but row 3"):
        fairaudit.audit(
            csv([["g", "d", "n"], ["a", 1, 5], ["b", 0, count]]),
            sensitive="g",
            decision="d",
            count="n",
            positive_is="favorable",
        )


def test_a_column_of_ticks_and_blanks(clean):
    ticks = csv([HEADER, *[[*row[:3], "X" * (row[3] == "yes")] for row in ROWS]])
    with pytest.raises(InputError, match="--negative ''"):
        figures(ticks, positive="X")
    pd.testing.assert_frame_equal(figures(ticks, positive="X", negative=""), clean)
