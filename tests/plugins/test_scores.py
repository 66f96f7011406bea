from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import fairaudit
from support import applicants, measured


@pytest.fixture(scope="module", params=[1, 4], ids=["ties", "few ties"])
def people(request):
    return applicants(1500).assign(score=lambda frame: frame.score.round(request.param))


def audit(frame, **options):
    return fairaudit.audit(
        frame, **{"sensitive": "job", "score": "score", "label": "label", "positive_is": "favorable"} | options
    )


def test_ranking_metrics_agree_with_scikit_learn_and_scipy(people):
    people = people.assign(job=people.job + people.group)
    result = audit(people)
    for job, rows in people.groupby("job"):
        assert measured(result, "auc", job, "job").value == pytest.approx(metrics.roc_auc_score(rows.label, rows.score))
        area = metrics.roc_auc_score(people.job == job, people.score)
        assert measured(result, "strong_demographic_parity", job, "job").value == pytest.approx(max(area, 1 - area))
    pairs = combinations([rows.score for _, rows in people.groupby("job")], 2)
    widest = max(stats.ks_2samp(*pair, method="asymp").statistic for pair in pairs)
    gap = measured(result, "distribution_gap", None, "job")
    assert gap.low < gap.value == pytest.approx(widest)


def test_the_standardized_difference_is_cohens_d_whatever_the_scores_offset(people):
    a, b = (people.score[people.group == name] for name in "ab")
    d = stats.ttest_ind(b, a).statistic * np.sqrt(1 / len(a) + 1 / len(b))
    for offset in (0, 1e7):
        found = measured(
            audit(people.assign(score=people.score + offset), sensitive="group"), "standardized_mean_difference", "b"
        )
        assert (found.value, found.verdict) == (pytest.approx(d, rel=1e-4), "fail")


def test_the_lowest_impact_ratio_agrees_with_trying_each_decile(people):
    cuts = [
        cut
        for cut in np.quantile(people.score, np.arange(1, 10) / 10, method="inverted_cdf")
        if cut < people.score.max()
    ]
    rates = pd.DataFrame([(people.score > cut).groupby(people.group).mean() for cut in cuts])
    assert measured(audit(people, sensitive="group"), "lowest_impact_ratio", "b").value == pytest.approx(
        (rates.b / rates.a).min()
    )


def test_calibration_finds_the_group_whose_scores_are_too_low():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"group": np.repeat(["a", "b"], 20_000), "score": random.uniform(0.1, 0.8, 40_000)})
    frame["label"] = random.random(40_000) < frame.score + np.where(frame.group == "b", 0.1, 0)
    result = audit(frame, sensitive="group")
    assert [measured(result, "calibration_gap", name).value for name in "ab"] == pytest.approx([-0.05, 0.05], abs=0.01)
    assert [measured(result, "calibration_error", name).value for name in "ab"] == pytest.approx([0, 0.1], abs=0.015)


def test_two_people_with_the_same_low_score_are_no_certainty():
    frame = pd.DataFrame({"job": ["big"] * 900 + ["pair"] * 2, "score": [*range(1, 10)] * 100 + [1, 1]})
    assert measured(audit(frame, label=None), "standardized_mean_difference", "pair", "job").verdict == "inconclusive"
