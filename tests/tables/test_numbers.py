import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairaudit
from fairaudit import InputError
from fairaudit.config import Config
from fairaudit.registry import Registry
from fairaudit.tables.numbers import ReadAgain, as_number
from fairaudit.tables.sources import open_table
from support import UNCHECKED, Probe, measured, offering

SOURCES = Registry().sources.values()
ROLES = {"sensitive": "group", "positive_is": "favorable", "disable": UNCHECKED}


def csv(separator, **columns):
    pd.DataFrame(columns).to_csv("data.csv", sep=separator, index=False)
    return "data.csv"


ENGINES = {
    "pandas": lambda cells: pd.DataFrame({"x": cells}),
    "objects": lambda cells: pd.DataFrame({"x": pd.Series(cells, dtype=object)}),
    "polars": lambda cells: pl.DataFrame({"x": cells}),
    "lazy polars": lambda cells: pl.LazyFrame({"x": cells}),
    "pyarrow": lambda cells: pa.table({"x": cells}),
    "duckdb": lambda cells: duckdb.from_arrow(pa.table({"x": cells})),
}


def read(data, **options):
    table = open_table(data, SOURCES, Config(), ["x"])

    def values():
        selected = table.select({"x": table.number("x", **options)})
        return [None if pd.isna(value) else value for value in selected.collect(selected.frame)["x"].to_list()]

    try:
        return values()
    except ReadAgain:
        return values()


STYLES = [
    {"0.5": 0.5, " 1e3 ": 1000, "-.25": -0.25, "NA": None, "": None},
    {"1,234.5": 1234.5, "1,500": 1500, "-7": -7, "?": None, None: None},
    {"1.234,5": 1234.5, "1.500": 1500, "0,25": 0.25},
    {"0,5": 0.5, "1,500": 1.5, "-2,5e2": -250, None: None},
    {"1 234,5": 1234.5, "2\u00a0000": 2000, "3\u202f000\u2009000,25": 3000000.25},
    {"1'234.5": 1234.5, "12’000": 12000},
    {"1,23,456": 123456, "12,34,56,789.5": 123456789.5, "1,500": 1500},
    {"$1,200": 1200, "-$5": -5, "$-6.50": -6.5, "($1,000.25)": -1000.25, "$ (3)": -3, "8": 8, None: None},
    {"1.200,50 €": 1200.5, "−3,10\u00a0€": -3.1, "€ 4": 4, "7,00-": -7},
    {"USD 1,200.00": 1200, "15 USD": 15, "-USD 2": -2},
    {"Rs. 500": 500, "Rs.1,00,000": 100000},
    {"45%": 0.45, "0.7 %": 0.007, "(2%)": -0.02, "0": 0, "N/A": None},
    {"12,5%": 0.125, "100%": 1},
    {"−1.5": -1.5, "(2)": -2},
    {"1.5 ": 1.5, "2\u00a0": 2, "-nan": None},
    {"3\n": 3, "\u20094": 4},
]


@pytest.mark.parametrize("engine", ENGINES)
def test_each_style_in_each_engine(engine):
    for cells in STYLES:
        assert read(ENGINES[engine](list(cells))) == list(cells.values())


def test_python_numbers_among_text_keep_their_values():
    cells = [1.125, "1.250", "2,5", Decimal("3.375"), 7, None, np.nan, np.float32(0.5), "1.000.000", -1e-7]
    assert read(ENGINES["objects"](cells)) == [1.125, 1250, 2.5, 3.375, 7, None, None, 0.5, 1e6, -1e-7]
    assert read(ENGINES["objects"](["2,5"] * 2500 + [1.125]))[-2:] == [2.5, 1.125]
    assert read(ENGINES["objects"]([Decimal("1.250"), Decimal(2)])) == [1.25, 2]


