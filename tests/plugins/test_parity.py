import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import binomtest, gmean
from sklearn import metrics

from fairaudit import InputError
from fairaudit.stats import Share
from fairaudit_plugins.parity import fairness_report, parity_interval, parity_score
from support import applicants, audit_selections, measured, selections


@pytest.mark.parametrize(("rates", "score"), [([0.2, 0.8], 0.8), ([0.3] * 3, 1), ([0, 0.5], 0), ([0.4], 1)])
def test_known_scores(rates, score):
    assert parity_score(rates) == pytest.approx(score)


@given(st.lists(st.floats(1e-6, 1), min_size=1, max_size=20))
def test_it_is_the_geometric_mean_over_the_mean(rates):
    assert parity_score(rates) == pytest.approx(gmean(rates) / np.mean(rates))
    assert 0 < parity_score(rates) <= 1


def test_many_small_rates_do_not_underflow():
    assert parity_score([0.002, 0.008] * 5000) == pytest.approx(0.8)


@pytest.mark.parametrize("rates", [[0, 0], [0.5, math.nan], [0, math.nan]])
def test_undefined_is_nan(rates):
    assert math.isnan(parity_score(rates))


@pytest.mark.parametrize("rates", [[], [20, 80], [-0.1, 0.5], [[0.1, 0.2]]])
def test_other_values_are_refused(rates):
    with pytest.raises(InputError):
        parity_score(rates)


def test_a_mapping_gives_its_values_and_not_its_keys():
    assert parity_score({0: 0.2, 1: 0.8}) == parity_score(pd.Series([0.2, 0.8])) == pytest.approx(0.8)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 200)), min_size=2, max_size=5))
def test_the_interval_is_the_range_over_the_groups_intervals(groups):
    level = 1 - 0.05 / len(groups)
    box = np.array([binomtest(k, k + rest).proportion_ci(level) for k, rest in groups])
    lowest = np.nanmin([parity_score(corner) for corner in itertools.product(*box)])
    highest = max(parity_score(np.clip(common, *box.T)) for common in [*np.geomspace(1e-4, 1, 300), *box[:, 1]])
    low, high = parity_interval([Share(k, k + rest) for k, rest in groups])
    assert 0.8 * lowest <= low <= lowest + 1e-9
    assert highest - 1e-9 <= high <= highest + 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_the_intervals_ends_are_those_of_a_search_of_every_corner_and_of_the_inside(seed):
    random = np.random.default_rng(seed)
    totals = random.choice([3, 20, 200, 5000], 2 + seed % 9)
    counts = random.binomial(totals, random.uniform(0.02, 1, len(totals)) if seed % 4 else 0.4)
    level = 1 - 0.05 / len(totals)
    box = np.array([binomtest(count, total).proportion_ci(level) for count, total in zip(counts, totals, strict=True)])
    # The score is quasi-concave, so its least is at a corner, and a local search finds its greatest.
    corners = np.array(list(itertools.product(*box)))
    lowest = np.min(corners.prod(axis=1) ** (1 / len(box)) / corners.mean(axis=1)) if box.all() else 0
    logs = np.log(np.maximum(box, 1e-12))
    best = minimize(lambda at: np.log(np.exp(at).mean()) - at.mean(), logs[:, 1], bounds=logs, tol=1e-14)
    found = parity_interval(Share(counts.astype(float), totals.astype(float)))
    assert found[1] == pytest.approx(np.exp(-best.fun), abs=1e-6)
    # The lower end lets each group choose its worst rate for a common one, which can only lower it.
    distances = logs - np.linspace(logs.min(), 0, 20_000)[:, None, None]
    relaxed = np.exp(-(np.exp(distances) - distances - 1).max(axis=2).mean(axis=1).min()) if box.all() else 0
    assert found[0] == pytest.approx(relaxed, abs=1e-4)
    assert found[0] <= lowest + 1e-9


