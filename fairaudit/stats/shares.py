"""Intervals on a proportion, and on the difference, ratio and range of proportions.

A proportion gets the exact interval of Clopper and Pearson (1934), which never covers less than it claims.
The others are built from those by the method of variance estimates recovery (MOVER): Newcombe (1998) for a
difference, Donner and Zou (2012) for a ratio.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import betaincinv

from fairaudit.stats.contrasts import between, over
from fairaudit.stats.estimate import ALPHA, Estimate, Figures, largest, plain, quietly

#: A gap looks at every pair of groups, so many groups are taken this many at a time.
_BLOCK = 256
_divide = quietly(np.divide)


@dataclass(frozen=True, slots=True)
class Share(Figures):
    """A proportion. Each attribute may be an array, with an entry for each group or stratum.

    Attributes:
        count: The people, or the sum of their weights, in the numerator.
        total: Those in the denominator.
        size: Under weights or `--id`, the number of unweighted, separate people who would give the same precision.
        people: With a `size`, how many there really are in the denominator.
        second_estimate: For a group that is known only by probabilities, the other method's share. Intervals
            cover both.
        known: The 95% interval, once `bounded` has worked it out.
    """

    count: Any
    total: Any
    size: Any = None
    people: Any = None
    second_estimate: "Share | None" = None
    known: Estimate | None = None

    @property
    def rate(self) -> Any:
        """The count over the total, or NaN."""
        return plain(_divide(self.count, self.total)) if self.known is None else self.known.value

    @property
    def exact(self) -> Fraction:
        return Fraction(float(self.count)) / Fraction(float(self.total))

    @property
    def n(self) -> Any:
        return plain(self.total if self.people is None else np.where(np.isnan(self.people), self.total, self.people))

    @property
    def effective(self) -> tuple[Any, Any]:
        """The count and total that intervals and tests may rely on."""
        if self.size is None:
            return self.count, self.total
        unweighted = np.isnan(self.size)
        count, total = np.where(unweighted, [self.count, self.total], [self.rate * self.size, self.size])
        return plain(count), plain(total)

    def interval(self, alpha: float = ALPHA) -> tuple[Any, Any]:
        """The exact interval's two ends."""
        if self.known is not None and alpha == ALPHA:
            return self.known.low, self.known.high
        count, total = self.effective
        low = np.where(count > 0, betaincinv(count, total - count + 1, alpha / 2), 0.0)
        high = np.where(count < total, betaincinv(count + 1, total - count, 1 - alpha / 2), 1.0)
        return plain(low), plain(high)

    def bounded(self) -> "Share":
        """With its interval worked out once, for a share that takes part in many comparisons."""
        return replace(self, known=Estimate(self.rate, *self.interval()))

    def estimate(self, empty: str = "Nobody is in the denominator.") -> Estimate:
        """The rate with its interval. Where the total is 0 it is undefined, with `empty` as the reason."""
        count = self.count
        if self.size is not None:
            is_whole = np.isnan(self.size) | ((self.total == self.people) & (count == np.floor(count)))
            count = np.where(is_whole, count, np.nan) if np.ndim(count) else count if is_whole else None
        estimate = Estimate(self.rate, *self.interval(), self.n, count)
        if self.second_estimate:
            estimate = estimate.spanning(self.second_estimate.estimate())
        return estimate.where(self.total == 0, Estimate.undefined(empty))


@quietly
def effective_size(weights: Any, total: Any, squares: Any, total_squares: Any) -> Any:
    """How many unweighted people would estimate weights / total as precisely.

    This is the smaller of Kish's size and that from the rate's own linearised variance, which is the larger
    where the heavy weights fall on the rarer outcome (Korn and Graubard, 1998).
    """
    rate = np.divide(weights, total)
    variance = (squares * (1 - rate) ** 2 + (total_squares - squares) * rate**2) / total**2
    return plain(np.nan_to_num(np.fmin(np.divide(total**2, total_squares), rate * (1 - rate) / variance)))


@quietly
def difference(first: Share, second: Share, alpha: float = ALPHA) -> Estimate:
    """The first rate less the second."""
    found = between(*(Estimate(share.rate, *share.interval(alpha)) for share in (first, second)))
    # One division, so that a value at a limit is not put past it by rounding.
    value = np.divide(first.count * second.total - second.count * first.total, first.total * second.total)
    return Estimate(plain(value), plain(found.low), plain(found.high), first.n)


