"""Intervals on means, and on the standardised difference of two."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import fdtrc, gammaln, stdtr, stdtrit

from fairaudit.stats.estimate import ALPHA, Array, Estimate, Figures, plain, quietly, rounded
from fairaudit.stats.runs import Runs

TOO_FEW = "Fewer than two people."


def t_quantile(freedom: Any, alpha: float = ALPHA) -> Any:
    """The multiplier of a two-sided interval, from Student's t."""
    return plain(stdtrit(np.maximum(freedom, 1), 1 - alpha / 2))


@dataclass(frozen=True, slots=True)
class Moments(Figures):
    """A summary of some people's values. Each attribute may be an array, with an entry for each group or stratum.

    Attributes:
        n: The number of people.
        mean: The mean of their values.
        variance: The sample variance.
        size: The number of unweighted people who would give the same precision.
        second_estimate: For a group that is known only by probabilities, the other method's moments. Intervals
            cover both.
        clusters: Where people have several rows, the number of people behind the variance. Otherwise None.
    """

    n: Any
    mean: Any
    variance: Any
    size: Any
    second_estimate: "Moments | None" = None
    clusters: Any = None

    @property
    @quietly
    def freedom(self) -> Any:
        """The degrees of freedom of the variance, on the scale of `size`."""
        return self.size - 1 if self.clusters is None else self.size * (1 - 1 / np.maximum(self.clusters, 1))

    @classmethod
    @quietly
    def from_sums(cls, n: Any, weights: Any, squared_weights: Any, total: Any, squares: Any, centre: float) -> Self:
        """`total` and `squares` are the weighted sums of the values' distances from `centre`, and their squares."""
        size, shift = np.nan_to_num(np.divide(weights**2, squared_weights)), np.divide(total, weights)
        spread = np.divide(squares, weights) - shift**2
        spread = np.where(spread * weights > 1e-9 * squares, spread, 0)
        variance = np.where(size > 1, spread * (size / (size - 1)), np.nan)
        return cls(*map(plain, [n, centre + rounded(shift), rounded(variance), size]))

    @classmethod
    def of(cls, values: Array, weights: Array, n: float, size: float) -> "Moments":
        """Of weighted values, which stand for `n` people and have the effective `size`."""
        if n < 2 or size <= 1 + 1e-9:
            return cls(n, math.nan, math.nan, size)
        centre = float(np.average(values, weights=weights))
        spread = float(np.average((values - centre) ** 2, weights=weights))
        return cls(n, centre, spread * size / (size - 1), size)


@quietly
def mean(moments: Moments) -> Estimate:
    """The mean, with Student's interval."""
    margin = plain(t_quantile(moments.size - 1) * np.sqrt(np.divide(moments.variance, moments.size)))
    estimate = Estimate(moments.mean, moments.mean - margin, moments.mean + margin, moments.n)
    if moments.second_estimate:
        estimate = estimate.spanning(mean(moments.second_estimate))
    return estimate.where((moments.n < 2) | np.isnan(moments.variance), Estimate.undefined(TOO_FEW, moments.n))


def mean_size(moments: Moments, least_variation: float) -> Estimate:
    """One group's mean of values that are never negative, such as squared errors, with an interval on the log scale.

    A small sample of skewed values tends to understate their spread, so the squared coefficient of
    variation is taken to be at least `least_variation`.
    """
    if moments.n < 2 or not moments.mean or math.isnan(moments.variance):
        return mean(moments)
    variation = max(moments.variance / moments.mean**2, least_variation)
    factor = math.exp(t_quantile(moments.size - 1) * math.sqrt(variation / moments.size))
    return Estimate(moments.mean, moments.mean / factor, moments.mean * factor, moments.n)


def _shared(first: Moments, second: Moments, vary: bool, runs: Runs | None) -> tuple[Moments, Moments, Array, Runs]:
    """The strata in which both groups have someone or, with `vary`, have a variance, and those strata's weights."""
    first, second = (Moments.join([side]) for side in (first, second))
    both = np.minimum(first.size, second.size) > 0
    both &= ~np.isnan(first.variance + second.variance) if vary else True
    first, second = first.take(both), second.take(both)
    weights = first.size * second.size / (first.size + second.size)
    return first, second, weights, (runs or Runs.single(len(both))).take(both)


def _squares(moments: Moments) -> Array:
    return np.asarray(moments.freedom * np.nan_to_num(moments.variance))


@quietly
def standardized_difference(first: Moments, second: Moments, runs: Runs | None = None) -> tuple[Estimate, Any, Array]:
    """Cohen's d, its p-value and the two means, within one stratum or across several. With `runs`, for many pairs.

    The standard error is the larger of Welch's and Student's, on the smaller group's degrees of freedom, so
    that a handful of people with equal scores is not mistaken for certainty.
    """
    one, two, weights, shared = _shared(first, second, False, runs)
    total, n, weight = shared.sum, plain(shared.sum(one.n)), shared.sum(weights)
    size1, size2, freedom = total(one.size), total(two.size), total(one.freedom + two.freedom)
    pooled, shift = total(_squares(one) + _squares(two)) / freedom, total(weights * (one.mean - two.mean)) / weight
    welch = total(weights**2 * sum(np.nan_to_num(side.variance) / side.size for side in (one, two))) / weight**2
    error = np.sqrt(np.maximum(welch, pooled / weight) / pooled)
    d, least = plain(shift / np.sqrt(pooled)), np.minimum(np.minimum(size1, size2) - 1, freedom)
    margin = plain(t_quantile(least) * np.sqrt(error**2 + d**2 / (2 * freedom)))
    estimate = Estimate(d, d - margin, d + margin, n)
    if first.second_estimate and second.second_estimate:
        estimate = estimate.spanning(standardized_difference(first.second_estimate, second.second_estimate, runs)[0])

    too_few = (np.minimum(size1, size2) < 2) | (freedom < 1)
    unscaled = Estimate(d, n=n, note="Scores do not vary within the groups, so the difference has no scale.")
    alike = Estimate.undefined("Everyone in both groups has the same score.", n)
    estimate = estimate.where(pooled == 0, unscaled).where((pooled == 0) & (shift == 0), alike)
    estimate = estimate.where(too_few, Estimate.undefined(TOO_FEW, n))
    # With no variation, every person of one group is above every person of the other: an exact permutation test.
    exact = np.minimum(2 * np.exp(gammaln(size1 + 1) + gammaln(size2 + 1) - gammaln(size1 + size2 + 1)), 1)
    p_value = np.where(estimate.defined, np.where(pooled == 0, exact, 2 * stdtr(least, -abs(d) / error)), np.nan)
    means = np.where(too_few, np.nan, [total(weights * side.mean) / weight for side in (one, two)])
    return estimate, plain(p_value), means


@quietly
def interaction_p_value(first: Moments, second: Moments, runs: Runs | None = None) -> Any:
    """The F test of whether the difference between two groups' means is the same in every stratum."""
    one, two, weights, shared = _shared(first, second, True, runs)
    total, shifts = shared.sum, one.mean - two.mean
    within, freedom, strata = total(_squares(one) + _squares(two)), total(one.freedom + two.freedom), total()
    between = total(weights * (shifts - shared.spread(total(weights * shifts) / total(weights))) ** 2)
    p_value = fdtrc(strata - 1, freedom, between / (strata - 1) / (within / freedom))
    return plain(np.where((strata >= 2) & (within > 0), p_value, np.nan))