@pytest.mark.parametrize("rates", [[0.3] * 5, [0.1, 0.4], [0.05, 0.3, 0.6]])
def test_the_interval_covers_the_true_score(rates):
    draws = np.random.default_rng(0).binomial(40, rates, (200, len(rates)))
    intervals = [parity_interval([Share(k, 40) for k in draw]) for draw in draws.tolist()]
    assert np.mean([low <= parity_score(rates) <= high for low, high in intervals]) >= 0.95


@pytest.mark.parametrize(("positive_is", "score"), [("favorable", 0.8), ("adverse", math.sqrt(0.9 * 0.6) / 0.75)])
def test_the_metric_scores_the_favorable_rates(positive_is, score):
    found = measured(
        audit_selections(selections(a=(100, 1000), b=(400, 1000)), positive_is=positive_is), "parity_score"
    )
    assert found.low < found.value == pytest.approx(score)
    assert found.value < found.high < 1
    assert found.n == 2000


def test_the_metric_explains_zero_and_undefined():
    zero = measured(audit_selections(selections(a=(0, 5), b=(20, 40))), "parity_score")
    assert (zero.value, zero.low, zero.high) == (0, 0, 1)
    assert "nobody in 1 of the groups" in zero.note
    undefined = measured(audit_selections(selections(a=(0, 40), b=(0, 40))), "parity_score")
    assert undefined.value is None
    assert "Nobody" in undefined.note


def test_the_report_agrees_with_scikit_learn_and_pandas():
    data = applicants()
    y, y_pred = data["label"], data["decision"]

    def parity(*columns):
        rates = data.groupby(list(columns))["decision"].mean()
        return gmean(rates) / rates.mean()

    expected = {
        "accuracy": metrics.accuracy_score(y, y_pred),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, y_pred),
        "f1": metrics.f1_score(y, y_pred),
        "specificity": metrics.recall_score(y, y_pred, pos_label=0),
        "group_parity_score": parity("group"),
        "job_parity_score": parity("job"),
        "intersectional_parity_score": parity("group", "job"),
        "model": "mine",
    }
    report = fairness_report(y, y_pred.to_numpy(), data[["group", "job"]][::-1], "mine")
    assert list(report) == list(expected)
    assert report.to_dict("records") == [pytest.approx(expected)]


def test_the_report_pairs_plain_values_by_position():
    y = pd.Series([1, 1, 0, 0], index=[3, 1, 2, 0])
    assert fairness_report(y, [1, 1, 0, 0], ["a", "a", "b", "b"], "m").loc[0, "intersectional_parity_score"] == 0


def test_the_report_refuses_another_index():
    with pytest.raises(InputError, match="index"):
        fairness_report(pd.Series([1, 0]), [1, 0], pd.DataFrame({"s": ["a", "b"]}, index=[5, 6]), "m")


def test_the_report_takes_a_named_positive_class():
    y, y_pred, groups = ["rich", "poor", "rich", None], ["rich", "poor", "poor", "rich"], ["a", "a", "b", "b"]
    named = fairness_report(y, y_pred, groups, "m", positive="rich")
    pd.testing.assert_frame_equal(named, fairness_report([1, 0, 1, None], [1, 0, 0, 1], groups, "m"))
    assert named.loc[0, "accuracy"] == pytest.approx(2 / 3)
    with pytest.raises(InputError):
        fairness_report(y, y_pred, groups, "m", positive="wealthy")


def test_the_report_leaves_undefined_figures_empty():
    (row,) = fairness_report([0, 0, 0], [0, 0, 0], pd.DataFrame({"s": ["a", "b", None]}), "m").to_dict("records")
    assert row["accuracy"] == row["specificity"] == 1
    assert np.isnan([row["f1"], row["balanced_accuracy"], row["s_parity_score"]]).all()
    assert np.isnan(fairness_report([1, 0], [1, 0], ["a", "a"], "m").loc[0, "intersectional_parity_score"])