@quietly
def average(first: Share, second: Share) -> Estimate:
    """The mean of two rates. Near 0 or 1, MOVER covers too little, so it is widened to the pooled exact interval."""
    (low1, high1), (low2, high2) = first.interval(), second.interval()
    p1, p2 = first.rate, second.rate
    below, above = np.hypot(p1 - low1, p2 - low2) / 2, np.hypot(high1 - p1, high2 - p2) / 2
    value, size = (p1 + p2) / 2, 4 / (np.divide(1, first.effective[1]) + np.divide(1, second.effective[1]))
    low, high = Share(value * size, size).interval()
    low, high = np.minimum(value - below, low), np.maximum(value + above, high)
    return Estimate(value, plain(low), plain(high), first.n + second.n)


@quietly
def ratio(first: Share, second: Share, alpha: float = ALPHA) -> Estimate:
    """The first rate over the second: infinite when only the second is 0, and undefined when both are."""
    found = over(*(Estimate(share.rate, *share.interval(alpha)) for share in (first, second)))
    p1, p2, n = first.rate, second.rate, first.n
    value = plain(np.divide(first.count * second.total, first.total * second.count))
    low, high = plain(found.low), plain(found.high)
    unbounded = Estimate(value, low, high, n, note="The other rate is 0, so the ratio is undefined.")
    estimate = Estimate(value, low, high, n).where(p2 == 0, unbounded)
    return estimate.where(p1 + p2 == 0, Estimate.undefined("Both rates are 0, so their ratio is undefined.", n))


def gap(shares: Mapping[str, Share], alpha: float = ALPHA) -> Estimate:
    """The highest rate less the lowest.

    The lower bound holds for all pairs at once (Bonferroni), so it is 0 when the groups may be alike. The
    upper bound needs no correction: it is at least that of the pair that is truly furthest apart.
    """
    together = Share.join(list(shares.values())) if shares else Share(np.zeros(0), np.zeros(0))
    return _gap(together, list(shares), alpha)


def widest_gap(rates: Sequence[tuple[str, Share]], names: Sequence[str]) -> Estimate:
    """The largest gap in any of the `rates`. Each has a title, and shares with an entry for each of the `names`."""
    gaps = [_gap(shares, names, ALPHA / len(rates)) for _, shares in rates]
    if len(gaps) == 1:
        return gaps[0]
    titled = zip(gaps, (title for title, _ in rates), strict=True)
    gaps = [replace(gap, note=f"{title}. {gap.note or ''}".strip()) for gap, title in titled]
    return next((gap for gap in gaps if not gap.defined), None) or largest(gaps, sum(gap.n for gap in gaps))


def _gap(shares: Share, names: Sequence[str], alpha: float) -> Estimate:
    defined = np.flatnonzero(shares.total > 0)
    shares = shares if len(defined) == len(names) else shares.take(defined)
    rates, n = shares.rate, float(shares.n.sum())
    if len(rates) < 2:
        return Estimate.undefined("The rate is defined for fewer than two groups.", n)
    wide_low, wide_high = shares.interval(alpha / math.comb(len(rates), 2))
    own_low, own_high = shares.interval()
    low = high = 0.0
    for start in range(0, len(rates), _BLOCK):
        block = np.s_[start : start + _BLOCK, None]
        leads = rates[block] - rates
        highs = leads + np.hypot((own_high - rates)[block], rates - own_low)
        np.fill_diagonal(highs[:, start:], 0)
        lows = leads - np.hypot((rates - wide_low)[block], wide_high - rates)
        low, high = max(low, lows.max()), max(high, highs.max())
    top, bottom = rates.argmax(), rates.argmin()
    notes = [f"Highest: {names[defined[top]]}. Lowest: {names[defined[bottom]]}."] if top != bottom else []
    if len(rates) < len(names):
        notes.append(f"The rate is undefined for {len(names) - len(rates)} of the groups.")
    estimate = Estimate(float(rates[top] - rates[bottom]), float(low), float(high), n, note=" ".join(notes) or None)
    second = shares.second_estimate
    return estimate.spanning(_gap(second, [names[index] for index in defined.tolist()], alpha)) if second else estimate
