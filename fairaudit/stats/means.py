"""Intervals on means, and on the standardised difference of two."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from fairaudit.stats.estimate import ALPHA, Array, Estimate

TOO_FEW = "Fewer than two people."


def t_quantile(freedom: float, alpha: float = ALPHA) -> float:
    return float(stdtrit(max(freedom, 1), 1 - alpha / 2))


@dataclass(frozen=True, slots=True)
class Moments:
    """The mean and sample variance of `n` people's values. `size` is the effective `n` under weights."""

    n: float
    mean: float
    variance: float
    size: float

    @classmethod
    def of(cls, values: Array, weights: Array, n: float, size: float) -> "Moments":
        if n < 2:
            return cls(n, math.nan, math.nan, size)
        centre = float(np.average(values, weights=weights))
        spread = float(np.average((values - centre) ** 2, weights=weights))
        return cls(n, centre, spread * size / max(size - 1, 1e-9), size)


def mean(moments: Moments) -> Estimate:
    """Student's interval."""
    if moments.n < 2:
        return Estimate.undefined(TOO_FEW, moments.n)
    margin = t_quantile(moments.size - 1) * math.sqrt(moments.variance / moments.size)
    return Estimate(moments.mean, moments.mean - margin, moments.mean + margin, moments.n)


def mean_size(moments: Moments, least_variation: float) -> Estimate:
    """The mean of values that are never negative, such as squared errors, with an interval on the log scale.

    A small sample of skewed values tends to understate their spread, so the squared coefficient of
    variation is taken to be at least `least_variation`.
    """
    if moments.n < 2 or not moments.mean:
        return mean(moments)
    variation = max(moments.variance / moments.mean**2, least_variation)
    factor = math.exp(t_quantile(moments.size - 1) * math.sqrt(variation / moments.size))
    return Estimate(moments.mean, moments.mean / factor, moments.mean * factor, moments.n)


def standardized_difference(pairs: list[tuple[Moments, Moments]]) -> tuple[Estimate, float]:
    """Cohen's d and its p-value, within one stratum or across several.

    The standard error is the larger of Welch's and Student's, on the smaller group's degrees of freedom, so
    that a handful of people with equal scores is not mistaken for certainty.
    """
    pairs = [(one, two) for one, two in pairs if one.n and two.n]
    n = sum(one.n for one, _ in pairs)
    sizes = np.array([[one.size, two.size] for one, two in pairs]).reshape(-1, 2)
    freedom = (sizes - 1).sum()
    if sizes.sum(axis=0).min() < 2 or freedom < 1:
        return Estimate.undefined(TOO_FEW, n), math.nan
    variances = np.nan_to_num([[one.variance, two.variance] for one, two in pairs])
    pooled = float(((sizes - 1) * variances).sum() / freedom)
    weights = sizes.prod(axis=1) / sizes.sum(axis=1)
    shift = float(np.average([one.mean - two.mean for one, two in pairs], weights=weights))
    if not pooled and not shift:
        return Estimate.undefined("Everyone in both groups has the same score.", n), math.nan
    if not pooled:
        note = "Scores do not vary within the groups, so the difference has no scale."
        # Every person of one group is above every person of the other: an exact permutation test.
        orders = math.lgamma(sizes.sum() + 1) - sum(math.lgamma(size + 1) for size in sizes.sum(axis=0))
        return Estimate(math.copysign(math.inf, shift), n=n, note=note), min(2 * math.exp(-orders), 1.0)
    welch = np.sum(weights**2 * (variances / sizes).sum(axis=1)) / weights.sum() ** 2
    error = math.sqrt(max(welch, pooled / weights.sum()) / pooled)
    d, least = shift / math.sqrt(pooled), min(sizes.sum(axis=0).min() - 1, freedom)
    margin = t_quantile(least) * math.sqrt(error**2 + d**2 / (2 * freedom))
    return Estimate(d, d - margin, d + margin, n), float(2 * stdtr(least, -abs(d) / error))