@pytest.mark.parametrize(
    ("separator", "cells", "other", "expected"),
    [
        (",", ["1.250", "2.375"], "a", [1.25, 2.375]),
        (",", ["0.125", "1.250"], "a", [0.125, 1.25]),
        ("\t", ["1.250", "2.375"], "a", [1.25, 2.375]),
        (",", ["1,250", "2,375"], "a", [1250, 2375]),
        (";", ["1.250", "2.375"], "0,74", [1250, 2375]),
        (";", ["1.250", "2.375"], "0.74", [1.25, 2.375]),
        (";", ["1,250", "2,375"], "0,74", [1.25, 2.375]),
        (";", ["688", "1.083"], "a", [688, 1083]),
        (";", ["1.200 €", "375 €"], "a", [1200, 375]),
        (";", ["1.250", "2.375"], "a", "row 2 has '1.250', which could be 1.25 or 1250.*without thousands"),
        (";", ["1.250", "2.375"], "01.02", "could be"),
        (";", ["1,250", "2,375"], "a", "could be 1.25 or 1250"),
        (",", ["688", "1.083"], "a", "row 3 has '1.083', which could be 1.083 or 1083"),
        (",", ["1.250", "2.375"], "0,74", "could be"),
        (",", ["€1.200", "€2.375"], "a", "could be"),
        (",", ["1.250", "2,375"], "a", "could be"),
        (",", ["0.5", "0,25"], "a", r"'x' mixes ways .* row 3 has '0,25' \(0.25\) and row 2 has '0.5' \(0.5\)"),
        (",", ["1,234.5", "1 234.5"], "a", "mixes ways"),
        (",", ["$5", "€6"], "a", r"mixes currencies: row 2 has '\$5'.* row 3 has '€6'.*one unit"),
        (",", ["45%", "45"], "a", r"percentages with plain numbers: row 2 has '45%' \(0.45\) and row 3 has '45'"),
        *((",", ["$5", cell], "a", "should hold numbers, but row 3") for cell in ["1,23,4", "(5", "--5", "5+", "inf"]),
    ],
)
def test_the_file_settles_what_it_can_and_the_rest_is_refused(separator, cells, other, expected):
    data = csv(separator, x=cells, other=other)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read(data)
    else:
        assert read(data) == expected


@pytest.mark.parametrize(
    ("separator", "cells", "people"),
    [(",", ["1.000", "12"], 1012), ("\t", ["1,500", "2,250"], 3750), (";", ["1.000", "2.000"], 3000)],
)
def test_a_count_is_a_whole_number(separator, cells, people):
    data = csv(separator, group=["a", "b"], d=[1, 0], n=cells)
    result = fairaudit.audit(data, decision="d", count="n", exclude="group=c", **ROLES)
    assert measured(result, "selection_rate", attribute=None).n == people


@pytest.mark.parametrize("cells", [["12.000", "7.000"], ["12.345", "250.125"]])
def test_counts_that_may_have_been_printed_with_three_decimals_are_refused(cells):
    with pytest.raises(InputError, match="could be"):
        fairaudit.audit(csv(",", group=["a", "b"], d=[1, 0], n=cells), decision="d", count="n", **ROLES)


@pytest.mark.parametrize(
    ("separator", "early", "late", "mean"),
    [
        (";", "688", "1.088", 788),
        (";", "2.000", "1.000.000", 251_500),
        (",", "900.5", "1,300.50", 1000.5),
        (",", "4", "$8", 5),
        (",", "0", "1.000", 0.25),
        (";", "1", "1,4", 1.1),
        (",", "2.000", "688", "could be 2 or 2000"),
        (",", "0.5", "45%", "percentages with plain"),
        (";", "0,5", "0.25", "mixes ways"),
        (",", "0.5", "high", "row 2,102 has 'high'"),
    ],
)
def test_rows_far_down_count_as_much_as_the_first(separator, early, late, mean):
    scores = [early] * 2100 + [late] * 700
    options = ROLES | {"score": "x", "threshold": 0.1}
    data = csv(separator, group=["a", "b"] * 1400, x=scores, other="0,5" if early == "2.000" and late != "688" else "")
    if isinstance(mean, str):
        with pytest.raises(InputError, match=mean):
            fairaudit.audit(data, **options)
    else:
        probe = Probe()
        fairaudit.audit(data, plugins=offering(probe), **options)
        assert probe.seen[0].rows.score.mean() == pytest.approx(mean)


def written(value, decimals, decimal, group, unit, negative):
    digits = f"{abs(value) * (100 if '%' in unit else 1):,.{decimals}f}"
    text = unit.format(digits.translate({ord(","): group, ord("."): decimal}))
    return negative.format(text) if value < 0 else text


