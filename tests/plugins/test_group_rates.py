import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

import fairaudit
from support import audit_selections, measured, public_file, run_to_report, selections

BY_GROUP = {
    "base_rate": lambda y, d: y.mean(),
    "selection_rate": fairlearn.selection_rate,
    "true_positive_rate": fairlearn.true_positive_rate,
    "false_positive_rate": fairlearn.false_positive_rate,
    "false_negative_rate": fairlearn.false_negative_rate,
    "true_negative_rate": fairlearn.true_negative_rate,
    "precision": sklearn.precision_score,
    "negative_predictive_value": lambda y, d: sklearn.precision_score(y, d, pos_label=0),
    "accuracy": sklearn.accuracy_score,
    "balanced_accuracy": sklearn.balanced_accuracy_score,
    "f1": sklearn.f1_score,
}


def audit(**columns):
    return fairaudit.audit(pd.DataFrame(columns), sensitive="group", label="y", decision="d", positive_is="favorable")


@pytest.mark.parametrize("seed", range(4))
def test_estimates_agree_with_fairlearn(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"race": random.choice(list("abcd")[: 2 + seed % 3], 900), "sex": random.choice(list("fm"), 900)}
    )
    y = (random.random(900) < random.uniform(0.3, 0.7)).astype(int)
    d = np.where(random.random(900) < np.where(frame.race == "a", 0.8, 0.65), y, 1 - y)
    result = fairaudit.audit(
        frame.assign(y=y, d=d), sensitive=["race", "sex"], label="y", decision="d", positive_is="favorable"
    )
    for columns in (["race"], ["sex"], ["race", "sex"]):
        attribute, groups = " & ".join(columns), frame[columns].agg(" & ".join, axis=1)
        theirs = fairlearn.MetricFrame(metrics=BY_GROUP, y_true=y, y_pred=d, sensitive_features=groups)
        for (group, metric), value in theirs.by_group.stack().items():
            assert measured(result, metric, group, attribute).value == pytest.approx(value)
        for name in ("demographic_parity_difference", "equal_opportunity_difference", "equalized_odds_difference"):
            expected = getattr(fairlearn, name)(y, d, sensitive_features=groups)
            assert measured(result, name, None, attribute).value == pytest.approx(expected)
        assert measured(result, "predictive_parity_difference", None, attribute).value == pytest.approx(
            theirs.difference()["precision"]
        )
        ours = result.measurements.query("attribute == @attribute").groupby("metric").value.min()
        assert ours["impact_ratio"] == pytest.approx(theirs.ratio()["selection_rate"])
        assert ours["statistical_parity_difference"] == pytest.approx(-theirs.difference()["selection_rate"])


def test_propublicas_table():
    result = run_to_report(
        *["--data", public_file("compas-scores-two-years.csv"), "--sensitive", "race", "--sensitive", "sex"],
        *["--label", "two_year_recid", "--score", "decile_score", "--threshold", 5],
        *["--positive-is", "adverse", "--reference", "race=Caucasian"],
    )
    published = {
        None: (2035, 1282, 1216, 2681, 0.3235, 0.3740),
        "African-American": (1369, 805, 532, 990, 0.4485, 0.2799),
        "Caucasian": (505, 349, 461, 1139, 0.2345, 0.4772),
    }
    for group, row in published.items():
        names = ["true_positive_rate", "false_positive_rate", "false_negative_rate", "true_negative_rate"]
        found = [measured(result, name, group, group and "race") for name in names]
        assert (*(each.count for each in found), round(found[1].value, 4), round(found[2].value, 4)) == row
    impact = measured(result, "impact_ratio", "African-American", "race")
    assert (round(impact.value, 4), impact.n, impact.reference, impact.verdict) == (0.6316, 3696, "Caucasian", "fail")


def test_a_group_with_no_positive_labels_has_an_undefined_true_positive_rate():
    result = audit(group=list("aabb"), y=[1, 0, 0, 0], d=[1, 0, 1, 0])
    found = measured(result, "true_positive_rate", "b")
    assert (found.value, found.note) == (None, "Nobody in the group has a positive label.")
    assert measured(result, "equalized_odds_difference").value is None


def test_a_ratio_to_a_rate_of_zero_is_undefined_and_the_difference_is_shown():
    result = audit(group=list("aaaabbbb"), y=[1, 1, 1, 0, 1, 0, 0, 0], d=[1, 1, 1, 0, 1, 1, 0, 0])
    assert measured(result, "false_positive_rate_ratio", "b").value is None
    assert measured(result, "false_positive_rate_difference", "b").value == pytest.approx(1 / 3)


def test_opposite_gaps_do_not_cancel_in_equalized_odds():
    assert measured(audit(group=list("aabb"), y=[1, 0, 1, 0], d=[1, 0, 0, 1]), "equalized_odds_difference").value == 1


def test_the_interval_on_the_gap_between_identical_groups_contains_zero():
    result = audit_selections(selections(a=(20, 40), b=(16, 40), c=(24, 40), d=(19, 40), e=(22, 40)))
    gap = measured(result, "demographic_parity_difference")
    assert (gap.low, gap.value) == (0, pytest.approx(0.2))
