"""Intervals on means, and on the standardised difference of two."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from fairaudit.stats.estimate import ALPHA, Array, Estimate

TOO_FEW = "Fewer than two people."


def t_quantile(freedom: float, alpha: float = ALPHA) -> float:
    return float(stdtrit(max(freedom, 1), 1 - alpha / 2))


@dataclass(frozen=True, slots=True)
class Moments:
    """The mean and sample variance of `n` people's values. `size` is the effective `n` under weights.

    Each is a float or, within strata, an array with an entry for each stratum.
    """

    n: Any
    mean: Any
    variance: Any
    size: Any
    #: For a group that is known only by probabilities: the other estimate, which intervals also cover.
    rival: "Moments | None" = None

    @classmethod
    def from_sums(
        cls, n: Any, weights: Any, squared_weights: Any, total: Any, squares: Any, centre: float
    ) -> "Moments":
        """`total` and `squares` are the weighted sums of the values' distances from `centre`, and their squares."""
        with np.errstate(divide="ignore", invalid="ignore"):
            size, shift = np.nan_to_num(np.divide(weights**2, squared_weights)), np.divide(total, weights)
            spread = np.divide(squares, weights) - shift**2
            variance = np.where(spread * weights > 1e-9 * squares, spread, 0) * np.where(
                size > 1, size / (size - 1), np.nan
            )
        fields = [n, centre + _rounded(shift), _rounded(variance), size]
        return cls(*(fields if np.ndim(n) else map(float, fields)))

    @classmethod
    def of(cls, values: Array, weights: Array, n: float, size: float) -> "Moments":
        if n < 2:
            return cls(n, math.nan, math.nan, size)
        centre = float(np.average(values, weights=weights))
        spread = float(np.average((values - centre) ** 2, weights=weights))
        return cls(n, centre, spread * size / max(size - 1, 1e-9), size)


def _rounded(value: Any) -> Any:
    """An engine adds floats in no fixed order. Dropping the last bits keeps that out of the measurements."""
    fraction, exponent = np.frexp(value)
    return np.ldexp(np.round(fraction * 2**36) / 2**36, exponent)


def mean(moments: Moments) -> Estimate:
    """Student's interval."""
    if moments.n < 2:
        return Estimate.undefined(TOO_FEW, moments.n)
    margin = t_quantile(moments.size - 1) * math.sqrt(moments.variance / moments.size)
    estimate = Estimate(moments.mean, moments.mean - margin, moments.mean + margin, moments.n)
    return estimate.spanning(mean(moments.rival)) if moments.rival else estimate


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


def _strata(first: Moments, second: Moments, least: float) -> tuple[Array, Array, Array, Array, Array]:
    """Where both groups have `least` people: a row each of n, mean, variance and size, and the strata's weights."""
    n, means, variances, sizes = (
        np.column_stack([getattr(first, name), getattr(second, name)]).astype(float)
        for name in ("n", "mean", "variance", "size")
    )
    both = (n.min(axis=1) >= least) & (sizes.min(axis=1) > 0)
    sizes = sizes[both]
    return n[both], means[both], np.nan_to_num(variances[both]), sizes, sizes.prod(axis=1) / sizes.sum(axis=1)


def standardized_difference(first: Moments, second: Moments) -> tuple[Estimate, float, Array]:
    """Cohen's d, its p-value and the two means, within one stratum or across several.

    The standard error is the larger of Welch's and Student's, on the smaller group's degrees of freedom, so
    that a handful of people with equal scores is not mistaken for certainty.
    """
    people, means, variances, sizes, weights = _strata(first, second, least=1e-9)
    n, freedom = people[:, 0].sum(), (sizes - 1).sum()
    if sizes.sum(axis=0).min() < 2 or freedom < 1:
        return Estimate.undefined(TOO_FEW, n), math.nan, np.full(2, np.nan)
    pooled, centres = float(((sizes - 1) * variances).sum() / freedom), weights @ means / weights.sum()
    shift = float(weights @ (means[:, 0] - means[:, 1]) / weights.sum())
    if not pooled and not shift:
        return Estimate.undefined("Everyone in both groups has the same score.", n), math.nan, centres
    if not pooled:
        note = "Scores do not vary within the groups, so the difference has no scale."
        # Every person of one group is above every person of the other: an exact permutation test.
        orders = math.lgamma(sizes.sum() + 1) - sum(math.lgamma(size + 1) for size in sizes.sum(axis=0))
        return Estimate(math.copysign(math.inf, shift), n=n, note=note), min(2 * math.exp(-orders), 1.0), centres
    welch = np.sum(weights**2 * (variances / sizes).sum(axis=1)) / weights.sum() ** 2
    error = math.sqrt(max(welch, pooled / weights.sum()) / pooled)
    d, least = shift / math.sqrt(pooled), min(sizes.sum(axis=0).min() - 1, freedom)
    margin = t_quantile(least) * math.sqrt(error**2 + d**2 / (2 * freedom))
    estimate = Estimate(d, d - margin, d + margin, n)
    if first.rival and second.rival:
        estimate = estimate.spanning(standardized_difference(first.rival, second.rival)[0])
    return estimate, float(2 * stdtr(least, -abs(d) / error)), centres


def interaction_p_value(first: Moments, second: Moments) -> float:
    """The F test of whether the difference between two groups' means is the same in every stratum."""
    _, means, variances, sizes, weights = _strata(first, second, least=2)
    within, freedom = np.sum((sizes - 1) * variances), np.sum(sizes - 1)
    if len(weights) < 2 or not within:
        return math.nan
    shifts = means[:, 0] - means[:, 1]
    between = weights @ (shifts - np.average(shifts, weights=weights)) ** 2
    return float(fdtrc(len(weights) - 1, freedom, between / (len(weights) - 1) / (within / freedom)))