def test_numbers_in_any_style_are_read_as_themselves_or_refused(monkeypatch):
    """Each file is written as its country's programs would write it, and most of its rows are past the first ones."""
    monkeypatch.setattr("fairaudit.tables.table.PEEK_ROWS", 3)
    draw, refused = random.Random(0), 0
    for _ in range(200):
        decimal, decimals = draw.choice(".,"), draw.choice([0, 0, 1, 2, 3, 3, 4])
        group = draw.choice(["", " ", "\u00a0", "'", *["," if decimal == "." else "."] * 3])
        unit = draw.choice(["{}", "{}", "{}", "${}", "{} €", "CHF {}", "{}%"])
        negative, size = draw.choice(["-{}", "−{}", "({})", "{}-"]), 10 ** draw.randint(1, 7)
        places = decimals + 2 * ("%" in unit)
        values = [Decimal(draw.randint(-size // 8, size)).scaleb(-places) for _ in range(draw.randint(1, 12))]
        values = sorted(values, reverse=draw.random() < 0.5)
        cells = [written(value, decimals, decimal, group, unit, negative) for value in values]
        separator = draw.choice(",;\t" if decimal == "." else ";")
        data = csv(separator, x=cells, other=draw.choice(["a", f"0{decimal}5"]))
        try:
            found = read(data)
        except InputError:
            refused += 1
        else:
            assert found == [float(value) for value in values], (cells, separator)
    assert refused < 20


def test_one_value():
    values = ["1,500.5", "45%", "$800", "$1,200", "1.250", " (3) ", 1.125, "1,500", "high", "", None, True, "nan"]
    assert list(map(as_number, values)) == [1500.5, 0.45, 800, 1200, 1.25, -3, 1.125, *[None] * 6]


def test_every_role_reads_the_same_numbers():
    draw = np.random.default_rng(0)
    plain = pd.DataFrame({name: draw.integers(500, 3000, 200) for name in ("income", "label", "score", "weight")})
    options = {"sensitive": "income:1500", "label": "label", "score": "score", "weight": "weight"}
    expected, found = (
        fairaudit.audit(frame, positive_is="favorable", **options) for frame in (plain, plain.map("${:,}".format))
    )
    assert "bias" in set(found.measurements.metric)
    pd.testing.assert_frame_equal(found.measurements, expected.measurements)


@pytest.mark.parametrize("role", [{"score": "rate"}, {"decision": "d", "count": "rate"}])
def test_the_remedy_for_a_word_among_numbers_works(role):
    data = csv(",", group=list("aabb"), d=[1, 0, 1, 0], rate=[5, "Not due", 7, 6])
    with pytest.raises(InputError, match=r"row 3 has 'Not due'.*--exclude 'rate=Not due'"):
        fairaudit.audit(data, **ROLES | role)
    result = fairaudit.audit(data, exclude="rate=Not due", **ROLES | role)
    assert measured(result, "selection_rate", attribute=None).n == (18 if "count" in role else 3)


def test_plain_numbers_need_no_survey(monkeypatch):
    monkeypatch.setattr("fairaudit.tables.numbers.shapes", None)
    for cells in (["0.5", "12"], ["0,5", "12"], ["688", "12"], ["1.250", "2.375"]):
        assert read(csv(",", x=cells * 1500, other="a")) == [float(cell.replace(",", ".")) for cell in cells] * 1500


def test_reading_a_files_numbers_does_not_import_pandas():
    csv(";", x=["688", "1.083"], y=["0,5", "2"])
    Path("read.py").write_text(
        "import sys\n"
        "from fairaudit.config import Config\n"
        "from fairaudit.registry import Registry\n"
        "from fairaudit.tables.sources import open_table\n"
        "table = open_table('data.csv', Registry().sources.values(), Config())\n"
        "print(table.collect(table.frame.select(table.number('x').alias('x'))).rows(), 'pandas' in sys.modules)\n"
    )
    output = subprocess.run([sys.executable, "read.py"], capture_output=True, text=True, check=True)
    assert output.stdout.strip() == "[(688.0,), (1083.0,)] False"
