import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import fairaudit
from support import applicants, measured

ROLES = {"sensitive": "group", "positive_is": "favorable"}


def same(first, second):
    pd.testing.assert_frame_equal(first.measurements, second.measurements, rtol=1e-7)


def test_yes_and_no_are_decisions():
    frame = pd.DataFrame({"group": list("aabb"), "d": ["yes", "Yes ", "no", "NO"]})
    assert measured(fairaudit.audit(frame, decision="d", **ROLES), "demographic_parity_difference").value == 1


def test_an_empty_cell_is_left_out_of_what_needs_it_and_counted():
    frame = pd.DataFrame(
        {"group": ["a", "a", "a", "b", "b", None], "d": [1, 0, None, 1, 1, 0], "y": [1, 0, 1, None, 1, 1]}
    )
    result = fairaudit.audit(frame, decision="d", label="y", **ROLES)
    assert (measured(result, "selection_rate", "a").value, measured(result, "selection_rate", "b").n) == (0.5, 2)
    assert measured(result, "accuracy", "b").n == 1
    assert result.report.rows.model_dump() == {
        "read": 6,
        "audited": 5,
        "left_out": [{"reason": "No value in d", "count": 1}],
    }


def test_people_of_unknown_group_are_counted_and_never_compared():
    people = applicants()
    people.loc[:99, "group"], people.loc[100:149, "group"] = None, "Declined"
    result = fairaudit.audit(people, decision="decision", unknown="declined", **ROLES)
    assert measured(result, "selection_rate", "(unknown)").n == 150
    assert set(result.measurements.query("metric == 'impact_ratio'").group) == {"a", "b"}
    assert measured(result, "demographic_parity_difference").n == len(people) - 150


def test_integer_groups_are_the_same_as_text_groups():
    people = applicants().assign(group=lambda frame: (frame.group == "a") * 1)
    results = [
        fairaudit.audit(people.astype({"group": kind}), score="score", label="label", **ROLES)
        for kind in (int, float, str, "category")
    ]
    for other in results[1:]:
        same(results[0], other)


@pytest.mark.parametrize(
    "system",
    [{"decision": "decision"}, {"score": "score"}, {"score": "score", "label": "skill"}, {"model": "logistic"}],
)
def test_a_count_of_two_is_the_row_twice(system):
    people = applicants(300).assign(n=lambda frame: frame.age % 4)
    options = ROLES | {"label": "label"} | system | ({"features": ["skill", "job"]} if "model" in system else {})
    counted = fairaudit.audit(people, count="n", **options)
    same(counted, fairaudit.audit(people.loc[people.index.repeat(people.n)], **options))
    assert (counted.report.rows.read, counted.report.people.read) == (300, people.n.sum())
    for account in (counted.report.rows, counted.report.people):
        assert account.read == account.audited + sum(each.count for each in account.left_out)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
        duckdb.from_df,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.sample(frac=1, random_state=0),
    ],
    ids=["polars", "lazy polars", "arrow", "duckdb", "nullable", "shuffled"],
)
@pytest.mark.parametrize(
    "system",
    [{"score": "score"}, {"decision": "decision", "score": "score"}, {"model": "logistic", "features": ["skill"]}],
)
def test_every_engine_gives_the_same_measurements(convert, system):
    people = applicants(500)
    for column, start in [("group", 0), ("age", 10), ("score", 20), ("label", 30), ("decision", 40)]:
        people[column] = people[column].mask(people.index.isin(range(start, start + 15)))
    options = {
        "sensitive": ["group", "age:30,50"],
        "label": "label",
        "strata": "job",
        "positive_is": "adverse",
    } | system
    same(fairaudit.audit(people, **options), fairaudit.audit(convert(people), **options))


def test_a_cut_point_starts_its_band():
    frame = pd.DataFrame({"age": [24.9, 25, 39, 40, 999, None], "d": [0, 1, 0, 1, 1, 1]})
    report = fairaudit.audit(frame, sensitive="age:25,40", unknown=999, decision="d", positive_is="favorable").report
    groups = [(each.name, each.n) for each in report.attributes[0].groups]
    assert groups == [("under 25", 1), ("25 to under 40", 2), ("40 and over", 1), ("(unknown)", 2)]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4)), min_size=2, max_size=12))
def test_a_score_without_a_threshold_is_cut_strictly_above_the_exact_median(rows):
    frame = pd.DataFrame(rows, columns=["score", "n"]).assign(group=lambda each: each.index % 2)
    scores = np.repeat(frame.score, frame.n)
    result = fairaudit.audit(frame, score="score", count="n", **ROLES)
    assert measured(result, "selection_rate", attribute=None).count == (scores > np.median(scores)).sum()
    assert "median" in result.report.subject.system


def test_several_classes_can_be_positive():
    frame = pd.DataFrame({"group": list("aaabbb"), "y": list("xyzxzz"), "d": list("yyzzzx")})
    result = fairaudit.audit(frame, label="y", decision="d", positive=["x", "y"], **ROLES)
    assert [measured(result, "true_positive_rate", group).value for group in "ab"] == [1, 0]


def test_with_only_a_label_the_data_itself_is_audited():
    people = applicants()
    result = fairaudit.audit(people, label="label", **ROLES)
    assert measured(result, "selection_rate", "a").value == pytest.approx(people.query("group == 'a'").label.mean())
    assert "accuracy" not in set(result.measurements.metric)


def test_a_sample_keeps_small_groups_whole_and_overall_figures_unbiased(monkeypatch):
    monkeypatch.setattr("fairaudit.evidence.rows.MAX_ROWS", 6000)
    people = applicants(60_000)
    small = people.index < 2000
    people.loc[small, ["group", "score"]] = pd.DataFrame({"group": "small", "score": 1 - people.score[small]})
    result = fairaudit.audit(people, score="score", label="label", **ROLES)
    assert result.report.subject.sampled_rows == pytest.approx(6000, rel=0.05)
    assert measured(result, "auc", "small").value == pytest.approx(
        roc_auc_score(people.label[small], people.score[small])
    )
    overall = measured(result, "auc", attribute=None)
    assert overall.low < roc_auc_score(people.label, people.score) < overall.high < overall.low + 0.04
    assert overall.n == 60_000
    assert measured(result, "mean_prediction", "a").value == pytest.approx(people.query("group == 'a'").score.mean())


def test_the_users_frame_is_not_changed():
    people = applicants().set_index("age", drop=False)
    before = people.copy()
    fairaudit.audit(people, model="logistic", label="label", features=["skill", "age"], **ROLES)
    pd.testing.assert_frame_equal(people, before)


def test_a_single_precision_score_at_the_threshold_is_positive():
    people = applicants().assign(score=lambda frame: frame.score.round(1).astype("float32"))
    result = fairaudit.audit(people, score="score", threshold=0.7, **ROLES)
    assert measured(result, "selection_rate", attribute=None).count == (people.score > 0.65).sum()
    assert "0.7 or more" in result.report.subject.system
