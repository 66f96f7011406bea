"""Parquet, Feather, Stata, SPSS, SAS and frames."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import writers
from reading import COUNTS, HIRES, audit, cautions, counts, counts_in, features_of, refusal


@pytest.mark.parametrize("kind", [pl.Float32, pl.Float64])
@pytest.mark.parametrize(
    "read",
    [str, lambda _: ".", lambda _: "*.parquet", lambda name: duckdb.connect().read_parquet(name).filter("sex > ''")],
    ids=["file", "folder", "pattern", "relation"],
)
def test_nan_that_the_statistics_leave_out_is_no_score(read, kind):
    scores = pl.Series([*HIRES.hired, *[np.nan] * 50], dtype=kind, strict=False)
    pl.DataFrame({"sex": [*HIRES.sex, *"F" * 50], "score": scores}).write_parquet("a.parquet")
    result = audit(read("a.parquet"), score="score", threshold=0.5)
    assert (counts_in(result), result.report.rows.read) == (COUNTS, 150)


def test_partitions_are_only_the_folders_below_the_one_given():
    people = HIRES.assign(sex=["a/b c"] * 40 + ["M"] * 59 + [None], year=2026, code="007")
    people.to_parquet("hired=1/sex=X/all", partition_cols=["sex", "year", "code"])
    for data in ("hired=1/sex=X/all", "hired=1/sex=X/all/**/*.parquet"):
        assert counts(data) == {"a/b c": (10, 40), "M": (30, 59), "(unknown)": (0, 1)}
        assert features_of(data, ["year", "code"]).iloc[0].tolist() == [2026, "007"]


def test_a_folder_never_overwrites_a_column():
    Path("all/hired=1").mkdir(parents=True)
    HIRES.to_parquet("all/hired=1/a.parquet")
    assert counts("all") == COUNTS


def test_a_temporary_folder_named_like_a_partition(monkeypatch):
    Path("hired=1").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(Path("hired=1").absolute()))
    HIRES.to_csv("a.csv", encoding="utf-16")
    assert counts("a.csv") == counts(writers.to_sqlite("a.db", people=HIRES)) == COUNTS


@pytest.mark.parametrize("ending", ["parquet", "feather"])
def test_names_that_differ_only_in_case_are_not_confused(ending):
    getattr(HIRES.assign(Hired=1), f"to_{ending}")(f"a.{ending}")
    assert counts(f"a.{ending}") == COUNTS
    assert "'Hired (2)' for the second" in refusal(f"a.{ending}", decision="Hired")
    assert counts(f"a.{ending}", decision="hired (2)") == {"F": (40, 40), "M": (60, 60)}


def test_feather_with_categories_in_several_batches():
    HIRES.astype({"sex": "category", "hired": bool}).to_feather("a.feather", chunksize=7)
    assert counts("a.feather") == COUNTS
    Path("old.feather").write_bytes(b"FEA1" + bytes(99))
    assert "version 1 of Feather" in refusal("old.feather")


@pytest.mark.parametrize("kind", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas, duckdb.from_df])
@pytest.mark.parametrize("name", ["*", "^s.*$"])
def test_a_column_named_like_a_wildcard(name, kind):
    assert counts(kind(HIRES.assign(**{name: 1}))) == COUNTS
    assert counts(kind(HIRES.rename(columns={"sex": name})), sensitive=name) == COUNTS


def test_only_a_level_of_the_index_that_is_named_becomes_a_column():
    people = HIRES.assign(name=range(100), skill=1.0).set_index(["name", "sex"])
    assert counts(people, sensitive="SEX") == COUNTS
    assert list(features_of(people, None)) == ["sex", "hired", "skill"]
    assert counts(people, exclude="name=0") == COUNTS | {"F": (9, 39)}
    assert counts(HIRES.set_index(pd.Index(["x"] * 100, name="sex"))) == COUNTS
    assert list(people) == ["hired", "skill"]


CODED = HIRES.assign(sex=HIRES.sex.map({"F": 1.0, "M": 2.0}))
LABELS = {"sex": {1: "F", 2: "M"}, "hired": {0: "Rejected", 1: "Hired"}}


def test_stata_labels_and_missing_values():
    people = pd.concat([CODED, pd.DataFrame({"sex": ["a", 3.0, 1.0], "hired": [1, 1, "b"]})], ignore_index=True)
    labels = LABELS | {"sex": LABELS["sex"] | {"a": "Refused"}}
    pyreadstat.write_dta(
        people, "a.dta", variable_value_labels=labels, missing_user_values={"sex": ["a"], "hired": ["b"]}
    )
    assert counts("a.dta", positive="Hired") == COUNTS | {"3": (1, 1), "(unknown)": (1, 1)}


def test_stata_as_pandas_writes_it():
    HIRES.astype({"sex": "category"}).to_stata("a.dta", write_index=False)
    assert counts("a.dta") == COUNTS


def test_spss_labels_and_missing_values():
    people = pd.concat([CODED, pd.DataFrame({"sex": [9, 1], "hired": [1, -8]})])
    missing = {"sex": [9], "hired": [{"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(people, "a.sav", variable_value_labels=LABELS, missing_ranges=missing)
    assert counts("a.sav", positive="Hired") == COUNTS | {"(unknown)": (1, 1)}


def test_spss_labels_and_missing_values_of_text():
    people = pd.concat([HIRES.replace({"F": "w"}), pd.DataFrame({"sex": ["x"], "hired": [1]})])
    pyreadstat.write_sav(people, "a.sav", variable_value_labels={"sex": {"w": "F"}}, missing_ranges={"sex": ["x"]})
    assert counts("a.sav") == COUNTS | {"(unknown)": (1, 1)}


@pytest.mark.parametrize("catalog", ["a.sas7bcat", "formats.sas7bcat"])
def test_sas_labels_come_from_the_catalog_beside_it(catalog):
    writers.to_sas7bdat("a.sas7bdat", CODED, {"sex": "SEXF"})
    assert counts("a.sas7bdat") == {"1": COUNTS["F"], "2": COUNTS["M"]}
    writers.to_sas7bcat(catalog, "SEXF", LABELS["sex"])
    assert counts("a.sas7bdat") == COUNTS
    assert (
        counts(writers.to_zip("a.zip", {name: Path(name).read_bytes() for name in ("a.sas7bdat", catalog)})) == COUNTS
    )


def test_a_quantity_with_a_few_labels_stays_numbers_and_page_1_names_them():
    people = HIRES.assign(rating=HIRES.hired * 4 + 1, income=range(100), age=[30] * 40 + [99] * 60)
    labels = {"rating": {1: "poor", 5: "good"}, "income": {0: "none"}, "age": {99: "Refused"}}
    pyreadstat.write_sav(people, "a.sav", variable_value_labels=labels)
    assert counts("a.sav", score="rating", threshold=3) == COUNTS
    assert features_of("a.sav", ["income"]).income.tolist() == list(range(100))
    assert "age was read as numbers, though some have labels (99 is “Refused”)" in cautions("a.sav", sensitive="age:40")


def test_an_old_stata_file_takes_an_encoding():
    HIRES.replace({"F": "Ж".encode("cp1251").decode("latin-1")}).to_stata("a.dta", version=114)
    assert counts("a.dta", encoding="Windows-1251") == {"Ж": COUNTS["F"], "M": COUNTS["M"]}


def test_a_truncated_statistical_file():
    pyreadstat.write_sav(HIRES, "a.sav")
    Path("a.sav").write_bytes(Path("a.sav").read_bytes()[:-200])
    assert "a.sav cannot be read" in refusal("a.sav")
