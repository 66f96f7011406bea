import pytest
from sklearn import metrics

import fairaudit
from support import applicants, measured


def test_errors_agree_with_scikit_learn():
    people = applicants().assign(guess=lambda frame: frame.skill * 0.7 + frame["years worked"] / 10)
    result = fairaudit.audit(people, sensitive="group", label="skill", score="guess", positive_is="favorable")
    assert result.report.subject.task == "regression"
    assert [check.metric for check in result.report.checks] == ["impact_ratio", "standardized_mean_difference"]
    for group, rows in people.groupby("group"):
        expected = {
            "mean_prediction": rows.guess.mean(),
            "bias": (rows.guess - rows.skill).mean(),
            "mae": metrics.mean_absolute_error(rows.skill, rows.guess),
            "rmse": metrics.root_mean_squared_error(rows.skill, rows.guess),
            "r2": metrics.r2_score(rows.skill, rows.guess),
        }
        assert {name: measured(result, name, group).value for name in expected} == pytest.approx(expected)
