import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fairaudit
from support import applicants, measured


def test_errors_agree_with_scikit_learn():
    people = applicants().assign(guess=lambda frame: frame.skill * 0.7 + frame["years worked"] / 10)
    result = fairaudit.audit(people, sensitive="group", label="skill", score="guess", positive_is="favorable")
    assert result.report.subject.task == "regression"
    assert [check.metric for check in result.report.checks] == [
        "impact_ratio",
        "standardized_mean_difference",
        "bias_difference",
        "mae_ratio",
    ]
    for group, rows in people.groupby("group"):
        expected = {
            "mean_prediction": rows.guess.mean(),
            "bias": (rows.guess - rows.skill).mean(),
            "mae": metrics.mean_absolute_error(rows.skill, rows.guess),
            "rmse": metrics.root_mean_squared_error(rows.skill, rows.guess),
            "r2": metrics.r2_score(rows.skill, rows.guess),
        }
        assert {name: measured(result, name, group).value for name in expected} == pytest.approx(expected)


def predictions(offset=0, noise=1):
    """Women's outcomes are higher by as much as they are underestimated, so that the predictions look alike."""
    random = np.random.default_rng(0)
    is_woman, expected = random.random(8000) < 0.5, random.normal(100, 30, 8000)
    outcome = expected + np.where(is_woman, random.normal(offset, 5 * noise, 8000), random.normal(0, 5, 8000))
    return pd.DataFrame({"group": np.where(is_woman, "F", "M"), "outcome": outcome, "predicted": expected})


ROLES = {"sensitive": "group", "label": "outcome", "score": "predicted", "positive_is": "favorable"}


@pytest.mark.parametrize(
    ("frame", "failing"),
    [
        (predictions(), set()),
        (predictions(offset=15), {"bias_difference", "mae_ratio"}),
        (predictions(noise=4), {"mae_ratio"}),
    ],
)
def test_each_groups_bias_and_error_are_checked(frame, failing):
    result = fairaudit.audit(frame, reference="group=M", **ROLES)
    assert {check.metric for check in result.report.checks if check.verdict == "fail"} == failing
    assert result.verdict == ("fail" if failing else "pass")
    errors = (frame.predicted - frame.outcome).groupby(frame.group)
    bias, error = errors.mean(), errors.apply(lambda own: own.abs().mean())
    assert measured(result, "bias_difference", "F").value == pytest.approx((bias.F - bias.M) / frame.outcome.std())
    assert measured(result, "mae_ratio", "F").value == pytest.approx(error.F / error.M)


def test_page_one_says_when_labels_were_given_and_errors_went_unchecked():
    def is_told(**options):
        cautions = fairaudit.audit(predictions().assign(high=lambda frame: frame.outcome > 100), **ROLES | options)
        return any("errors were not checked" in caution for caution in cautions.report.cautions)

    assert is_told(profile="us-employment")
    assert is_told(label="high")
    assert not is_told()
    assert not is_told(label="high", threshold=100)
