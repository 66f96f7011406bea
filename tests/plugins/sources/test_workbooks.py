import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import writers
from reading import COUNTS, FLAGS, HIRES, audit, cautions, counts, counts_in, refusal
from support import run

ROWS = writers.rows_of(HIRES)


def xlsx(rows, change=lambda sheet: None):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        change(sheet)
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if cell != "":
                    sheet.write(number, column, cell)
    return "a.xlsx"


def edited(path, part, pattern, replacement, count=0):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[part], changes = re.subn(pattern, replacement, members[part].decode(), count=count)
    assert changes
    return writers.to_zip(path, members)


def two_models(first_row):
    return [first_row, ["", "score", "hired", "score", "hired"], *([sex, 1, 1, 2, hired] for sex, hired in ROWS[1:])]


def merge(*ranges):
    return lambda sheet: [sheet.merge_range(cells, "") for cells in ranges]


def as_csv(rows):
    pd.DataFrame(rows).to_csv("a.csv", header=False, index=False)
    return "a.csv"


@pytest.mark.parametrize(
    "save", [as_csv, xlsx, lambda rows: xlsx(rows, merge("A1:A2", "B1:C1", "D1:E1"))], ids=["csv", "plain", "merged"]
)
def test_a_name_under_two_headings_is_ambiguous_until_the_heading_is_named(save):
    data = save(two_models(["sex", "2025", "", "2026", ""]))
    assert "could be '2025 hired' or '2026 hired'" in refusal(data)
    assert counts(data, decision="2026 hired") == COUNTS
    assert counts(data, decision="2025 hired") == {"F": (40, 40), "M": (60, 60)}


def test_a_name_under_two_headings_can_still_be_chosen_by_number():
    rows = two_models(["Applicant", "2025", "", "2026", ""])
    rows[1][0] = "sex"
    assert "ambiguous" in refusal(xlsx(rows))
    assert counts("a.xlsx", decision="hired (2)") == COUNTS


def test_a_title_is_no_heading():
    assert counts(xlsx([["Hires"], ["sex", "hired", "hired"], *([*row, 0] for row in ROWS[1:])])) == COUNTS


@pytest.mark.parametrize(
    ("top", "merges"),
    [
        ([["sex", "Model"], ["", "hired", "score"]], ["A1:A2", "B1:C1"]),
        ([["sex", "hired", "Model"], ["", "", "score"]], ["A1:A2", "B1:B2"]),
    ],
)
def test_a_merged_header(top, merges):
    result = audit(xlsx([*top, *([*row, 1] for row in ROWS[1:])], merge(*merges)))
    assert (counts_in(result), result.report.rows.read) == (COUNTS, 100)


@pytest.mark.parametrize("name", ["a.ods", "a.xlsx"])
def test_a_merged_cell_fills_its_rows_wherever_the_table_starts(name):
    people = HIRES.assign(score=["1"] * 99 + ["high"]).set_index(["sex", HIRES.index])
    writers.to_excel(name, people, index=True, startrow=150, startcol=2)
    assert counts(name) == COUNTS
    assert "row 251 has 'high'" in refusal(name, score="score")


def with_hidden_rows(ending):
    hidden = range(1, 8)
    if ending == "xlsx":
        return xlsx(ROWS, lambda sheet: [sheet.set_row(row, options={"hidden": True}) for row in [*hidden, 200]])
    if ending == "ods":
        row = r'<table:table-row(?=><table:table-cell[^>]*value="F")'
        return edited(writers.to_excel("a.ods", HIRES), "content.xml", row, r'\g<0> table:visibility="filter"', 7)
    return getattr(writers, f"to_{ending}")(f"a.{ending}", ROWS, hidden)


@pytest.mark.parametrize("ending", ["xlsx", "ods", "xls", "xlsb"])
def test_page_1_and_the_terminal_tell_of_hidden_rows(ending):
    data = with_hidden_rows(ending)
    outcome = run("run", "--data", data, *FLAGS, "--format", "html")
    for text in (outcome.stdout, Path("fairaudit-report/report.html").read_text("utf-8")):
        assert f"7 of the 100 rows in a.{ending} are hidden or filtered out" in " ".join(text.split())
    assert counts(data) == COUNTS


def test_the_marks_are_those_of_the_chosen_sheet(monkeypatch):
    monkeypatch.setattr("fairaudit_plugins.sources.xlsx_marks.CHUNK_BYTES", 97)
    with pd.ExcelWriter("a.xlsx", engine="xlsxwriter") as book:
        for name in ("all", "R&D"):
            HIRES.to_excel(book, sheet_name=name, index=False)
        for row in range(50, 101):
            book.sheets["R&D"].set_row(row, options={"hidden": True})
    assert "hidden" not in cautions("a.xlsx", sheet="all")
    assert "51 of the 100 rows" in cautions("a.xlsx", sheet="R&D")


def with_formulas(result):
    def write(sheet):
        for number, (_, hired) in enumerate(ROWS[1:], start=1):
            sheet.write_formula(number, 2, f"=B{number + 1}", None, result(hired))

    return xlsx([[*ROWS[0], "offer"], *ROWS[1:]], write)


@pytest.mark.parametrize("stored", ["<v>0</v>", "<v />", "<v></v>", ""])
def test_formulas_that_were_never_calculated(stored):
    data = edited(with_formulas(lambda _: 0), "xl/worksheets/sheet1.xml", "</f><v>0</v>", f"</f>{stored}")
    assert "formulas whose results were never saved, in offer" in refusal(data, decision="offer")
    assert counts(data) == COUNTS
    assert "never saved, in offer" in cautions(data)


def test_formulas_with_results_are_read_even_if_some_are_zero_or_blank():
    assert counts(with_formulas(lambda hired: hired), decision="offer") == COUNTS
    data = edited(with_formulas(lambda hired: "yes" if hired else "-"), "xl/worksheets/sheet1.xml", ">-<", "><")
    assert counts(data, decision="offer", negative="") == COUNTS


def test_an_opendocument_formula_with_no_result():
    cell = r'<table:table-cell office:value-type="float".*?</table:table-cell>'
    data = edited(writers.to_excel("a.ods", HIRES), "content.xml", cell, '<table:table-cell table:formula="of:=1"/>', 1)
    assert "never saved, in hired" in refusal(data)


def test_a_stray_cell_is_refused_before_it_fills_the_memory():
    far = "spans 6,000 rows and 16,384 columns"
    assert far in refusal(xlsx(ROWS, lambda sheet: sheet.write("XFD6000", "x")))
    assert far in refusal(writers.to_xlsb("a.xlsb", [*ROWS, *[[]] * 5898, [*[None] * 16383, "x"]]))
    stray = (
        '<table:table-row table:number-rows-repeated="5898"><table:table-cell/></table:table-row><table:table-row>'
        '<table:table-cell table:number-columns-repeated="16383"/><table:table-cell office:value-type="float" '
        'office:value="1"/></table:table-row></table:table>'
    )
    assert far in refusal(edited(writers.to_excel("a.ods", HIRES), "content.xml", "</table:table>", stray))


def test_a_stray_cell_nearby_does_no_harm():
    assert counts(xlsx(ROWS, lambda sheet: sheet.write("ZZ300", "x"))) == COUNTS


def test_a_workbook_with_the_ending_of_another_kind():
    assert counts(Path(xlsx(ROWS)).rename("a.xls")) == COUNTS
