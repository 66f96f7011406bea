"""A model is asked about each distinct row once, and further calls keep within the budget."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit import InputError
from fairaudit.models.calls import Calls
from support import UNCHECKED, applicants

ROLES = {"sensitive": "group", "positive_is": "favorable", "features": ["skill", "years worked", "job"]}


class Recorder:
    def __init__(self, served=False):
        self.asked, self.is_served, self.requests = [], served, 0

    def __call__(self, rows):
        self.requests += 1
        self.asked += rows.itertuples(index=False, name=None)
        return pd.Series((1 / (1 + np.exp(-rows["skill"] - rows["years worked"] / 8))).to_numpy())


def selected(result):
    found = result.measurements.query("metric == 'selection_rate' and model == 'audited' and attribute == 'group'")
    return dict(zip(found["group"], found["count"], strict=True))


def test_a_function_is_asked_about_no_row_twice_even_by_metrics_and_mitigators():
    model, frame = Recorder(), applicants(2500).assign(skill=np.random.default_rng(0).normal(size=2500))
    report = fairaudit.audit(frame, model=model, threshold=0.7, label="label", mitigate="thresholds", **ROLES).report
    assert report.complete and any(one.metric.startswith("counterfactual") for one in report.measurements)
    # The drivers try 16 rows again, to see whether it answers each row on its own.
    assert len(model.asked) == len(set(model.asked)) + 16 == report.subject.model.rows_asked > 2500


@pytest.mark.parametrize("served", [False, True])
@pytest.mark.parametrize("batch", [300, 10_000])
def test_equal_rows_share_an_answer(served, batch, monkeypatch):
    monkeypatch.setattr("fairaudit.tables.table.BATCH_ROWS", batch)
    model, frame = Recorder(served), applicants(2500).round({"skill": 0})
    frame.loc[::7, "job"] = None
    frame.to_csv("people.csv", index=False)
    result = fairaudit.audit("people.csv", model=model, threshold=0.7, disable=UNCHECKED, **ROLES)
    # The user's own code is also tried on 16 rows of each batch, to see whether it answers each row on its own.
    tried = 0 if served else 16 * -(-2500 // batch)
    assert len(model.asked) == len(frame[ROLES["features"]].drop_duplicates()) + tried < 500
    assert selected(result) == (Recorder()(frame) >= 0.7).groupby(frame["group"]).sum().to_dict()


@pytest.mark.parametrize("batch", [300, 10_000])
@pytest.mark.parametrize("levels", [3, 50])
def test_a_function_that_ranks_its_rows_gets_them_all_at_once(batch, levels, monkeypatch):
    monkeypatch.setattr("fairaudit.tables.table.BATCH_ROWS", batch)
    frame = applicants(2000).sort_values("skill", ignore_index=True)
    frame["grade"] = (np.linspace(0, 0.999, 2000) ** 3 * levels).astype(int)

    def top(rows):
        return rows["grade"] >= rows["grade"].quantile(0.8)

    result = fairaudit.audit(frame, model=top, disable=UNCHECKED, **ROLES | {"features": "grade"})
    assert selected(result) == top(frame).groupby(frame["group"]).sum().to_dict()


def test_a_lottery_draws_for_each_person_and_is_refused_with_counts():
    random, frame = np.random.default_rng(0), applicants(4000)
    options = ROLES | {"model": lambda rows: random.random(len(rows)) < 0.5, "features": "group", "disable": UNCHECKED}
    assert all(900 < count < 1100 for count in selected(fairaudit.audit(frame, **options)).values())
    with pytest.raises(InputError, match="draws lots"):
        fairaudit.audit(frame.assign(n=3), count="n", **options)


def test_a_served_model_is_asked_further_only_within_the_budget():
    frame, options = applicants(600), ROLES | {"threshold": 0.7, "label": "label", "mitigate": "thresholds"}
    distinct, asked = len(frame[ROLES["features"]].drop_duplicates()), {}
    for budget in (None, 400, 100_000):
        model = Recorder(served=True)
        report = fairaudit.audit(frame, model=model, call_budget=budget, **options).report
        asked[budget] = len(model.asked) - distinct
        assert (report.subject.model.rows_asked, report.subject.model.requests) == (len(model.asked), model.requests)
        assert any("--call-budget" in one.reason for one in report.not_assessed) == (budget != 100_000)
        assert report.complete and "served model" in report.mitigation.alternatives[0].not_saved
    assert 0 == asked[None] <= asked[400] <= 400 < asked[100_000]


def test_a_mitigated_model_takes_new_rows_after_the_audit():
    options = ROLES | {"threshold": 0.7, "label": "label", "mitigate": "thresholds", "disable": UNCHECKED}
    result = fairaudit.audit(applicants(600), model=Recorder(served=True), **options)
    assert len(result.models["thresholds"].predict(applicants(50, seed=1))) == 50


def test_rows_that_only_look_alike_are_asked_about_apart():
    rows = pd.DataFrame({"big": [2**60, 2**60 + 1, 2**60, 2**60, 2**60], "text": ["a", "a", "A", "a ", None]})
    assert Calls(capacity=10).answer("predict", rows, lambda rows: np.arange(len(rows))).tolist() == [0, 1, 2, 3, 4]


def test_no_row_is_made_up_for_a_function_that_ranks_distinct_rows():
    frame = applicants(600).assign(skill=np.random.default_rng(1).normal(size=600))
    report = fairaudit.audit(frame, model=lambda rows: rows["skill"].rank(pct=True) > 0.7, **ROLES).report
    assert {"gap_driver", "simple_flip_rate"} <= {one.name for one in report.not_assessed}
