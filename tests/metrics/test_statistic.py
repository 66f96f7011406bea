"""Any Statistic with an interval can be compared between groups and checked."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import fairaudit
from fairaudit import Statistic, stats
from fairaudit.profiles import built_in
from support import measured, offering, profile_checking

mean_score = Statistic(
    name="level",
    title="Level",
    meaning="The mean score.",
    needs={"score"},
    higher_is="score",
    compute=lambda group: stats.mean(group.rows.moments(group.rows.score)),
)
PLUGINS = offering(mean_score, mean_score.ratio(), mean_score.difference())
ROLES = {"sensitive": "group", "score": "score", "positive_is": "favorable", "reference": "group=a"}


def pay(women=1.0, n=2000, seed=0):
    """Group b is mostly in the higher grades, which hides a gap in each."""
    random = np.random.default_rng(seed)
    group = random.choice(["a", "b"], n)
    grade = random.binomial(4, np.where(group == "b", 0.58, 0.5))
    amount = 40_000 * 1.35**grade * random.normal(1, 0.04, n) * np.where(group == "b", women, 1)
    return pd.DataFrame({"group": group, "grade": grade, "score": amount})


def test_a_difference_agrees_with_welchs_test():
    frame = pay()
    found = measured(fairaudit.audit(frame, plugins=PLUGINS, **ROLES), "level_difference", "b")
    welch = ttest_ind(*(frame.score[frame.group == name] for name in "ba"), equal_var=False)
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval(), rel=1e-3)
    assert np.log(found.p_value) == pytest.approx(np.log(welch.pvalue), rel=0.03)


@pytest.mark.parametrize(
    ("women", "strata", "verdict"), [(0.9, "grade", "fail"), (1, "grade", "pass"), (1, None, "fail")]
)
def test_a_ratio_is_checked_within_strata(women, strata, verdict):
    profile = profile_checking("level_ratio", at_least=0.95)
    result = fairaudit.audit(pay(women), plugins=PLUGINS, profile=profile, strata=strata, **ROLES)
    assert result.verdict == verdict
    if strata:
        assert measured(result, "stratified_level_ratio", "b").value == pytest.approx(women, abs=0.005)


@pytest.mark.parametrize("strata", [None, "grade"])
def test_the_intervals_cover_in_small_samples(strata):
    random, covered = np.random.default_rng(0), []
    for _ in range(150):
        frame = pd.DataFrame({"group": ["a", "a", "b"] * 24, "grade": np.repeat(range(4), 18)})
        frame["score"] = random.normal(10 + frame.grade * bool(strata), np.where(frame.group == "b", 3, 1))
        result = fairaudit.audit(frame, plugins=PLUGINS, strata=strata, disable=["proxies", "parity"], **ROLES)
        found = measured(result, "stratified_" * bool(strata) + "level_ratio", "b")
        covered.append(found.low <= 1 <= found.high)
    assert np.mean(covered) >= 0.92


def test_strata_that_are_too_small_for_intervals_never_pass():
    frame = pay(n=600).assign(grade=np.arange(600) // 6)
    profile = profile_checking("level_ratio", at_least=0.1)
    assert fairaudit.audit(frame, plugins=PLUGINS, profile=profile, strata="grade", **ROLES).verdict == "inconclusive"


@pytest.mark.parametrize("profile", sorted(built_in().keys() - {"nyc-ll144", "us-health"}))
def test_a_pay_gap_in_every_grade_fails(profile):
    assert fairaudit.audit(pay(0.9), profile=profile, strata="grade", **ROLES).verdict == "fail"


def test_scores_cannot_pass_on_their_median_alone_except_where_the_law_asks_for_it():
    frame = pd.DataFrame({"group": ["a", "b"] * 2000, "score": np.repeat([1, 100], 2000) + np.tile([0.5, 0], 2000)})
    mine = fairaudit.audit(frame, profile=profile_checking("impact_ratio", at_least=0.8), **ROLES)
    assert (mine.verdict, "only the split at the median" in mine.report.headline) == ("inconclusive", True)
    assert fairaudit.audit(frame, profile="nyc-ll144", **ROLES).verdict == "pass"
