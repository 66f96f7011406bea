from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairaudit
from fairaudit import InputError
from fairaudit.tables.table import DataTable
from support import UNCHECKED, Probe, applicants, measured, offering

ROLES = {"sensitive": "group", "label": "label", "positive_is": "favorable", "disable": UNCHECKED}
PEOPLE = applicants(400).assign(x=lambda people: (2000 + 400 * people.skill).round().clip(lower=1))
PEOPLE = PEOPLE[["group", "x", "label"]]
#: A way of writing, and what to divide the numbers by to get what it means.
WAYS = {
    "dollars": ("${:,.0f}".format, 1),
    "percent": ("{:.0f}%".format, 100),
    "French": (lambda value: f"{value / 2:,.1f}".replace(",", " ").replace(".", ","), 2),
    "German": (lambda value: f"{value:,.0f}".replace(",", "."), 1),
}


def saved(frame, separator=";"):
    frame.to_csv("data.csv", sep=separator, index=False)
    return "data.csv"


def feature(data, **options):
    """The column x as plugins get it."""
    probe = Probe()
    fairaudit.audit(data, plugins=offering(probe), **ROLES | {"features": "x"} | options)
    return probe.seen[0].rows.inputs.sort_index()["x"].tolist()


@pytest.mark.parametrize("way", WAYS)
def test_a_reference_model_learns_from_the_numbers(way):
    write, divisor = WAYS[way]
    expected = fairaudit.audit(PEOPLE.assign(x=PEOPLE.x / divisor), model="logistic", **ROLES)
    found = fairaudit.audit(saved(PEOPLE.assign(x=PEOPLE.x.map(write))), model="logistic", **ROLES)
    pd.testing.assert_frame_equal(found.measurements, expected.measurements)


@pytest.mark.parametrize("form", [saved, lambda frame: frame, pl.from_pandas], ids=["csv", "pandas", "polars"])
@pytest.mark.parametrize("way", ["dollars", "percent", "French"])
def test_plugins_get_the_numbers(way, form):
    write, divisor = WAYS[way]
    assert feature(form(PEOPLE.assign(x=PEOPLE.x.map(write)))) == (PEOPLE.x / divisor).tolist()


def test_numbers_as_python_objects_or_decimals():
    kinds = [float, Decimal, str, "${:,.2f}".format]
    mixed = pd.Series([kinds[row % 4](value) for row, value in enumerate(PEOPLE.x)], dtype=object)
    PEOPLE.assign(x=PEOPLE.x.map(Decimal)).to_parquet("data.parquet")
    for data in (PEOPLE.assign(x=mixed), PEOPLE.astype({"x": object}), "data.parquet"):
        found = feature(data)
        assert found == PEOPLE.x.tolist()
        assert {type(value) for value in found} <= {float, int}


@pytest.mark.parametrize("form", [saved, lambda frame: frame], ids=["csv", "pandas"])
@pytest.mark.parametrize(
    "codes",
    [["00501", "10001"], ["555 123 456", "612 345 678"], ["+15551234567", "+15557654321"], ["555-1234", "(555) 12"]],
)
def test_codes_stay_text(codes, form):
    assert feature(form(PEOPLE.assign(x=codes * 200))) == codes * 200


@pytest.mark.parametrize(
    ("cell", "message"), [("unpaid", "row 301 has 'unpaid'.*--exclude x=unpaid"), ("€5", "mixes currencies.*row 301")]
)
def test_a_mistake_among_a_features_numbers_is_named(cell, message):
    people = PEOPLE.assign(x=PEOPLE.x.map(WAYS["dollars"][0]).mask(PEOPLE.index == 299, cell))
    with pytest.raises(InputError, match=message):
        fairaudit.audit(saved(people), model="logistic", **ROLES)
    assert feature("data.csv", exclude=f"x={cell}") == PEOPLE.x.drop(299).tolist()


def test_a_feature_with_three_decimals_is_read_as_a_score_would_be():
    people = PEOPLE.assign(x=[f"{row % 9 + 1}.{row + 100}" for row in range(400)])
    assert feature(saved(people, ",")) == people.x.astype(float).tolist()
    assert feature(saved(people.assign(rate="0,5"))) == people.x.str.replace(".", "").astype(float).tolist()
    with pytest.raises(InputError, match="could be"):
        feature(saved(people))
    people.loc[399, "x"] = "0.125"
    assert feature(saved(people)) == people.x.astype(float).tolist()


def selected(data, model):
    return measured(fairaudit.audit(data, model=model, **ROLES), "selection_rate", attribute=None).count


