"""Comparing any two independent estimates from their intervals alone (MOVER: Zou and Donner, 2008)."""

from typing import Any

import numpy as np
from scipy.special import stdtr

from fairaudit.stats.estimate import Estimate, quietly
from fairaudit.stats.means import t_quantile


def between(first: Estimate, second: Estimate) -> Estimate:
    """The first less the second."""
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    value = first.value - second.value
    return Estimate(value, value - below, value + above, first.n)


@quietly
def over(first: Estimate, second: Estimate) -> Estimate:
    """The first over the second, for values that are never negative (Donner and Zou, 2012)."""
    low, high = _lowest_ratio(first, second), 1 / _lowest_ratio(second, first)
    return Estimate(np.divide(first.value, second.value), low, high, first.n)


def _lowest_ratio(top: Estimate, bottom: Estimate) -> Any:
    numerator, product = top.low * (2 * top.value - top.low), top.value * bottom.value
    # The root of Donner and Zou's quadratic, in the form that stays finite when bottom.high is twice its value.
    square = product**2 - numerator * bottom.high * (2 * bottom.value - bottom.high)
    return np.where(numerator <= 0, 0.0, numerator / (product + np.sqrt(np.maximum(square, 0))))


@quietly
def p_value_of(difference: Estimate, freedom: Any) -> Any:
    """The two-sided test that agrees with the interval, with Student's tails."""
    arm = np.where(difference.value > 0, difference.value - difference.low, difference.high - difference.value)
    return 2 * stdtr(np.maximum(freedom, 1), -abs(difference.value) / arm * t_quantile(freedom))
