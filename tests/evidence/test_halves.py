import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairaudit
from fairaudit.evidence import halves as halving
from support import applicants


def halves_of(data, features, **options):
    found = []

    class Peek(fairaudit.Metric):
        def measure(self, evidence):
            found.append(evidence.halves)
            return []

    class Plugin:
        @fairaudit.hookimpl
        def fairaudit_metrics(self):
            return [Peek(name="peek", title="Peek", meaning="")]

    roles = {"sensitive": "group", "decision": "decision", "positive_is": "favorable", "features": features}
    result = fairaudit.audit(data, plugins=[Plugin()], **roles | options)
    assert not result.report.failures
    return found[0]


def contents(halves):
    rows = halves.rows
    features = {name: (each.codes.tolist(), each.values.tolist()) for name, each in halves.features.items()}
    return features, [each.tolist() for each in (halves.held_out, rows.weight, rows.count, rows.groups, rows.decision)]


@pytest.mark.parametrize("features", [["skill", "job", "flag"], ["job", "flag"]], ids=["fine", "coarse"])
def test_order_engine_and_counts_make_no_difference(features):
    people = applicants(600).assign(flag=lambda frame: frame.age > 40, n=lambda frame: frame.age % 3 + 1)
    people.loc[::7, "skill"] = np.nan
    people.loc[::11, "job"] = None
    people.loc[::13, "job"] = " Nurse"
    expected = contents(halves_of(people, features, count="n"))
    assert expected[0]["job"][1] == ["clerk", "driver", "nurse"]
    repeated = people.loc[people.index.repeat(people.n)].sample(frac=1, random_state=1)
    repeated.to_csv("people.csv", index=False)
    repeated.to_parquet("people.parquet", index=False)
    for data in (repeated, pl.from_pandas(repeated), "people.csv", "people.parquet"):
        assert contents(halves_of(data, features[::-1])) == expected
    assert contents(halves_of(people, features, count="n", seed=1)) != expected


def test_copies_stay_together_and_count_as_one():
    halves = halves_of(pd.concat([applicants(500)] * 4), ["skill", "age"])
    assert (len(halves.rows), halves.rows.people, halves.rows.size) == (500, 2000, 500)
    assert "copies" in halves.notes[0]


def test_people_who_merely_look_alike_are_drawn_one_by_one():
    halves = halves_of(applicants(2000), ["job"])
    assert halves.rows.size == 2000
    assert halves.held_out.sum() == (~halves.held_out).sum() == 2 * 3 * 2


def test_a_sample_keeps_a_small_group_whole_and_the_totals_unbiased(monkeypatch):
    monkeypatch.setattr(halving, "MOST_RECORDS", 3000)
    people = applicants(20_000)
    people.loc[:199, "group"] = "c"
    halves = halves_of(people, ["skill", "age"])
    assert len(halves.rows) < 3200
    assert halves.rows.count[halves.rows.groups[:, 0] == 2].sum() == 200
    assert halves.rows.people == pytest.approx(20_000, rel=0.06)
    assert "sample" in halves.notes[0]