@pytest.mark.parametrize("form", [saved, lambda frame: frame], ids=["csv", "pandas"])
def test_a_users_model_gets_text_if_it_takes_text_and_otherwise_numbers(form):
    bands = PEOPLE.assign(x=PEOPLE.x.round(-2))
    people = bands.assign(x=bands.x.map(WAYS["dollars"][0]))
    of_text = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    of_text.fit(people[["x"]], people.label)
    of_numbers = LogisticRegression().fit(bands[["x"]], bands.label)
    assert selected(form(people), of_text) == of_text.predict(people[["x"]]).sum()
    assert selected(form(people), of_numbers) == of_numbers.predict(bands[["x"]]).sum()
    assert selected(form(people), lambda rows: rows.x.str.startswith("$2,")) == bands.x.between(2000, 2999).sum()
    assert selected(form(people), lambda rows: rows.x > 2000) == (bands.x > 2000).sum()


@pytest.mark.parametrize("way", WAYS)
def test_a_saved_model_reads_the_users_own_rows(way):
    write, divisor = WAYS[way]
    people = PEOPLE.assign(x=PEOPLE.x.map(write))
    fairaudit.audit(saved(people), model="logistic", mitigate="reweighing", **ROLES).save("out", format="json")
    (path,) = Path("out").rglob("*.skops")
    model = fairaudit.load_model(path)
    expected = model.predict_proba(PEOPLE.assign(x=PEOPLE.x / divisor))
    assert np.ptp(expected[:, 1]) > 0.5
    np.testing.assert_array_equal(model.predict_proba(people), expected)
    with pytest.raises(InputError, match="has '5 €'"):
        model.predict(people.assign(x="5 €"))
    if way == "German":
        with pytest.raises(InputError, match="probably misread"):
            model.predict(pd.read_csv("data.csv", sep=";"))


def test_a_saved_model_bands_a_sensitive_column_as_the_audit_did():
    plain = applicants(600).assign(income=lambda people: people.age * 30)[["income", "score", "label"]]
    income, score = plain.income.map(WAYS["German"][0]), plain.score.astype(str).str.replace(".", ",")
    people = plain.assign(income=income, score=score)
    options = ROLES | {"sensitive": "income:1200", "score": "score", "threshold": 0.5, "mitigate": "thresholds"}
    model = fairaudit.audit(saved(people), **options).models["thresholds"]
    expected = np.where(plain.income < 1200, "under 1200", "1200 and over")
    assert model.prepare(people)["income"].tolist() == expected.tolist()
    assert model.predict(people).tolist() == model.predict(plain).tolist()


def wide(columns):
    draw = np.random.default_rng(0)
    kinds = [
        lambda: draw.normal(size=60).round(3),
        lambda: draw.integers(-5, 500, 60),
        lambda: draw.choice(["clerk", "nurse", "NA"], 60),
        lambda: draw.choice(["1.5", "NA", " 2"], 60),
        lambda: draw.choice([True, False], 60),
        lambda: draw.choice(["+1", "-2", "3"], 60),
        lambda: draw.choice(["0.5", "nan", "0.25"], 60),
        lambda: draw.choice(["north", "south"], 60),
    ]
    features = {f"x{index}": kinds[index % len(kinds)]() for index in range(columns)}
    return pd.DataFrame(features | {"group": ["a", "b"] * 30, "label": [0, 0, 1] * 20})


@pytest.mark.parametrize("batch_cells", [10**7, 3000], ids=["in memory", "in batches"])
def test_a_wide_file_is_typed_as_pandas_types_it(monkeypatch, batch_cells):
    monkeypatch.setattr("fairaudit.tables.table.BATCH_CELLS", batch_cells)
    given = []
    selected(saved(wide(120), ","), lambda rows: given.append(rows) or rows.x0 > 0)
    # The trials of how to read the text come first.
    first = max(index for index, rows in enumerate(given) if rows.isin(["(no such value)"]).any(axis=None)) + 1
    found = pd.concat(given[first:], ignore_index=True).drop_duplicates(ignore_index=True)
    pd.testing.assert_frame_equal(found, pd.read_csv("data.csv").drop(columns="label"))


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_more_columns_take_no_more_queries(monkeypatch, form):
    calls, counts = [], []
    for name in ("collect", "batches", "peek"):
        method = getattr(DataTable, name)
        monkeypatch.setattr(DataTable, name, lambda *given, method=method: calls.append(1) or method(*given))
    for frame in (wide(110), wide(330)):
        frame.to_parquet("data.parquet")
        data = {"csv": saved(frame, ","), "parquet": "data.parquet", "frame": frame}[form]
        calls.clear()
        assert selected(data, lambda rows: rows.x0 > 0) == (frame.x0 > 0).sum()
        counts.append(len(calls))
    assert counts[0] == counts[1]
