"""Intervals cover the truth at least 93% of the time from 10 people up. Binomial ones are summed exactly."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm
from statsmodels.stats.proportion import proportion_confint

import fairaudit
from fairaudit import stats
from fairaudit.stats import Share

RATES = [0.02, 0.1, 0.3, 0.5, 0.8, 0.97]


def test_none_of_five_is_not_certainly_none():
    assert Share(0, 5).interval() == pytest.approx(proportion_confint(0, 5, method="beta"))
    assert Share(0, 5).interval()[1] > 0.5


@pytest.mark.parametrize("n", [10, 11, 17, 40, 200])
def test_a_rate(n):
    low, high = np.array([Share(k, n).interval() for k in range(n + 1)]).T
    for p in np.linspace(0.005, 0.995, 199):
        assert binom.pmf(np.arange(n + 1), n, p) @ ((low <= p) & (p <= high)) >= 0.95


@pytest.mark.parametrize(("n1", "n2"), [(10, 10), (10, 150), (150, 10), (40, 60)])
@pytest.mark.parametrize(
    ("interval", "truth"),
    [(stats.ratio, np.divide), (stats.difference, np.subtract), (stats.average, lambda a, b: (a + b) / 2)],
)
def test_two_rates(n1, n2, interval, truth):
    found = [[interval(Share(a, n1), Share(b, n2)) for b in range(n2 + 1)] for a in range(n1 + 1)]
    low, high = (np.array([[getattr(each, end) for each in row] for row in found]) for end in ("low", "high"))
    for p1, p2 in product(RATES, RATES):
        chance = np.outer(binom.pmf(np.arange(n1 + 1), n1, p1), binom.pmf(np.arange(n2 + 1), n2, p2))
        assert chance[(low > truth(p1, p2)) | (high < truth(p1, p2))].sum() <= 0.07


@pytest.mark.parametrize("rates", [[0.5] * 5, [0.2, 0.5], [0.3, 0.3, 0.5, 0.6, 0.6], [0.1] * 12])
@pytest.mark.parametrize("n", [10, 40, 1000])
def test_a_gap_between_many_groups(rates, n):
    draws = np.random.default_rng(0).binomial(n, rates, (1500, len(rates)))
    gaps = [stats.gap({str(i): Share(int(k), n) for i, k in enumerate(draw)}) for draw in draws]
    assert np.mean([gap.low <= np.ptp(rates) <= gap.high for gap in gaps]) >= 0.93


@pytest.mark.parametrize(("m", "n"), [(5, 5), (10, 40), (100, 100)])
@pytest.mark.parametrize(("shift", "spread"), [(0, 1), (1, 1), (2.5, 1), (1, 3)])
def test_auc(m, n, shift, spread):
    random, truth, covered = np.random.default_rng(0), norm.cdf(shift / np.hypot(1, spread)), []
    for _ in range(600):
        positive = (np.argsort(np.append(random.normal(shift, spread, m), random.normal(0, 1, n))) < m) * 1.0
        area = stats.auc(positive, 1 - positive)
        covered.append(area.low <= truth <= area.high)
    assert np.mean(covered) >= 0.93


def coverage(make, truths, n, **options):
    """Each of many groups is a fresh sample. The reference is large, and the same for all."""
    results = []
    for seed in range(4):
        groups = np.repeat(np.arange(301), [3000] + [n] * 300)
        frame = pd.DataFrame({"group": groups} | make(np.random.default_rng(seed), len(groups)))
        audit = fairaudit.audit(frame, sensitive="group", reference="group=0", positive_is="favorable", **options)
        results.append(audit.measurements.dropna(subset=["group", "value"]).query("group != '0'"))
    found = pd.concat(results)
    shares = {}
    for metric, truth in truths.items():
        rows = found[found.metric == metric]
        assert len(rows) > 1000
        shares[metric] = ((rows.low <= truth) & (truth <= rows.high)).mean()
    return {metric: share for metric, share in shares.items() if share < 0.93}


@pytest.mark.parametrize("n", [10, 50])
def test_regression_metrics(n):
    def make(random, size):
        score = random.normal(size=size)
        return {"score": score, "label": score + random.normal(0.0, 1.0, size)}

    truths = {"mean_prediction": 0, "bias": 0, "mae": (2 / np.pi) ** 0.5, "rmse": 1, "r2": 0.5}
    truths |= {"standardized_mean_difference": 0, "strong_demographic_parity": 0.5, "lowest_impact_ratio": 1}
    assert coverage(make, truths, n, score="score", label="label") == {}


@pytest.mark.parametrize("n", [10, 50])
def test_classification_metrics(n):
    def make(random, size):
        score = random.random(size)
        return {"score": score, "label": random.random(size) < score}

    truths = {"f1": 0.75, "balanced_accuracy": 0.75, "auc": 5 / 6, "calibration_gap": 0, "calibration_error": 0}
    assert coverage(make, truths, n, score="score", label="label", threshold=0.5) == {}
