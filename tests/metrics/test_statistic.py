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


def in_small_jobs(women, size, seed=0):
    """Half of the people are in six large jobs, where pay is equal."""
    random, n = np.random.default_rng(seed), 2400
    job = np.where(np.arange(n) < n / 2, np.arange(n) // 200, 10 + np.arange(n) // size)
    frame = pd.DataFrame({"group": ["a", "b"] * (n // 2), "job": job})
    level = 50_000 + 10_000 * np.sin(job)
    return frame.assign(score=level * random.normal(1, 0.05, n) * np.where((frame.group == "b") & (job > 9), women, 1))


@pytest.mark.parametrize(("women", "size", "verdict"), [(0.8, 8, "fail"), (1, 4, "pass"), (0.8, 2, "inconclusive")])
def test_small_strata_count_too_and_those_that_cannot_keep_it_from_passing(women, size, verdict):
    profile = profile_checking("level_ratio", at_least=0.95)
    result = fairaudit.audit(in_small_jobs(women, size), plugins=PLUGINS, profile=profile, strata="job", **ROLES)
    assert result.verdict == verdict
    if size > 2:
        assert measured(result, "stratified_level_ratio", "b").value == pytest.approx((1 + women) / 2, abs=0.01)


def test_the_interval_from_small_strata_covers():
    covered = []
    for seed in range(100):
        frame = in_small_jobs(1, 4, seed)[-80:]
        result = fairaudit.audit(frame, plugins=PLUGINS, strata="job", disable=["proxies", "parity"], **ROLES)
        found = measured(result, "stratified_level_ratio", "b")
        covered.append(found.low <= 1 <= found.high)
    assert np.mean(covered) >= 0.92


def unequal_spreads(random, clerks, strata=4):
    grade = random.choice(4, 3000, p=[0.5, 0.3, 0.15, 0.05])
    group, unit = random.choice(["a", "b"], 3000), random.integers(0, strata // 4, 3000)
    amount = random.normal(np.array([40, 60, 110, 400])[grade], np.array([1.6, 5, 15, 80])[grade])
    amount *= np.where((group == "b") & (grade == 0), clerks, 1)
    return pd.DataFrame({"group": group, "grade": grade + 4 * unit, "score": amount})


@pytest.mark.parametrize("strata", [4, 600])
def test_the_spread_of_the_highest_paid_does_not_drown_a_gap_among_the_rest(strata):
    random = np.random.default_rng(0)

    def audited(clerks):
        return fairaudit.audit(unequal_spreads(random, clerks, strata), strata="grade", disable="parity", **ROLES)

    assert [audited(0.94).verdict for _ in range(10)] == ["fail"] * 10
    fair = [measured(audited(1), "stratified_standardized_mean_difference", "b") for _ in range(100)]
    assert np.mean([found.low <= 0 <= found.high for found in fair]) >= 0.92


@pytest.mark.parametrize("profile", sorted(built_in().keys() - {"nyc-ll144", "us-health"}))
def test_a_pay_gap_in_every_grade_fails(profile):
    assert fairaudit.audit(pay(0.9), profile=profile, strata="grade", **ROLES).verdict == "fail"


def test_scores_cannot_pass_on_their_median_alone_except_where_the_law_asks_for_it():
    frame = pd.DataFrame({"group": ["a", "b"] * 2000, "score": np.repeat([1, 100], 2000) + np.tile([0.5, 0], 2000)})
    mine = fairaudit.audit(frame, profile=profile_checking("impact_ratio", at_least=0.8), **ROLES)
    assert (mine.verdict, "only the split at the median" in mine.report.headline) == ("inconclusive", True)
    assert fairaudit.audit(frame, profile="nyc-ll144", **ROLES).verdict == "pass"
