"""Intervals on a proportion, and on the difference, ratio and range of proportions.

A proportion gets the exact interval of Clopper and Pearson (1934), which never covers less than it claims.
The others are built from those by the method of variance estimates recovery (MOVER): Newcombe (1998) for a
difference, Donner and Zou (2012) for a ratio.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import betaincinv

from fairaudit.stats.estimate import ALPHA, Estimate


@dataclass(frozen=True, slots=True)
class Share:
    """`count` out of `total`.

    Where these are sums of weights, `size` is the number of unweighted people who would give the same
    precision, and `people` is how many there really are. Within strata, each is an array.
    """

    count: Any
    total: Any
    size: Any = None
    people: Any = None
    #: For a group that is known only by probabilities: the other estimate, which intervals also cover.
    rival: "Share | None" = None

    @property
    def rate(self) -> float:
        return float(self.count / self.total) if self.total else math.nan

    @property
    def exact(self) -> Fraction:
        (a, b), (c, d) = float(self.count).as_integer_ratio(), float(self.total).as_integer_ratio()
        return Fraction(a * d, b * c)

    @property
    def n(self) -> float:
        return float(self.total if self.people is None else self.people)

    @property
    def effective(self) -> tuple[float, float]:
        """The count and total that intervals and tests may rely on."""
        return (self.count, self.total) if self.size is None else (self.count / self.total * self.size, self.size)

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        return _clopper_pearson(*self.effective, alpha)

    def estimate(self, empty: str = "Nobody is in the denominator.") -> Estimate:
        if not self.total:
            return Estimate.undefined(empty)
        estimate = Estimate(self.rate, *self.interval(), self.n, self.count if self.size is None else None)
        return estimate.spanning(self.rival.estimate()) if self.rival else estimate


def effective_size(weights: Any, total: Any, squares: Any, total_squares: Any) -> Any:
    """How many unweighted people would estimate weights / total as precisely. It takes floats or arrays.

    This is the smaller of Kish's size and that from the rate's own linearised variance, which is the larger
    where the heavy weights fall on the rarer outcome (Korn and Graubard, 1998).
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.divide(weights, total)
        variance = (squares * (1 - rate) ** 2 + (total_squares - squares) * rate**2) / total**2
        size = np.nan_to_num(np.fmin(np.divide(total**2, total_squares), rate * (1 - rate) / variance))
    return size if np.ndim(size) else float(size)


@lru_cache(maxsize=4096)
def _clopper_pearson(count: float, total: float, alpha: float) -> tuple[float, float]:
    low = betaincinv(count, total - count + 1, alpha / 2) if count > 0 else 0
    high = betaincinv(count + 1, total - count, 1 - alpha / 2) if count < total else 1
    return float(low), float(high)


def difference(first: Share, second: Share, alpha: float = ALPHA) -> Estimate:
    (low1, high1), (low2, high2) = first.interval(alpha), second.interval(alpha)
    p1, p2 = first.rate, second.rate
    below, above = math.hypot(p1 - low1, high2 - p2), math.hypot(high1 - p1, p2 - low2)
    return Estimate(p1 - p2, p1 - p2 - below, p1 - p2 + above, first.n)


def average(first: Share, second: Share) -> Estimate:
    """MOVER alone covers too little when both rates are near 0 or 1, so it is widened to the pooled exact interval."""
    (low1, high1), (low2, high2) = first.interval(), second.interval()
    p1, p2 = first.rate, second.rate
    below, above = math.hypot(p1 - low1, p2 - low2) / 2, math.hypot(high1 - p1, high2 - p2) / 2
    value = (p1 + p2) / 2
    low, high = Share(value, 1, 4 / (1 / first.effective[1] + 1 / second.effective[1])).interval()
    return Estimate(value, min(value - below, low), max(value + above, high), first.n + second.n)


def ratio(first: Share, second: Share, alpha: float = ALPHA) -> Estimate:
    """Infinite when only the second rate is 0, and undefined when both are."""
    if not first.count and not second.count:
        return Estimate.undefined("Both rates are 0, so their ratio is undefined.", first.n)
    low, inverse = _lowest_ratio(first, second, alpha), _lowest_ratio(second, first, alpha)
    high = 1 / inverse if inverse else math.inf
    if not second.count:
        return Estimate(math.inf, low, high, first.n, note="The other rate is 0, so the ratio is undefined.")
    return Estimate(first.count * second.total / (first.total * second.count), low, high, first.n)


def _lowest_ratio(first: Share, second: Share, alpha: float) -> float:
    p1, p2 = first.rate, second.rate
    low, high = first.interval(alpha)[0], second.interval(alpha)[1]
    numerator = low * (2 * p1 - low)
    if numerator <= 0:
        return 0.0
    # The root of Donner and Zou's quadratic, in the form that stays finite when high = 2 * p2.
    return numerator / (p1 * p2 + math.sqrt(max((p1 * p2) ** 2 - numerator * high * (2 * p2 - high), 0)))


def gap(shares: Mapping[str, Share], alpha: float = ALPHA) -> Estimate:
    """The highest rate less the lowest.

    The lower bound holds for all pairs at once (Bonferroni), so it is 0 when the groups may be alike. The
    upper bound needs no correction: it is at least that of the pair that is truly furthest apart.
    """
    defined = {name: share for name, share in shares.items() if share.total}
    n = sum(share.n for share in defined.values())
    if len(defined) < 2:
        return Estimate.undefined("The rate is defined for fewer than two groups.", n)
    rates = np.array([share.rate for share in defined.values()])
    pairs = len(defined) * (len(defined) - 1) / 2
    wide = np.abs([share.interval(alpha / pairs) for share in defined.values()] - rates[:, None])
    plain = np.abs([share.interval() for share in defined.values()] - rates[:, None])
    low = high = 0.0
    for i, rate in enumerate(rates):
        others = np.arange(len(rates)) != i
        low = max(low, np.max(rate - rates - np.hypot(wide[i, 0], wide[:, 1])))
        high = max(high, np.max((rate - rates + np.hypot(plain[i, 1], plain[:, 0]))[others]))
    names = list(defined)
    note = f"Highest: {names[rates.argmax()]}. Lowest: {names[rates.argmin()]}." if np.ptp(rates) else ""
    if len(defined) < len(shares):
        note += f" The rate is undefined for {len(shares) - len(defined)} of the groups."
    estimate = Estimate(float(np.ptp(rates)), float(low), float(high), n, note=note.strip() or None)
    rivals = {name: share.rival for name, share in defined.items() if share.rival}
    return estimate.spanning(gap(rivals, alpha)) if rivals else estimate
