"""Given arrays, each function gives what it gives for one entry at a time, where that is undefined too."""

import itertools
import math
from dataclasses import astuple

import numpy as np
import pytest
import scipy.stats

from fairaudit import stats
from fairaudit.stats import Estimate, Moments, Runs, Share, StrataTables

COUNTS = [(0, 0), (0, 1), (1, 1), (0, 12), (5, 12), (12, 12), (3, 900), (400, 900), (4100, 9000)]
PLAIN = [Share(float(count), float(total)) for count, total in COUNTS]
WEIGHTED = [Share(count * 1.7, total * 1.7, total * 0.8, float(total)) for count, total in COUNTS]
ESTIMATED = [Share(*astuple(share)[:2], second_estimate=Share(share.count * 0.9, share.total)) for share in PLAIN]
SHARES = pytest.mark.parametrize(
    "shares", [PLAIN, WEIGHTED, ESTIMATED, PLAIN[::2] + WEIGHTED[::2]], ids=["plain", "weighted", "estimated", "mixed"]
)
MOMENTS = [
    Moments(*map(float, fields))
    for fields in [
        (0, math.nan, math.nan, 0),
        (1, 3, math.nan, 1),
        (5, 3, 0, 5),
        (7, 4, 0, 7),
        (9, 2, 1.5, 9),
        (80, 2.5, 4, 60),
    ]
]


def assert_same(many, singly):
    if isinstance(many, Estimate):
        assert [many.take(position).note for position in range(len(singly))] == [one.note for one in singly]
        for name in ("value", "low", "high", "n", "count"):
            assert_same(getattr(many, name), [getattr(one, name) for one in singly])
    else:
        expected = np.array(singly, dtype=float)
        np.testing.assert_allclose(np.broadcast_to(np.array(many, dtype=float), expected.shape), expected, rtol=1e-9)


@SHARES
@pytest.mark.parametrize("prepare", [lambda share: share, Share.bounded], ids=["as given", "bounded"])
def test_a_share(shares, prepare):
    assert_same(prepare(Share.join(shares)).estimate(), [share.estimate() for share in shares])


@SHARES
@pytest.mark.parametrize(
    "function", [stats.difference, stats.ratio, stats.average, stats.p_value, stats.z_score, stats.fisher_exact]
)
def test_two_shares(function, shares):
    pairs = list(itertools.product(shares, repeat=2))
    first, second = map(Share.join, zip(*pairs, strict=True))
    assert_same(function(first, second), [function(*pair) for pair in pairs])


@pytest.mark.parametrize("batch", [50, 1 << 20])
def test_many_exact_tests_agree_with_scipy_however_they_are_batched(batch, monkeypatch):
    monkeypatch.setattr("fairaudit.stats.runs.BATCH_ENTRIES", batch)
    pairs = list(itertools.product(PLAIN, repeat=2))
    tables = [[[int(share.count), int(share.total - share.count)] for share in pair] for pair in pairs]
    found = stats.fisher_exact(*map(Share.join, zip(*pairs, strict=True)))
    assert found == pytest.approx([scipy.stats.fisher_exact(table).pvalue for table in tables], rel=1e-6)


def test_means():
    assert_same(stats.mean(Moments.join(MOMENTS)), [stats.mean(moments) for moments in MOMENTS])


def stratified(choices):
    """Many pairs with none to four strata each: every pair's two sides, and the same end to end with their runs."""
    random = np.random.default_rng(0)
    every, sizes = type(choices[0]).join(choices), np.append(random.integers(0, 5, 150), 0)
    picks = [random.integers(0, len(choices), (2, size)) for size in sizes]
    together = [every.take(side) for side in np.hstack(picks)]
    runs = Runs(np.repeat(np.arange(len(sizes)), sizes), (len(sizes),))
    return [[every.take(side) for side in pick] for pick in picks], [*together, runs]


def test_differences_of_means_over_strata():
    pairs, together = stratified(MOMENTS)
    estimate, p_values, means = stats.standardized_difference(*together)
    singly = list(zip(*(stats.standardized_difference(*pair) for pair in pairs), strict=True))
    assert len(set(estimate.note)) == 4
    for many, own in zip([estimate, p_values, means.T], singly, strict=True):
        assert_same(many, own)
    assert_same(stats.interaction_p_value(*together), [stats.interaction_p_value(*pair) for pair in pairs])


@pytest.mark.parametrize("shares", [PLAIN, WEIGHTED], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "figure",
    [
        lambda tables: stats.ratio(*tables.shares()),
        lambda tables: tables.chi_square(continuity=False),
        lambda tables: tables.p_value(),
        lambda tables: tables.breslow_day()[1],
    ],
    ids=["ratio", "chi-square", "p-value", "breslow-day"],
)
def test_rates_over_strata(figure, shares):
    pairs, together = stratified(shares)
    assert_same(figure(StrataTables.of(*together)), [figure(StrataTables.of(*pair)) for pair in pairs])
