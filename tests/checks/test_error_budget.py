"""One error budget for the audit, shared out so that more columns cannot hide a gap."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import fairaudit
from fairaudit import stats
from support import UNCHECKED, audit_selections, measured, run, selections


def test_weighted_holm_rejects_what_the_closed_weighted_bonferroni_test_does():
    random = np.random.default_rng(0)
    p_values, weights = random.random(6) ** 4, random.random(6)
    subsets = [np.flatnonzero(number >> np.arange(6) & 1) for number in range(1, 64)]
    of_subsets = [min((p_values / weights)[subset].min() * weights[subset].sum(), 1) for subset in subsets]
    closed = [max(p for p, subset in zip(of_subsets, subsets, strict=True) if test in subset) for test in range(6)]
    assert stats.holm(p_values, weights) == pytest.approx(closed)
    assert stats.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def people(random, women, n=600):
    sex, qualified = random.choice(["F", "M"], n), random.random(n) < 0.5
    return pd.DataFrame(
        {
            "sex": sex,
            "race": random.choice(list("abcde"), n, p=[0.18, 0.55, 0.15, 0.04, 0.08]),
            "age": random.choice(["young", "old"], n),
            "qualified": qualified,
            "hired": random.random(n) < np.where(qualified, 0.64, 0.16) * np.where(sex == "F", women, 1),
        }
    )


def audit(frame, **options):
    roles = {"sensitive": ["sex", "race", "age"], "decision": "hired", "positive_is": "favorable"}
    return fairaudit.audit(frame, disable=UNCHECKED, **roles | options)


@pytest.mark.parametrize(("label", "checks"), [(None, 1), ("qualified", 3)])
def test_a_single_attribute_gets_its_part_of_four_fifths_of_the_budget(label, checks):
    found = measured(audit(people(np.random.default_rng(3), 0.5, 1500), label=label), "impact_ratio", "F", "sex")
    assert found.p_holm / found.p_value == pytest.approx(3 * checks / 0.8, rel=0.25 if label else 1e-9)


@pytest.mark.parametrize("label", [None, "qualified"])
def test_race_and_age_do_not_hide_a_gap_by_sex(label):
    random = np.random.default_rng(0)
    assert np.mean([audit(people(random, 0.7), label=label).verdict == "fail" for _ in range(200)]) >= 0.68
    assert np.mean([audit(people(random, 1), label=label).verdict == "fail" for _ in range(200)]) <= 0.05


def test_a_lead_is_told_and_is_never_called_too_small_to_judge():
    others = dict.fromkeys("bcdefg", (250, 500))
    frame = selections(a=(250, 500), rare=(2, 17), **others)
    report = audit_selections(frame).report
    found = measured(report, "impact_ratio", "rare")
    assert (found.high < 0.8, found.p_value < 0.05 < found.p_holm) == (True, True)
    assert (report.attributes[0].too_small, report.findings[0].lead, report.findings[0].group) == ([], True, "rare")
    frame.to_csv("data.csv")
    roles = ["--sensitive", "group", "--decision", "decision", "--count", "n", "--positive-is", "favorable"]
    assert "A lead to follow up: rare against a" in run("run", "--data", "data.csv", *roles, "--format", "json").output
